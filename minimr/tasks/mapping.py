"""A map's batches: the blocks of its input."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import repeat
from typing import Any

from minimr import columns, formats
from minimr.columns import Column
from minimr.formats import Block, Packed, Segment, Unreadable
from minimr.messages import Mark
from minimr.shuffle.codec import kind_of
from minimr.tasks.batch import Batch
from minimr.tasks.collector import Sink
from minimr.tasks.faults import Place
from minimr.tasks.guard import Guard
from minimr.tasks.stage import Function
from minimr.userland import Batched


class MapBatch(Batch):
    role = "map"

    def __init__(
        self, block: Block, segment: Segment, segments: Sequence[Segment], function: Any, before: int, total: int
    ) -> None:
        self._block, self._segment, self._segments = block, segment, segments
        self._before = before - segment.lo
        self.function, self.total, self.restart = function, total, block.restart
        self.keys, self.records = block.keys or repeat(segment.file.label), block.records
        self.start, self.end = (formats.position(segment.index, offset) for offset in (block.start, block.end))

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def _offsets(self) -> list[int]:
        return self._block.offsets()

    def position(self, index: int) -> bytes:
        return formats.position(self._segment.index, self._offsets[index])

    def done(self, index: int) -> float:
        block, segment = self._block, self._segment
        # A compressed file's size is a guess, which its offsets may overrun.
        lo, hi = (min(offset, segment.lo + segment.size) for offset in (block.start, block.end))
        return self._before + lo + (hi - lo) * index / len(self)

    def place(self, index: int) -> Place:
        place, keys = _place(self._segment, self._offsets[index]), self._block.keys
        # Pairs from memory or from an earlier step have no line that a user could look up.
        return place._replace(key=keys[index]) if keys and isinstance(self._segment.format, Packed) else place

    def near(self, index: int) -> str:
        return self._segment.file.label

    def divide(self, index: int, count: int) -> list[Mark]:
        return [Mark(*piece) for piece in formats.divide(self._segments, self.position(index), count)]

    def columns(self) -> Iterator[tuple[list[Any] | Column, Column]]:
        yield self._block.keys or [self._segment.file.label] * len(self), columns.to_column(self.records)


class Reader:
    """Reads a split, and notes what kinds of key each source yields, since a join's sides should agree."""

    def __init__(self, segments: Sequence[Segment], maps: Sequence[Function | None], guard: Guard, sink: Sink) -> None:
        self._segments, self._maps, self._guard, self._sink = segments, maps, guard, sink
        self._source = 0
        self.total = sum(segment.size for segment in segments)
        self.key_kinds: set[tuple[int, str]] = set()

    def sink(self, keys: list[Any] | Column, values: Column) -> int:
        weight = self._sink(keys, values)
        if len(self._maps) > 1:
            self.key_kinds.add(
                (self._source, kind_of(keys[0] if isinstance(keys, list) else columns.to_list(keys[:1])[0]))
            )
        return weight

    def batches(self, flush: Function) -> Iterator[Batch]:
        before = 0
        for segment in self._segments:
            if segment.source != self._source:
                flush()
                self._source = segment.source
            function = self._maps[segment.source]
            if function is None and self._guard.strict:
                function = _pass_on
            with closing(formats.read(segment, isinstance(function, Batched))) as blocks:  # type: ignore[type-var]
                for block in blocks:
                    if isinstance(block, Unreadable):
                        self._guard.skip(_place(segment, block.offset), block.cause, "cannot read")
                    else:
                        yield MapBatch(block, segment, self._segments, function, before, self.total)
            before += segment.size


def _pass_on(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value


def _place(segment: Segment, offset: int) -> Place:
    return Place(segment.file.label, formats.line_of(segment, offset))
