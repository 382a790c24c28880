"""Writing a piece: the part of the output that one attempt makes."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import xxhash

from minimr.formats.output.target import Encoding

_SLICE_BYTES, _SLICE_ROWS = 1 << 18, 1 << 14  # formatting takes a few times a slice's size

# What a file with no pairs holds: tools refuse a compressed file of no bytes.
EMPTY = {
    None: b"",
    "gz": bytes.fromhex("1f8b08000000000000ff03000000000000000000"),
    "zst": bytes.fromhex("28b52ffd2000010000"),
}


@dataclass(frozen=True)
class Written:
    size: int
    digest: int  # the 64-bit xxh3 of the file's bytes


class PieceWriter:
    """Writes columns of pairs to a new file. Leaving a `with` block releases the file, finished or not."""

    def __init__(self, path: str | os.PathLike[str], encoding: Encoding) -> None:
        self._encode, self._flush = _encoder(encoding)
        with suppress(FileNotFoundError):
            os.unlink(path)  # an old piece may share its bytes with a published output
        self._file = open(path, "xb")  # noqa: SIM115
        self._digest = xxhash.xxh3_64()
        self._size = 0

    def write(self, keys: Any, values: Any) -> None:
        """Adds pairs, given as two columns of one length."""
        if len(keys):
            for pairs in _slices(keys, values):
                self._append(self._encode(*pairs))

    def close(self) -> Written:
        """Finishes the piece."""
        self._append(self._flush())
        self._file.close()
        return Written(self._size, self._digest.intdigest())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # the piece is being given up; this must not hide why
            self._file.close()

    def _append(self, chunks: Iterable[Any]) -> None:
        for chunk in chunks:
            self._size += self._file.write(chunk)
            self._digest.update(chunk)


def _encoder(encoding: Encoding) -> tuple[Callable[[Any, Any], Iterable[Any]], Callable[[], Iterable[Any]]]:
    """What turns two columns into chunks of bytes, and what gives the chunks that it has held back."""
    if encoding.format == "parquet":
        from minimr.formats.output.parquet.groups import GroupEncoder

        groups = GroupEncoder()
        return groups.add, groups.flush
    if encoding.format == "packed":
        from minimr.formats.packed import frame

        return lambda keys, values: [frame(keys, values)], list
    from minimr.formats.output.lines import lines

    return lambda keys, values: [_compress(lines(keys, values, encoding.format), encoding.compression)], list


def _slices(keys: Any, values: Any) -> Iterator[tuple[Any, Any]]:
    """The pairs in order, a bounded amount at a time."""
    shares = max(-(-len(keys) // _SLICE_ROWS), -(-(keys.nbytes + values.nbytes) // _SLICE_BYTES))
    if shares == 1 or len(keys) == 1:
        yield keys, values
        return
    step = -(-len(keys) // shares)
    for start in range(0, len(keys), step):
        yield from _slices(keys.slice(start, step), values.slice(start, step))


def _compress(data: Any, compression: str | None) -> Any:
    """The data as one member: a series of members is a valid compressed file."""
    if compression == "gz":
        from isal import igzip

        return igzip.compress(data, mtime=0)
    if compression == "zst":
        import pyarrow as pa

        return pa.Codec("zstd", 3).compress(data)
    return data
