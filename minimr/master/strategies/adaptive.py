"""`adaptive`: ranges cut by measured size, then running tasks cut by measured time whenever a worker idles."""

from collections.abc import Sequence

from minimr.master.strategies.base import Scene, Strategy
from minimr.master.work import Attempt, Range
from minimr.messages import END, START, Mark, just_after, partition_start

_SMALLEST_RANGE = 256 << 10  # but each reducer gets one
_WORTH_CUTTING = 0.06  # seconds left, beyond what it takes to get going again
_ANSWER = 0.04  # seconds to wait for one stop before asking for another


class Adaptive(Strategy):
    sampled = True
    asked_at = float("-inf")

    @staticmethod
    def partitions(reducers: int, partitions_per_reducer: int, custom: bool) -> int:
        return reducers if custom else 0

    def plan(self, samples: Sequence[Mark]) -> list[Range]:
        """About kR ranges, largest first. A key that would fill half of one has one to itself."""
        step, total = self.step, sum(size for _, size in samples)
        rounds = min(max(total // (_SMALLEST_RANGE * step.reducers), 1), step.partitions_per_reducer)
        share = total / (rounds * step.reducers)
        heavy = total / (2 * step.partitions_per_reducer * step.reducers)
        bounds = {START, *map(partition_start, range(1, step.partitions))}
        before, due = 0, share
        for key, size in samples:
            if size >= heavy:
                bounds |= {key, just_after(key)}
                due = before + size + share
            elif before + size / 2 > due:
                bounds.add(key)
                due += share
            before += size
        starts = sorted(bounds)
        sizes, index = [0] * len(starts), 0
        for key, size in samples:
            while index + 1 < len(starts) and starts[index + 1] <= key:
                index += 1
            sizes[index] += size
        return sorted(map(Range, starts, [*starts[1:], END], sizes), key=lambda piece: -piece.size)

    def stops(self, scene: Scene) -> dict[Attempt, int]:
        if not scene.idle or scene.now - self.asked_at < _ANSWER:
            return {}
        gains = {
            attempt: attempt.time_left(scene.now) - 3 * attempt.restart
            for attempt in scene.running
            if attempt.restart is not None and not attempt.stopping
        }
        longest = max(gains, key=gains.__getitem__, default=None)
        if longest is None or gains[longest] < _WORTH_CUTTING:
            return {}
        self.asked_at = scene.now
        # Others will be free by the time that these pieces are done, so they may be more than the idle workers.
        return {longest: max(2, min(scene.idle + len(scene.running), 4 * scene.idle, int(gains[longest] / _ANSWER)))}
