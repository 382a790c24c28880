"""Where work can run, and where its bytes lie. On one machine the answer is always anywhere."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from minimr.master.ledger import thinned
from minimr.master.plan import Plan, Rules, Zone
from minimr.master.work import Needs, Work
from minimr.messages import END, Commit, Joined, Prefetch, partition_at, partition_start

_MOST_SAMPLES = 1 << 12  # for each node


class Locality:
    def __init__(self, plan: Plan, rules: Rules, zones: Sequence[Zone]) -> None:
        self._zones, self._starts = zones, [zone.start for zone in zones]
        self._patience = rules.heartbeat_timeout
        self._unserved: dict[Needs, float] = {}  # since when
        self._samples: defaultdict[str, Counter[bytes]] = defaultdict(Counter)  # of the keys on each node
        self._curves: dict[str, tuple[list[bytes], list[int]]] = {}  # those in order, with running totals
        # A partition's place can be settled early if it is one reducer's, and no merge will replace the runs.
        settled = plan.partitions == plan.reducers and len(plan.splits) <= rules.fan_in
        self._homes = [""] * (plan.partitions if settled else 0)

    def after_map(self, commit: Commit, workers: Iterable[Joined]) -> list[Prefetch]:
        """Learn which keys a map has left on its node, and send its partitions to where they will be reduced."""
        runs = commit.outcome.runs
        if not (runs and (node := runs[0].node)):
            return []
        self._curves.pop(node, None)
        self._samples[node].update(dict(commit.outcome.samples))
        if len(self._samples[node]) > _MOST_SAMPLES:
            self._samples[node] = thinned(self._samples[node], _MOST_SAMPLES // 4)
        self._settle(Counter(worker.node for worker in workers))
        ranges = defaultdict(list)
        for number, home in enumerate(self._homes):
            last = number == len(self._homes) - 1
            ranges[home].append((partition_start(number), END if last else partition_start(number + 1)))
        return [Prefetch(home, runs, tuple(ranges[home])) for home in ranges if home != node]

    def place(self, work: Work) -> None:
        """Fill in what a worker must hold to take this work, and where its bytes are."""
        if work.phase == "map":
            if self._zones:
                work.needs = frozenset(zone.holding for zone in self._within(work) if zone.holding is not None)
        elif self._samples:
            work.near = +self._sizes(work)

    def stranded(self, waiting: Iterable[Work], workers: Iterable[Joined], now: float) -> str | None:
        """An error, once work has waited too long for a node that can read it. The backend minds an empty cluster."""
        offers = {worker.holds for worker in workers} if self._zones else set()
        unserved = [work for work in waiting if offers and not any(map(work.needs.issubset, offers))]
        self._unserved = {work.needs: self._unserved.get(work.needs, now) for work in unserved}
        for work in unserved:
            if now - self._unserved[work.needs] > self._patience:
                return (
                    f"no node that is left can read the input {self._within(work)[0].label}, "
                    f"and none came within heartbeat_timeout={self._patience:g} seconds"
                )
        return None

    def _within(self, work: Work) -> Sequence[Zone]:
        return self._zones[max(bisect_right(self._starts, work.lo) - 1, 0) : bisect_left(self._starts, work.hi)]

    def _sizes(self, work: Work) -> Counter[str]:
        sizes: Counter[str] = Counter()
        if work.phase == "merge":
            for run in work.runs:
                sizes[run.node] += run.size
        elif any(self._homes):
            sizes[self._homes[partition_at(work.lo)]] = 1
        else:
            sizes.update({node: self._weight(node, work.lo, work.hi) for node in self._samples})
        return sizes

    def _weight(self, node: str, lo: bytes, hi: bytes) -> int:
        if node not in self._curves:
            keys = sorted(self._samples[node])
            self._curves[node] = keys, [0, *accumulate(map(self._samples[node].__getitem__, keys))]
        keys, totals = self._curves[node]
        return totals[bisect_left(keys, hi)] - totals[bisect_left(keys, lo)]

    def _settle(self, workers: Counter[str]) -> None:
        """Give each partition that has no live node the one with the fewest for each of its workers."""
        taken = Counter(self._homes)
        for number, home in enumerate(self._homes):
            if home not in workers:
                self._homes[number] = home = min(workers, key=lambda node: (taken[node] + 1) / workers[node])
                taken[home] += 1
