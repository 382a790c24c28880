"""What each key of a step costs, measured by runs in which its reduce is timed."""

import heapq
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple

from minimr.pickling import freeze
from minimr.result import Result
from minimr.shuffle import codec
from minimr.shuffle.rows import ROW_OVERHEAD
from minimr.tasks.collector import pairs_in
from minimr.tasks.stage import Function
from minimr.userland import identity

MOST_KEYS = 100_000  # that are kept, about
_HEAVIEST = 5
_SIZED_VALUES = 8
_PAUSED = 1.5
_NO_KEY = None, (0, 0, 0.0)  # a job that uses chance may have fewer keys the second time


class Key(NamedTuple):
    """A key, which may also stand for some light ones before it."""

    key: Any
    records: int
    size: int  # about what its rows weigh in a run
    seconds: float  # in the user's reduce


@dataclass(frozen=True)
class Profile:
    keys: Sequence[Key]  # in order
    heaviest: Sequence[Key]  # each by itself
    count: int  # of all the keys
    pace: float  # the engine's own seconds for a unit of size: reading, sorting and writing

    def cost(self, key: Key) -> float:
        return key.seconds + self.pace * key.size

    @property
    def total(self) -> float:
        return sum(map(self.cost, self.keys))


@dataclass(frozen=True)
class Timed:
    """A reduce that yields, in place of the user's pairs, what they took."""

    reduce: Function | None

    def __call__(self, key: Any, values: Sequence[Any]) -> Iterator[tuple[Any, tuple[int, int, float]]]:
        records, some = len(values), values[:_SIZED_VALUES]
        size = records * (ROW_OVERHEAD + len(codec.encode(key)) + len(freeze(some)) // len(some))
        seconds = 0.0
        if self.reduce not in (None, identity):  # the engine runs those without calling anything
            began = time.perf_counter()
            deque(pairs_in(self.reduce(key, values)), maxlen=0)
            seconds = time.perf_counter() - began
        yield key, (records, size, seconds)


def profile_of(first: Result, second: Result, work: float, most: int = MOST_KEYS) -> Profile:
    """Read two results of a `Timed` reduce. `work` is the seconds that all reducers take when nothing is timed."""
    count, size, seconds = 0, 0, 0.0
    for key in _keys(first, second):
        count, size, seconds = count + 1, size + key.size, seconds + key.seconds
    pace = max(work - seconds, 0.0) / max(size, 1)
    scale = min(work / seconds, 1.0) if seconds else 1.0
    heaviest = heapq.nlargest(_HEAVIEST, _keys(first, second, scale), key=lambda key: key.seconds + pace * key.size)
    keys = _keys(first, second, scale)
    kept = keys if count <= most else _thinned(keys, 3 * size / most, 3 * seconds * scale / most)
    return Profile(list(kept), heaviest, count, pace)


def _keys(first: Result, second: Result, scale: float = 1.0) -> Iterator[Key]:
    """A key that was much slower in one run met a pause of its process, which is no cost of its own."""
    for (key, (records, size, one)), (_, (*same, other)) in zip(first, chain(second, repeat(_NO_KEY)), strict=False):
        low, high = sorted((one, other if same == [records, size] else one))
        yield Key(key, records, size, scale * (low if high > _PAUSED * low else (low + high) / 2))


def _thinned(keys: Iterable[Key], grain: float, moment: float) -> Iterator[Key]:
    """Gather light neighbours until they reach a size or a time. Heavy keys stay by themselves."""
    light: Key | None = None
    for key in keys:
        if key.size >= grain or key.seconds > moment:
            if light:
                yield light
            light = None
            yield key
            continue
        light = light or Key(None, 0, 0, 0.0)
        light = Key(key.key, light.records + key.records, light.size + key.size, light.seconds + key.seconds)
        if light.size >= grain or light.seconds > moment:
            yield light
            light = None
    if light:
        yield light
