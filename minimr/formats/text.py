"""What the line-based formats share: finding lines at any offset, parsing them in bulk, and counting them.

Lines end as they do for `open()`: at LF, CRLF or a lone CR.
"""

import bisect
import codecs
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from minimr.formats.base import MB, RECORD_LIMIT, Block, Fatal, Segment, Unreadable
from minimr.formats.decoding import Decoding
from minimr.formats.listing import File
from minimr.formats.sources import Source, borrow


def find(source: Source, marks: bytes, offset: int, stop: int) -> int:
    """The first offset from `offset` that holds one of the bytes `marks`; failing that, `stop` or the file's end."""
    probe = 1024
    while offset < stop and (data := source.read(offset, min(probe, stop - offset))):
        if hits := [at for at in map(data.find, marks) if at >= 0]:
            return offset + min(hits)
        offset += len(data)
        probe = min(probe * 4, MB)
    return offset


def line_end(source: Source, offset: int) -> int:
    """Where the line that holds `offset` ends, line break included; at most one past the end of the file."""
    if source.size is not None and offset >= source.size - 1:
        return source.size
    end = find(source, b"\n\r", offset, offset + RECORD_LIMIT + 1)
    if end - offset > RECORD_LIMIT:
        raise Fatal(offset, f"the line is longer than the limit of {RECORD_LIMIT // MB} MB")
    return end + 1 + (source.read(end, 2) == b"\r\n")


def line_start(source: Source, decoding: Decoding, offset: int) -> int:
    """Where the first line that starts at or after `offset` does. A BOM belongs to no line."""
    source.release(offset)
    bom = codecs.BOM_UTF8 if decoding.is_utf8 else b""
    if offset <= len(bom) and source.read(0, len(bom)) == bom:
        return len(bom)
    return line_end(source, offset - 1) if offset else 0


def read_lines(source: Source, start: int, stop: int, size: int) -> bytes:
    """Read whole lines from `start`: about `size` bytes of them, and none that starts at or after `stop`."""
    if start >= stop:
        return b""
    source.release(start)
    return source.read(start, line_end(source, min(start + size, stop) - 1) - start)


def line_chunks(source: Source, start: int, stop: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that start in `[start, stop)`, some at a time, with the offset of the first."""
    while data := read_lines(source, start, stop, size):
        yield start, data
        start += len(data)


def split_lines(data: bytes) -> list[bytes]:
    return data.splitlines(keepends=True)


@dataclass(frozen=True, slots=True)
class Syntax:
    """How whole rows of text become records.

    `parse` takes any number of rows, and raises ValueError if one is bad; `rows` splits them; `is_blank` tells a
    row that makes no record.
    """

    parse: Callable[[bytes], Any]
    rows: Callable[[bytes], list[bytes]] = split_lines
    is_blank: Callable[[bytes], bool] = lambda row: False

    def blocks(self, source: Source, start: int, data: bytes) -> Iterator[Block | Unreadable]:
        """Parse `data` in one go. If that fails, halve it until the bad rows stand alone."""
        try:
            records = self.parse(data)
        except ValueError as error:
            cause = str(error)
        else:
            if len(records):
                offsets = functools.partial(self._offsets, start, data, len(records))
                yield Block(records, start, start + len(data), offsets, restart=source.restart(start))
            return
        rows = self.rows(data)
        if len(rows) == 1:
            yield Unreadable(start, cause)
        else:
            middle = sum(map(len, rows[: len(rows) // 2]))
            yield from self.blocks(source, start, data[:middle])
            yield from self.blocks(source, start + middle, data[middle:])

    def _offsets(self, start: int, data: bytes, count: int) -> list[int]:
        rows = self.rows(data)
        offsets = list(accumulate(map(len, rows[:-1]), initial=start))
        if len(rows) == count:
            return offsets
        return [offset for offset, row in zip(offsets, rows, strict=True) if not self.is_blank(row)]


def line_blocks(segment: Segment, decoding: Decoding, syntax: Syntax, size: int) -> Iterator[Block | Unreadable]:
    """Read a segment of a file that has a record on each line."""
    with borrow(segment.file, decoding, segment.lo) as source:
        for start, data in line_chunks(source, line_start(source, decoding, segment.lo), segment.stop, size):
            yield from syntax.blocks(source, start, data)


@functools.lru_cache(maxsize=4)
def known_lines(file: File, decoding: Decoding) -> list[tuple[int, int]]:
    """The offsets in a file whose line numbers this process has found, in order; counting goes on from them."""
    return [(0, 1)]


def line_number(file: File, decoding: Decoding, offset: int) -> int:
    """The number, from 1, of the line that holds `offset`."""
    known = known_lines(file, decoding)
    at, number = known[bisect.bisect(known, (offset, sys.maxsize)) - 1]
    if at == offset:
        return number
    with borrow(file, decoding, at) as source:
        while at < offset:
            source.release(at)
            after_cr = at > 0 and source.read(at - 1, 1) == b"\r"
            if not (data := source.read(at, min(offset - at, MB))):
                break
            at += len(data)
            number += count_breaks(data) - (after_cr and data.startswith(b"\n"))
            bisect.insort(known, (at, number))
    return number


def count_breaks(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)
