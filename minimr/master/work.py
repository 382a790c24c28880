"""A range that must be done, and each attempt at it."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from minimr.messages import Phase, Progress, Run

Fate: TypeAlias = Literal["committed", "cut", "failed", "died", "cancelled"]
Ailment: TypeAlias = Literal["silent", "stuck"]
Needs: TypeAlias = frozenset[int]  # the holdings of input that a worker must be able to read

_RECENT = 0.5  # the seconds over which a pace is taken


class Range(NamedTuple):
    lo: bytes
    hi: bytes
    size: int
    reducer: int | None = None  # None leaves it to whichever is free


class Failure(NamedTuple):
    """What tells one failure from another."""

    position: bytes | None  # of the record at fault, if that is known
    error: str  # empty for a death


@dataclass(slots=True, eq=False)
class Work:
    """Open until one attempt at it commits, or it is no longer wanted."""

    phase: Phase
    lo: bytes
    hi: bytes
    size: int
    reducer: int | None = None
    runs: tuple[Run, ...] = ()  # of a merge
    stretches: tuple[bytes, ...] = ()  # that those runs belong to
    rerun: bool = False  # it stands in for a lost map, so it must cover just what that did
    needs: Needs = frozenset()
    near: dict[str, int] | None = None  # how much of its input is on each node, if that is known
    watch: bytes | None = None
    strict: bool = False
    open: bool = True
    slot: int | None = None  # the reducer that has it for now
    failures: tuple[Failure, ...] = ()
    false_starts: int = 0  # on workers that were killed before they could begin
    running: list["Attempt"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Attempt:
    id: int
    worker: int
    work: Work
    started: float
    backup: bool
    heard: float  # when its worker last gave a sign of life
    moved: float  # when anything in it last changed
    progress: Progress | None = None  # None while the worker is loading the job
    marks: list[tuple[float, float]] = field(default_factory=list)  # the times of its latest fractions
    began: float = 0.0  # when the job was loaded
    longest_stall: float = 0.0
    stopping: bool = False
    condemned: Ailment | None = None
    ended: float | None = None
    fate: Fate | None = None
    error: str = ""

    @property
    def fraction(self) -> float:
        return self.progress.fraction if self.progress else 0.0

    @property
    def restart(self) -> float | None:
        return self.progress.restart if self.progress else None

    def observe(self, progress: Progress, now: float) -> None:
        if self.progress is None:
            self.began = now
            self.marks.append((now, 0.0))
        if progress != self.progress:
            self.moved = now
        if progress.fraction > self.marks[-1][1]:
            self.longest_stall = max(self.longest_stall, self.stalled(now))
            self.marks.append((now, progress.fraction))
            while len(self.marks) > 2 and self.marks[1][0] < now - _RECENT:
                del self.marks[0]
        self.progress = progress

    def stalled(self, now: float) -> float:
        """For how long it has been at the record at hand."""
        return now - self.marks[-1][0] if self.marks else 0.0

    def time_left(self, now: float) -> float:
        """By its recent pace. A record that has taken long is expected to take as long again."""
        if len(self.marks) < 2:
            return self.stalled(now)
        (then, before), (_, fraction) = self.marks[0], self.marks[-1]
        return max(self.stalled(now), (1 - fraction) * (now - then) / (fraction - before))


def gaps(ranges: Iterable[Range], covered: Iterable[tuple[bytes, bytes]]) -> list[Range]:
    """The parts of some ranges, in their order, that lie outside the covered spans."""
    spans = sorted(covered)
    ends = [hi for _, hi in spans]
    found = []
    for whole in ranges:
        at, index, bounds = whole.lo, bisect_right(ends, whole.lo), []
        while index < len(spans) and spans[index][0] < whole.hi:
            bounds.append((at, spans[index][0]))
            at, index = spans[index][1], index + 1
        bounds.append((at, whole.hi))
        found += [Range(lo, hi, whole.size // len(bounds), whole.reducer) for lo, hi in bounds if lo < hi]
    return found
