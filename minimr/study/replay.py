"""Measured costs through the real master, strategies and cuts, on a virtual clock."""

import random
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from minimr.driver.sizing import make_shape
from minimr.errors import JobError
from minimr.master import STRATEGIES, Plan, Rules
from minimr.master.virtual import Cluster, Costs, Course, Effort, Item
from minimr.messages import END, START, Done, Mark, Outcome, partition_start
from minimr.shuffle import codec
from minimr.status.step import Outline, StepWatch
from minimr.study.costs import Key, Profile
from minimr.study.findings import Point
from minimr.tasks.cuts import pieces_of_rest
from minimr.tasks.faults import explain
from minimr.tasks.stage import Function

_START = 0.002  # seconds to hand out an attempt, open its runs and commit it
_SORTING = 0.5  # the share of the engine's time that comes before the first key, and so is lost by a cut


def replay(profile: Profile, skew: str, point: Point, partition: Function | None = None) -> dict[str, Any]:
    """The report of a step that only reduces."""
    workers, reducers, k = point
    partitions = STRATEGIES[skew].partitions(reducers, k, partition is not None)
    plan = Plan([(START, END, 1)], True, skew, reducers, k, partitions)
    pace = profile.pace * (1 - _SORTING)
    keys = [
        Item(_position(key, partitions, partition), key.size, key.seconds + pace * key.size, key.records)
        for key in profile.keys
    ]
    costs = Costs([Item(START, 1, 0.0)], keys, reduce_start=_START, sort_pace=profile.pace * _SORTING)
    master = _Replay(plan, costs, workers, Rules(backups=False)).run()
    step: dict[str, Any] = to_builtins(StepWatch(master, Outline("replay", combinable=False)).status())
    return step


def _position(key: Key, partitions: int, partition: Function | None) -> bytes:
    """Where a map would put the key."""
    encoded = codec.encode(key.key)
    if not partitions:
        return encoded
    if partition is None:
        return partition_start(xxh3_64_intdigest(encoded) % partitions) + encoded
    try:
        number = range(partitions).index(partition(key.key, partitions))
    except Exception as error:
        raise JobError(f"partition(key, {partitions}) must give 0 to {partitions - 1}:\n{explain(error)}") from None
    return partition_start(number) + encoded


@dataclass(frozen=True)
class _Keys:
    """An attempt's range, as a cut sees it."""

    course: Course
    span: range

    def __len__(self) -> int:
        return len(self.span)

    @property
    def total(self) -> float:
        return self.done(len(self))

    def position(self, index: int) -> bytes:
        return self.course.positions[self.span[index]]

    def done(self, index: int) -> float:
        return self.course.size(self.span.start, self.span.start + index)

    def divide(self, index: int, count: int) -> list[Mark]:
        return list(self.course.divide(self.span[index], self.span.stop, count))


class _Replay(Cluster):
    """Its workers sample keys and propose cuts as real ones do."""

    def finish(self, effort: Effort) -> None:
        taken, rest = effort.until - effort.span.start, tuple[Mark, ...]()
        if taken < len(effort.span):
            mean = (self.now - effort.started - effort.restart) / taken
            pace = max(mean, effort.course.items[effort.until - 1].seconds / 2)
            rest = pieces_of_rest(_Keys(effort.course, effort.span), taken, effort.pieces, pace)
        self.tell(Done(effort.worker, effort.task.attempt, self.outcome(effort), rest))

    def outcome(self, effort: Effort) -> Outcome:
        outcome = super().outcome(effort)
        count = make_shape(self.master.plan, 0).samples if effort.task.phase == "map" else 0
        if not count:
            return outcome
        step, chance = self.keys.sizes[-1] / count, random.Random(0)
        hits = Counter(bisect_right(self.keys.sizes, (turn + chance.random()) * step) - 1 for turn in range(count))
        return replace(outcome, samples=tuple(Mark(self.keys.positions[at], int(n * step)) for at, n in hits.items()))
