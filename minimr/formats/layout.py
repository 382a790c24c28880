"""All of a step's input as one ordered range of positions, and the ways to cut it."""

import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from minimr.formats.base import Extent, Format, Segment
from minimr.formats.listing import File

_POSITION = struct.Struct(">IQ")
# A file is large if it is more than a worker's share of the input divided by this.
_FILES_PER_SHARE = 4


def position(file_index: int, offset: int) -> bytes:
    """A place in the input. Positions compare in input order."""
    return _POSITION.pack(file_index, offset)


class Span(NamedTuple):
    """The positions `[lo, hi)`, and about how much input they hold."""

    lo: bytes
    hi: bytes
    size: int


Question: TypeAlias = tuple[Format, File, bool]  # and whether the file is large


def extents(questions: Sequence[Question]) -> list[Extent]:
    """Size up some files, on a machine that has them."""
    return [format.extent(file, large) for format, file, large in questions]


class Layout:
    """Files end to end, each with its format and the number of its source."""

    def __init__(
        self,
        entries: Sequence[tuple[File, Format, int]],
        workers: int,
        extents: Callable[[Sequence[Question]], list[Extent]] = extents,
    ) -> None:
        large = sum(file.size for file, _, _ in entries) / (max(workers, 1) * _FILES_PER_SHARE)
        found = extents([(format, file, file.size > large) for file, format, _ in entries])
        self._files = [
            Segment(*entry, index, 0, None, max(size, 1), divisible)
            for index, (entry, (size, divisible)) in enumerate(zip(entries, found, strict=True))
        ]
        self.size = sum(whole.size for whole in self._files)

    def splits(self, split_size: int, breaks: Sequence[int] = ()) -> list[Span]:
        """Cover the input with spans of about equal size, near `split_size` and seldom over it.

        A span also starts at each file whose index is among the `breaks`.
        """
        pieces = []
        for first, stop in pairwise(sorted({0, *breaks, len(self._files)})):
            files = self._files[first:stop]
            pieces += _cut(files, position(first, 0), -(-sum(whole.size for whole in files) // split_size))
        bounds = [start for start, _ in pieces] + [position(len(self._files), 0)]
        return [Span(start, end, size) for (start, size), end in zip(pieces, bounds[1:], strict=True)]

    def segments(self, lo: bytes, hi: bytes) -> list[Segment]:
        """The part of each file that lies in `[lo, hi)`."""
        (first, start), (last, stop) = _POSITION.unpack(lo), _POSITION.unpack(hi)
        segments = self._files[first : last + (stop > 0)] if lo < hi else []
        if segments and segments[-1].index == last:
            segments[-1] = replace(segments[-1], hi=stop, size=stop)
        if segments and start:
            segments[0] = _from(segments[0], start)
        return segments


def divide(segments: Sequence[Segment], start: bytes, count: int) -> list[tuple[bytes, int]]:
    """Cut what lies from `start` to the segments' end into at most `count` pieces: the start and size of each."""
    index, offset = _POSITION.unpack(start)
    rest = [segment for segment in segments if segment.index >= index]
    if rest and rest[0].index == index:
        current = rest[0]
        if current.hi is None:  # Its size may have been a guess, and whoever has been reading it knows better.
            size, divisible = current.format.extent(current.file, True)
            current = replace(current, size=size - current.lo, divisible=divisible)
        rest[0] = _from(current, offset)
    return _cut(rest, start, count)


def _from(segment: Segment, offset: int) -> Segment:
    return replace(segment, lo=offset, size=max(segment.lo + segment.size - offset, 0))


def _cut(segments: Sequence[Segment], start: bytes, count: int) -> list[tuple[bytes, int]]:
    total = sum(segment.size for segment in segments)
    marks = [(start, 0), *_marks(segments, total, max(min(count, total), 1))]
    ends = [before for _, before in marks[1:]] + [total]
    return [(mark, end - before) for (mark, before), end in zip(marks, ends, strict=True)]


def _marks(segments: Sequence[Segment], total: int, count: int) -> Iterator[tuple[bytes, int]]:
    """Yield the legal cuts nearest to `count` equal shares, each with the size of all that is before it."""
    before = latest = 0
    share = 1
    for segment in segments:
        after = before + segment.size
        while share < count and (ideal := total * share // count) < after:
            share += 1
            if segment.divisible:
                cut, mark = ideal, position(segment.index, segment.lo + ideal - before)
            elif ideal - before <= after - ideal:
                cut, mark = before, position(segment.index, segment.lo)
            else:
                cut, mark = after, position(segment.index + 1, 0)
            if latest < cut < total:
                latest = cut
                yield mark, cut
        before = after
