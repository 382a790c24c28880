"""Binary records of one size."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from minimr.errors import UsageError
from minimr.formats.base import MB, RECORD_LIMIT, Block, Extent, Segment, Unreadable, block_size
from minimr.formats.listing import File
from minimr.formats.sources import borrow, byte_extent
from minimr.formats.tables import byte_array


@dataclass(frozen=True)
class Fixed:
    """`map` gets the path and each `size` bytes."""

    size: int

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 0 < self.size <= RECORD_LIMIT:
            raise UsageError(f"Fixed takes a record size from 1 byte to {RECORD_LIMIT // MB} MB, not {self.size!r}")

    def extent(self, file: File, large: bool) -> Extent:
        return byte_extent(file, None, large)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        size = self.size
        start = self._round_up(segment.lo)
        with borrow(segment.file, None, segment.lo) as source:
            while start < segment.stop:
                source.release(start)
                wanted = self._round_up(min(block_size(batched), segment.stop - start))
                data = source.read(start, wanted)
                whole = len(data) - len(data) % size
                if whole:
                    bounds = range(0, whole + 1, size)
                    records = byte_array(data, bounds) if batched else _split(data, size, whole // size)
                    offsets = partial(list[int], range(start, start + whole, size))
                    yield Block(records, start, start + whole, offsets, restart=source.restart(start))
                if whole < len(data):
                    yield Unreadable(
                        start + whole, f"the last record is cut short: {len(data) - whole} of {size} bytes"
                    )
                if len(data) < wanted:
                    return
                start += wanted

    def line_of(self, file: File, offset: int) -> int:
        return offset // self.size + 1

    def _round_up(self, offset: int) -> int:
        return offset + -offset % self.size


def _split(data: bytes, size: int, count: int) -> list[bytes]:
    return list(struct.unpack_from(f"{size}s" * count, data))  # four times as fast as slicing
