"""`fine`: kR partitions, each given in order of size to the least loaded reducer. The paper's static method."""

import heapq
from collections.abc import Sequence

from minimr.master.strategies.base import Strategy
from minimr.master.work import Range
from minimr.messages import Mark


class Fine(Strategy):
    @staticmethod
    def partitions(reducers: int, partitions_per_reducer: int, custom: bool) -> int:
        return reducers * partitions_per_reducer

    def plan(self, samples: Sequence[Mark]) -> list[Range]:
        loads = [(0, reducer) for reducer in range(self.step.reducers)]
        ranges = []
        for whole in sorted(self.whole_partitions(samples), key=lambda whole: -whole.size):
            load, reducer = loads[0]
            heapq.heapreplace(loads, (load + whole.size, reducer))
            ranges.append(whole._replace(reducer=reducer))
        return ranges
