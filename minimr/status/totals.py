"""Sums over a ledger's commits, kept up to date by reading only the new ones."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import astuple, replace

from minimr.messages import Commit, KeyCost, Reads, Skipped, Spent
from minimr.status.snapshot import Load

MOST_PROBLEMS = 100
_MOST_KEYS = 10


class Totals:
    """Of one table of a ledger."""

    def __init__(self, epoch: int = 0) -> None:
        self.count = self.records = self.bytes = self.written = self.written_records = self.runs = self.weight = 0
        self.seconds = 0.0
        self.counters: defaultdict[str, int | float] = defaultdict(int)
        self.loads: defaultdict[int, Load] = defaultdict(Load)
        self.keys: list[KeyCost] = []
        self.skipped: list[Skipped] = []
        self.spent: list[Spent] = []
        self.reads: Reads | None = None
        self._epoch = epoch
        self._last: Commit | None = None

    def following(self, table: dict[bytes, Commit], epoch: int) -> "Totals":
        """These totals with the table's new commits, or fresh ones if it has taken any commit back."""
        newest = reversed(table.values())
        new = list(islice(newest, max(len(table) - self.count, 0)))
        if epoch != self._epoch or len(table) < self.count or next(newest, None) is not self._last:
            return Totals(epoch).following(table, epoch)
        for commit in reversed(new):
            self._add(commit)
        if new:
            self.keys = heapq.nlargest(_MOST_KEYS, self.keys, key=lambda key: key.seconds)
            self.spent = added_up(self.spent)
        return self

    def _add(self, commit: Commit) -> None:
        outcome, self._last = commit.outcome, commit
        self.count += 1
        self.records += outcome.records
        self.bytes += outcome.bytes
        self.seconds += outcome.seconds
        for run in outcome.runs:
            self.runs += 1
            self.written += run.size
            self.weight += run.weight
        if outcome.piece:
            self.written += outcome.piece.size
            self.written_records += outcome.piece.records
        if commit.phase == "reduce":
            load = self.loads[commit.reducer]
            load.records += outcome.records
            load.bytes += outcome.bytes
            load.seconds += outcome.seconds
        for name, amount in outcome.counters.items():
            self.counters[name] += amount
        self.keys += outcome.costly
        self.skipped += outcome.skipped[: MOST_PROBLEMS - len(self.skipped)]
        self.spent += outcome.spent
        if outcome.reads:
            self.reads = total_reads([self.reads, outcome.reads])


def total_reads(reads: Iterable[Reads | None]) -> Reads | None:
    rows = [astuple(each) for each in reads if each]
    return Reads(*map(sum, zip(*rows, strict=True))) if rows else None


def added_up(entries: Iterable[Spent]) -> list[Spent]:
    """One entry for each function, with the longest first."""
    sums: dict[tuple[str, str, str], Spent] = {}
    for entry in entries:
        name = entry.role, entry.function, entry.place
        old = sums.get(name)
        sums[name] = replace(old, own=old.own + entry.own, total=old.total + entry.total) if old else entry
    return sorted(sums.values(), key=lambda entry: -entry.own)


def seconds_by_role(entries: Iterable[Spent]) -> dict[str, float]:
    seconds: defaultdict[str, float] = defaultdict(float)
    for entry in entries:
        seconds[entry.role] += entry.own
    return dict(seconds)
