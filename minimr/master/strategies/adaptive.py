"""`adaptive`: ranges cut by measured size, then running tasks cut by measured time whenever a worker idles."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from minimr.master.strategies.base import Scene, Strategy
from minimr.master.work import Attempt, Range
from minimr.messages import END, START, Mark, just_after, partition_start

_SMALLEST_RANGE = 2 << 20  # but each reducer gets one; below this, tasks cost more than the cuts that they save
_WORTH_CUTTING = 0.03  # seconds left, beyond what it takes to get going again
_ANSWER = 0.02  # seconds to wait for stops before asking for others; also the least that a piece should take


class Adaptive(Strategy):
    sampled = True
    asked_at = float("-inf")

    @staticmethod
    def partitions(reducers: int, partitions_per_reducer: int, custom: bool) -> int:
        return reducers if custom else 0

    def plan(self, samples: Sequence[Mark]) -> list[Range]:
        """About kR ranges, largest first."""
        starts = sorted({START, *map(partition_start, range(1, self.step.partitions)), *self._bounds(samples)})
        sizes = [0] * len(starts)
        for key, size in samples:
            sizes[bisect_right(starts, key) - 1] += size
        return sorted(map(Range, starts, [*starts[1:], END], sizes), key=lambda piece: -piece.size)

    def _bounds(self, samples: Sequence[Mark]) -> Iterator[bytes]:
        """Between equal shares, and around each key that would fill half of one of kR."""
        reducers, k = self.step.reducers, self.step.partitions_per_reducer
        total = sum(size for _, size in samples)
        rounds = min(max(total // (_SMALLEST_RANGE * reducers), 1), k)
        share, heavy = total / (rounds * reducers), total / (2 * k * reducers)
        filled, after_heavy = 0.0, None
        for index, (key, size) in enumerate(samples):
            if size >= heavy:
                if index:
                    yield key
                filled, after_heavy = 0, just_after(key)
                continue
            if after_heavy:  # not sooner, or two heavy neighbours would have a task for the nothing between them
                yield after_heavy
            elif filled + size / 2 > share:
                yield key
                filled -= share
            filled, after_heavy = filled + size, None

    def stops(self, scene: Scene) -> dict[Attempt, int]:
        """The attempts with the most time left, as many as have work for the idle."""
        if not scene.idle or (scene.now - self.asked_at < _ANSWER and any(each.stopping for each in scene.running)):
            return {}
        gains = {
            attempt: attempt.time_left(scene.now) - 3 * attempt.restart
            for attempt in scene.running
            if attempt.restart is not None and not attempt.stopping
        }
        workers, wanted = scene.idle + len(scene.running), float(scene.idle)
        fair_share = sum(gain for gain in gains.values() if gain > 0) / workers
        stops = {}
        for attempt, gain in sorted(gains.items(), key=lambda entry: -entry[1]):
            if wanted <= 0 or gain < _WORTH_CUTTING:
                break
            helpers = min(max(gain / fair_share - 1, 1), scene.idle)
            # Others will be free by the time that these pieces are done, so they may be more than the helpers.
            stops[attempt] = max(2, int(min(workers, 4 * helpers, gain / _ANSWER)))
            wanted -= helpers
            self.asked_at = scene.now
        return stops
