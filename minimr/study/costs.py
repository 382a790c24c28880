"""What each key of a step costs, measured by a run in which its reduce is timed."""

import heapq
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minimr.pickling import freeze
from minimr.result import Result
from minimr.shuffle import codec
from minimr.shuffle.rows import ROW_OVERHEAD
from minimr.tasks.collector import pairs_in
from minimr.tasks.stage import Function
from minimr.userland import count, identity

MOST_KEYS = 100_000  # that are kept, about
_HEAVIEST = 5
_SIZED_VALUES = 8
_SECONDS, _SIZE = "minimr.study seconds", "minimr.study size"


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
        count(_SECONDS, seconds)
        count(_SIZE, size)
        yield key, (records, size, seconds)


def profile_of(timed: Result, work: float, most: int = MOST_KEYS) -> Profile:
    """Read the result of a `Timed` reduce. `work` is the seconds that all reducers take when nothing is timed."""
    seconds, size = timed.counters.get(_SECONDS, 0.0), timed.counters.get(_SIZE, 1)
    pace, keys = max(work - seconds, 0.0) / size, timed.report["records"]
    scale = min(work / seconds, 1.0) if seconds else 1.0

    def read() -> Iterator[Key]:
        return (Key(key, records, size, spent * scale) for key, (records, size, spent) in timed)

    heaviest = heapq.nlargest(_HEAVIEST, read(), key=lambda key: key.seconds + pace * key.size)
    kept = read() if keys <= most else _thinned(read(), 3 * size / most, 3 * seconds * scale / most)
    return Profile(list(kept), heaviest, keys, pace)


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
        light = Key(key.key, *(a + b for a, b in zip(key[1:], light[1:], strict=True))) if light else key
        if light.size >= grain or light.seconds > moment:
            yield light
            light = None
    if light:
        yield light
