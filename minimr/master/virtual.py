"""The real master on a virtual clock, with workers that only count the time that work would take."""

import heapq
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from minimr.master.machine import Master
from minimr.master.plan import Plan, Rules
from minimr.messages import (
    Command,
    Died,
    Done,
    Event,
    Heartbeat,
    Joined,
    Kill,
    Mark,
    Outcome,
    Piece,
    Progress,
    Run,
    Start,
    Stop,
    Task,
    Tick,
)


class Item(NamedTuple):
    """A record or a key, or a stretch of them that is never cut."""

    position: bytes
    size: int
    seconds: float
    records: int = 1


class Costs(NamedTuple):
    """What a step's work takes, in seconds."""

    records: Sequence[Item]  # what the maps go through
    keys: Sequence[Item] = ()  # what the reduces go through; under partitions, each starts with its partition's number
    map_start: float = 0.0  # before a map's first record
    reduce_start: float = 0.0  # before a reduce's first key
    sort_pace: float = 0.0  # added to that for each unit of size in its range; also the pace of a merge
    respawn: float = 0.2  # to replace a worker
    tick: float = 0.02  # between heartbeats


class Course:
    """Items in order, with running totals."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = sorted(items)
        self.positions = [item.position for item in self.items]
        self.sizes = [0, *itertools.accumulate(item.size for item in self.items)]
        self.seconds = [0.0, *itertools.accumulate(item.seconds for item in self.items)]

    def between(self, lo: bytes, hi: bytes) -> range:
        return range(bisect_left(self.positions, lo), bisect_left(self.positions, hi))

    def size(self, start: int, stop: int) -> int:
        return self.sizes[stop] - self.sizes[start]

    def divide(self, start: int, stop: int, count: int) -> tuple[Mark, ...]:
        """In about so many pieces of one size."""
        shares = (self.sizes[start] + self.size(start, stop) * number / count for number in range(count))
        cuts = sorted({start, *(bisect_right(self.sizes, share, start, stop) - 1 for share in shares)})
        return tuple(Mark(self.positions[lo], self.size(lo, hi)) for lo, hi in itertools.pairwise([*cuts, stop]))


@dataclass(slots=True)
class Effort:
    """An attempt, as its worker sees it."""

    worker: int
    task: Task
    course: Course
    span: range  # of the course
    started: float
    restart: float
    slowness: float
    until: int  # the item before which it will end
    pieces: int = 0

    def reaches(self, index: int) -> float:
        spent = self.course.seconds[index] - self.course.seconds[self.span.start]
        return self.started + self.restart + spent * self.slowness

    def at(self, now: float) -> int:
        """The item at hand."""
        spent = (now - self.started - self.restart) / self.slowness + self.course.seconds[self.span.start]
        return max(bisect_right(self.course.seconds, spent, self.span.start, self.until) - 1, self.span.start)

    def progress(self, now: float) -> Progress:
        if now < self.started + self.restart:
            return Progress(self.task.attempt, 0.0, hash(now))
        size, index = partial(self.course.size, self.span.start), self.at(now)
        return Progress(self.task.attempt, size(index) / max(size(self.span.stop), 1), index, self.restart)


class Cluster:
    """`Cluster(plan, costs, workers).run()` is the master once it has ended. Subclasses may add faults."""

    def __init__(self, plan: Plan, costs: Costs, workers: int, rules: Rules | None = None) -> None:
        self.master = Master(plan, rules or Rules())
        self.costs = costs
        self.now = 0.0
        self.records, self.keys = Course(costs.records), Course(costs.keys)
        self.efforts: dict[int, Effort] = {}  # by worker
        self.slowness: dict[int, float] = {}  # by worker; 1 unless given
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._turns, self._workers, self._files = itertools.count(), itertools.count(), itertools.count()
        for _ in range(workers):
            self.after(0.0, self.join)
        self.after(costs.tick, self._tick)

    def run(self) -> Master:
        while self.master.ended is None:
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        return self.master

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.now + max(seconds, 0.0), next(self._turns), action))

    def tell(self, event: Event) -> None:
        for command in self.master.handle(event, self.now):
            self.obey(command)

    def obey(self, command: Command) -> None:
        match command:
            case Start(worker, task):
                self.start(worker, task)
            case Stop(worker, _, pieces) if effort := self.efforts.get(worker):
                effort.until, effort.pieces = min(effort.at(self.now) + 1, effort.until), pieces
                self.expect(effort)
            case Kill(worker):
                self.replace(Died(worker, "was killed by SIGKILL", killed=True))

    def join(self) -> None:
        self.tell(Joined(next(self._workers)))

    def replace(self, died: Died) -> None:
        self.efforts.pop(died.worker, None)
        self.after(0.0, partial(self.tell, died))
        self.after(self.costs.respawn, self.join)

    def finish(self, effort: Effort) -> None:
        left = effort.until, effort.span.stop
        rest = effort.course.divide(*left, effort.pieces) if range(*left) else ()
        self.tell(Done(effort.worker, effort.task.attempt, self.outcome(effort), rest))

    def outcome(self, effort: Effort) -> Outcome:
        phase, start, stop = effort.task.phase, effort.span.start, effort.until
        records, size = sum(item.records for item in effort.course.items[start:stop]), effort.course.size(start, stop)
        made = partial(Outcome, self.now - effort.started, records, size)
        path = f"{phase}-{next(self._files)}"
        if phase == "reduce" or not self.master.plan.shuffled:
            return made(piece=Piece(path, "", size, 0, records))
        # The keys are dealt out among the records, so that the maps report each one once.
        dealt = (self.keys.items[index :: len(self.records.items)] for index in range(start, stop) if phase == "map")
        samples = tuple(Mark(key.position, key.size) for keys in dealt for key in keys)
        return made(runs=(Run(path, "", size, 0, 0, records, size),), samples=samples)

    def start(self, worker: int, task: Task) -> None:
        costs, slowness = self.costs, self.slowness.get(worker, 1.0)
        course = self.keys if task.phase == "reduce" else self.records
        span = course.between(task.lo, task.hi)
        sorting = costs.sort_pace * course.size(span.start, span.stop)
        restart = {"map": costs.map_start, "merge": 0.0, "reduce": costs.reduce_start + sorting}[task.phase]
        if task.phase == "merge":
            course, span = (
                Course(Item(b"", run.weight, run.weight * costs.sort_pace) for run in task.runs),
                range(len(task.runs)),
            )
        self.efforts[worker] = Effort(worker, task, course, span, self.now, restart * slowness, slowness, span.stop)
        self.expect(self.efforts[worker])

    def expect(self, effort: Effort) -> None:
        """Have the attempt finish when its time is up, unless it has ended by then."""

        def end() -> None:
            if self.efforts.get(effort.worker) is effort:
                self.finish(self.efforts.pop(effort.worker))

        self.after(effort.reaches(effort.until) - self.now, end)

    def _tick(self) -> None:
        for effort in list(self.efforts.values()):
            self.tell(Heartbeat(effort.worker, effort.progress(self.now)))
        self.tell(Tick())
        self.after(self.costs.tick, self._tick)
