"""`hash`: R partitions, one for each reducer, come what may."""

from collections.abc import Sequence

from minimr.master.strategies.base import Strategy
from minimr.master.work import Range
from minimr.messages import Mark


class Hash(Strategy):
    def plan(self, samples: Sequence[Mark]) -> list[Range]:
        return [whole._replace(reducer=number) for number, whole in enumerate(self.whole_partitions(samples))]
