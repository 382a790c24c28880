"""The one interface behind which every strategy stands."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple

from minimr.master.plan import Plan
from minimr.master.work import Attempt, Range
from minimr.messages import END, START, Mark, Phase, partition_at, partition_start


class Leftover(NamedTuple):
    """What a stopped attempt left, in the pieces that its worker proposed."""

    pieces: list[Range]
    reducer: int | None
    restart: float  # the seconds that it takes to get going on a piece


class Scene(NamedTuple):
    """What a strategy sees when some worker has nothing to do."""

    now: float
    phase: Phase
    running: Collection[Attempt]  # those that could be stopped
    idle: int  # workers that could take more work
    open: int  # ranges of the phase that are waiting or running
    pace: float | None  # the usual seconds for a unit of size, once any attempt has committed


class Strategy(ABC):
    """One is made for each phase, so it may keep state."""

    sampled = False  # whether `plan` gets samples of the keys, rather than the size of each partition

    def __init__(self, plan: Plan) -> None:
        self.step = plan

    @staticmethod
    def partitions(reducers: int, partitions_per_reducer: int, custom: bool) -> int:
        """How many the maps should make; 0 only sorts the keys. `custom` says that the job has a `partition`."""
        return reducers

    @abstractmethod
    def plan(self, samples: Sequence[Mark]) -> list[Range]:
        """Ranges that cover all keys, none with more than one partition in it, in the order in which they start."""

    def stops(self, scene: Scene) -> dict[Attempt, int]:
        """The attempts to stop now, each with the number of pieces that it should propose."""
        return {}

    def share(self, leftovers: Sequence[Leftover], scene: Scene) -> list[Range] | None:
        """Ranges that cover the leftovers, or None to wait for more."""
        return [piece for leftover in leftovers for piece in leftover.pieces]

    def whole_partitions(self, samples: Sequence[Mark]) -> list[Range]:
        """A range for each partition, in order."""
        sizes = [0] * self.step.partitions
        for position, size in samples:
            sizes[partition_at(position)] += size
        bounds = [START, *map(partition_start, range(1, len(sizes))), END]
        return [Range(bounds[number], bounds[number + 1], size) for number, size in enumerate(sizes)]
