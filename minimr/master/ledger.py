"""What has been committed. It changes only by journal entries, so replaying them restores it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from minimr.messages import END, START, Commit, Entry, Lost, Mark, Piece, Run

_MOST_SAMPLES = 1 << 19


class Stretch(NamedTuple):
    """The runs that now hold the output of one map, or of neighbours that were merged."""

    lo: bytes
    hi: bytes
    runs: tuple[Run, ...]


class Ledger:
    """Every table is by the range's lower bound."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.maps: dict[bytes, Commit] = {}  # that wrote runs
        self.outputs: dict[bytes, Commit] = {}  # that wrote pieces: reduces, or the maps of a step with no shuffle
        self.stretches: dict[bytes, Stretch] = {}
        self.missing: dict[bytes, Commit] = {}  # maps whose runs are lost
        self.files: dict[str, tuple[bytes, Run | Piece]] = {}  # by path
        self.samples: Counter[bytes] = Counter()
        self.run_count = 0
        self.skipped = 0
        self.epoch = 0  # goes up when a map that ran again wrote something else, which voids every reduce
        self._runs: tuple[Run, ...] | None = None
        for entry in entries:
            self.apply(entry)

    def apply(self, entry: Entry) -> list[Run | Piece]:
        """Return the files that are no longer needed."""
        if isinstance(entry, Lost):
            return self._lose(entry.path)
        if entry.outcome.piece:
            self.outputs[entry.lo] = entry
            self.files[entry.outcome.piece.path] = entry.lo, entry.outcome.piece
            self.skipped += len(entry.outcome.skipped)
            return []
        if entry.phase == "merge":
            unneeded = [run for stretch in list(self.between(entry.lo, entry.hi)) for run in self._drop(stretch.lo)]
        else:
            unneeded = self._take_map(entry)
        self.stretches[entry.lo] = Stretch(entry.lo, entry.hi, entry.outcome.runs)
        self.files.update((run.path, (entry.lo, run)) for run in entry.outcome.runs)
        self.run_count += len(entry.outcome.runs)
        self._runs = None
        return unneeded

    def between(self, lo: bytes, hi: bytes) -> Iterator[Stretch]:
        """The stretches that follow one another from `lo`, as far as `hi` or the first gap."""
        while lo < hi and (stretch := self.stretches.get(lo)):
            yield stretch
            lo = stretch.hi

    def runs(self) -> tuple[Run, ...]:
        """In input order."""
        if self._runs is None:
            self._runs = tuple(run for lo in sorted(self.stretches) for run in self.stretches[lo].runs)
        return self._runs

    def reduced(self) -> bool:
        at = START
        while at in self.outputs:
            at = self.outputs[at].hi
        return at == END

    def pieces(self) -> list[Commit]:
        """The commits that make up the step's output, in order."""
        return [self.outputs[lo] for lo in sorted(self.outputs)]

    def commits(self) -> list[Commit]:
        return [self.maps[lo] for lo in sorted(self.maps)] + self.pieces()

    def _take_map(self, commit: Commit) -> list[Run | Piece]:
        old = self.missing.pop(commit.lo, None)
        if old and [run.digest for run in old.outcome.runs] == [run.digest for run in commit.outcome.runs]:
            return []
        self.maps[commit.lo] = replace(commit, outcome=replace(commit.outcome, samples=()))
        self.skipped += len(commit.outcome.skipped) - (len(old.outcome.skipped) if old else 0)
        if old:
            self.epoch += 1
            return [self._drop_output(lo) for lo in list(self.outputs)]
        self.samples.update(dict(commit.outcome.samples))
        if len(self.samples) > _MOST_SAMPLES:
            self.samples = thinned(self.samples, _MOST_SAMPLES // 4)
        return []

    def _lose(self, path: str) -> list[Run | Piece]:
        if path not in self.files:
            return []
        lo, file = self.files[path]
        if isinstance(file, Piece):
            return [self._drop_output(lo)]
        at = lo
        while at < self.stretches[lo].hi:
            self.missing[at] = self.maps[at]
            at = self.maps[at].hi
        return self._drop(lo)

    def _drop(self, lo: bytes) -> list[Run | Piece]:
        runs = self.stretches.pop(lo).runs
        self.run_count -= len(runs)
        self._runs = None
        return [self.files.pop(run.path)[1] for run in runs]

    def _drop_output(self, lo: bytes) -> Run | Piece:
        outcome = self.outputs.pop(lo).outcome
        assert outcome.piece
        self.skipped -= len(outcome.skipped)
        return self.files.pop(outcome.piece.path)[1]

    def marks(self) -> list[Mark]:
        return [Mark(*sample) for sample in sorted(self.samples.items())]


def total_counters(commits: Iterable[Commit]) -> dict[str, int | float]:
    amounts = defaultdict(list)
    for commit in commits:
        for name, amount in commit.outcome.counters.items():
            amounts[name].append(amount)
    return {name: _total(amounts[name]) for name in sorted(amounts)}


def _total(amounts: list[int | float]) -> int | float:
    total = sum(amounts)
    return math.fsum(amounts) if isinstance(total, float) and math.isfinite(total) else total


def thinned(samples: Counter[bytes], count: int) -> Counter[bytes]:
    """Light samples give their weight to the next. A heavy one stays."""
    step, carried = samples.total() / count, 0
    kept: Counter[bytes] = Counter()
    for key, weight in sorted(samples.items()):
        carried += weight
        if carried >= step:
            kept[key], carried = carried, 0
    return kept
