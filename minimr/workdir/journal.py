"""A file of records that only grows, and that a crash at any moment leaves readable."""

import os
import struct

import xxhash

_HEADER = struct.Struct("<QQ")  # a record's length and checksum


class Journal:
    """Records are not synced: what a power cut loses is work that a resumed run does again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = open(path, "a+b", buffering=0)  # noqa: SIM115

    def read(self) -> list[bytes]:
        """The records up to the first damaged one. The rest is cut off, so that appending can go on."""
        self._file.seek(0)
        data = self._file.readall()
        records, end = [], 0
        while (start := end + _HEADER.size) <= len(data):
            length, checksum = _HEADER.unpack_from(data, end)
            record = data[start : start + length]
            if len(record) != length or xxhash.xxh3_64_intdigest(record) != checksum:
                break
            records.append(record)
            end = start + length
        self._file.truncate(end)
        return records

    def append(self, record: bytes) -> None:
        """Adds a record, or raises OSError and adds nothing."""
        entry = _HEADER.pack(len(record), xxhash.xxh3_64_intdigest(record)) + record
        written = 0
        try:
            while written < len(entry):  # a disk that fills up takes a part, and only then raises
                written += self._file.write(entry[written:])
        except OSError:
            self._file.truncate(self._file.seek(0, os.SEEK_END) - written)
            raise

    def clear(self) -> None:
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
