"""Typed pairs on disk: the files between steps, and behind `Result` and `Pairs`.

A file is frames end to end. A frame is a header, a page of two columns, and zeros if it would otherwise have fewer
bytes than rows, since each row needs an offset of its own.
"""

import functools
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from minimr.formats.base import Block, Extent, InputError, Segment, block_size
from minimr.formats.listing import File
from minimr.formats.sources import Stored
from minimr.formats.tables import Spread

_FIELDS = struct.Struct("<QQQ")  # The page's length, its rows and its checksum.
_HEADER = struct.Struct(f"<{_FIELDS.size}sQ")  # The fields and their own checksum.


class DamagedInput(InputError):
    """A file of pairs that minimr wrote is missing, or is not as it was written."""

    def __init__(self, path: str, cause: str = "it is cut short or damaged") -> None:
        super().__init__(path, cause)
        self.path = path

    def __str__(self) -> str:
        return "cannot read the pairs in {}: {}".format(*self.args)


def frame(keys_column: Any, values_column: Any) -> bytes:
    """Pack two columns of equal length."""
    from minimr import pages

    page, rows = pages.pack([keys_column, values_column]), len(keys_column)
    fields = _FIELDS.pack(len(page), rows, pages.checksum(page))
    return b"".join([_HEADER.pack(fields, zlib.crc32(fields)), page, bytes(max(rows - len(page), 0))])


def pairs(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any]]:
    """Yield all the pairs of a file."""
    path = os.fspath(path)
    try:
        file = File(path, os.path.getsize(path), "")
    except OSError as error:
        raise DamagedInput(path, str(error.strerror)) from None
    for block in Packed().read(Segment(file, Packed(), 0, 0, 0, None, file.size), batched=False):
        yield from zip(block.keys or (), block.records, strict=True)


@dataclass(frozen=True)
class Packed:
    """`map` gets each pair as it was yielded. A batch is the values: a list if they have no Arrow type."""

    def extent(self, file: File, large: bool) -> Extent:
        return Extent(file.size)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block]:
        from minimr import pages
        from minimr.columns import holds_objects, to_list

        with _open(segment.file) as source:
            for spread, length, checksum in _frames(source, segment.stop):
                lo, hi = spread.row(segment.lo), spread.row(segment.stop)
                if lo >= hi:
                    continue
                page = source.read(spread.start + _HEADER.size, length)
                if pages.checksum(page) != checksum:
                    raise DamagedInput(segment.file.path)
                keys, values = pages.unpack(page)
                step = max(block_size(batched) * spread.rows // spread.size, 1)
                for first in range(lo, hi, step):
                    stop = min(first + step, hi)
                    yield Block(
                        values[first:stop] if batched and not holds_objects(values) else to_list(values[first:stop]),
                        spread.offset(first),
                        spread.offset(stop),
                        functools.partial(spread.offsets, first, stop),
                        to_list(keys[first:stop]),
                    )

    def line_of(self, file: File, offset: int) -> int:
        with _open(file) as source:
            return 1 + sum(spread.row(offset) for spread, _, _ in _frames(source, offset))


@contextmanager
def _open(file: File) -> Iterator[Stored]:
    try:
        # Checksums vouch for the content, so a file that was written again, the same, is still good.
        source = Stored(File(file.path, file.size, ""))
    except InputError as error:
        raise DamagedInput(file.path, str(error).removeprefix(f"{file.path}: ")) from None
    with closing(source):
        yield source


def _frames(source: Stored, stop: int) -> Iterator[tuple[Spread, int, int]]:
    """Yield the rows, page length and checksum of each frame that has rows and starts before `stop`."""
    start = 0
    while start < min(source.size, stop):
        fields, check = _HEADER.unpack(source.read(start, _HEADER.size).ljust(_HEADER.size))
        length, rows, checksum = _FIELDS.unpack(fields)
        size = _HEADER.size + max(length, rows)
        if zlib.crc32(fields) != check or start + size > source.size:
            raise DamagedInput(source.file.path)
        if rows:
            yield Spread(start, size, rows), length, checksum
        start += size
