"""Text files, a line at a time."""

import bisect
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from minimr.formats.base import Block, Extent, Segment, Unreadable, block_size
from minimr.formats.decoding import Decoding
from minimr.formats.listing import File
from minimr.formats.sources import borrow, byte_extent
from minimr.formats.text import Syntax, known_lines, line_blocks, line_number, line_start


@dataclass(frozen=True)
class Lines:
    """`map` gets the path and each line, without its ending. With `numbered`, the key is `(path, line number)`."""

    encoding: str = "utf-8"
    errors: str = "strict"
    numbered: bool = False

    def __post_init__(self) -> None:
        self._decoding.check()

    @property
    def _decoding(self) -> Decoding:
        return Decoding(self.encoding, self.errors)

    def extent(self, file: File, large: bool) -> Extent:
        return byte_extent(file, self._decoding, large)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        syntax = Syntax(functools.partial(_array if batched else _list, self._decoding))
        if self.numbered:
            return self._numbered(segment, syntax, block_size(batched))
        return line_blocks(segment, self._decoding, syntax, block_size(batched))

    def line_of(self, file: File, offset: int) -> int:
        return line_number(file, self._decoding, offset)

    def _numbered(self, segment: Segment, syntax: Syntax, size: int) -> Iterator[Block | Unreadable]:
        file = segment.file
        self.line_of(file, segment.lo)  # Count on the way there: a stream could not go back for it.
        with borrow(file, self._decoding, segment.lo) as source:
            start = line_start(source, self._decoding, segment.lo)
        if start >= segment.stop:
            return
        number = self.line_of(file, start)
        known = known_lines(file, self._decoding)
        for item in line_blocks(replace(segment, lo=start), self._decoding, syntax, size):
            if isinstance(item, Unreadable):
                number += 1
                yield item
            else:
                first, number = number, number + len(item.records)
                bisect.insort(known, (item.start, first))
                yield replace(item, keys=list(zip(repeat(file.label), range(first, number))))


def _list(decoding: Decoding, data: bytes) -> list[str]:
    text = decoding.text(data)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if data.endswith((b"\n", b"\r")):
        lines.pop()
    return lines


def _array(decoding: Decoding, data: bytes) -> Any:
    import numpy as np
    import pyarrow as pa

    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = decoding.utf8(data if data.endswith(b"\n") else data + b"\n")
    breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    offsets = np.zeros(len(breaks) + 1, np.int64)
    np.subtract(breaks, np.arange(len(breaks)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.replace(b"\n", b""))]
    return pa.Array.from_buffers(pa.large_string(), len(breaks), buffers)
