"""Which runs to merge, so that no reduce reads more than the fan-in. Only neighbours merge, which keeps input order."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from minimr.master.ledger import Ledger, Stretch
from minimr.master.work import Work

_NARROWEST = 8


class Merger:
    """Splits are taken in fixed groups, and a group is merged as soon as it is whole, while other maps go on."""

    def __init__(self, splits: Sequence[tuple[bytes, bytes, int]], ledger: Ledger, fan_in: int) -> None:
        self._ledger, self._fan_in = ledger, fan_in
        width = self._width(2 * len(splits))
        self._bounds = [lo for lo, _, _ in splits[::width]] + [hi for _, hi, _ in splits[-1:]]
        self._reached = self._bounds[:-1]  # how far each group is known to be whole
        self._merging: dict[bytes, Work] = {}  # by stretch
        self._saving = 0  # how many fewer runs there will be when the open merges are done

    def after_map(self, lo: bytes, open_maps: int) -> Iterator[Work]:
        group = bisect_right(self._bounds, lo) - 1
        start, end = self._bounds[group : group + 2]
        for stretch in self._ledger.between(self._reached[group], end):
            self._reached[group] = stretch.hi
        if self._reached[group] == end and self._ledger.run_count + open_maps - self._saving > self._fan_in:
            stretches = list(self._ledger.between(start, end))
            if stretches and stretches[-1].hi == end and not any(each.lo in self._merging for each in stretches):
                yield from self._merge(stretches)

    def after_all(self) -> Iterator[Work]:
        """Just enough merges to come within the fan-in, or another round nearer."""
        width = self._width(self._ledger.run_count)
        group: list[Stretch] = []
        runs = 0
        for _, stretch in sorted(self._ledger.stretches.items()):
            group.append(stretch)
            runs += len(stretch.runs)
            if runs >= width:
                yield from self._merge(group)
                group, runs = [], 0
                if self._ledger.run_count - self._saving <= self._fan_in:
                    return
        yield from self._merge(group)

    def holding(self, lo: bytes) -> Work | None:
        """The open merge that reads a stretch."""
        return self._merging.get(lo)

    def forget(self, work: Work) -> None:
        self._saving -= len(work.runs) - 1
        for lo in work.stretches:
            del self._merging[lo]

    def _width(self, runs: int) -> int:
        return min(self._fan_in, max(_NARROWEST, runs // self._fan_in + 2))

    def _merge(self, stretches: list[Stretch]) -> Iterator[Work]:
        runs = tuple(run for stretch in stretches for run in stretch.runs)
        if len(runs) > 1:
            work = Work("merge", stretches[0].lo, stretches[-1].hi, sum(run.weight for run in runs), runs=runs)
            work.stretches = tuple(stretch.lo for stretch in stretches)
            self._merging.update(dict.fromkeys(work.stretches, work))
            self._saving += len(runs) - 1
            yield work
