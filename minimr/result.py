"""What a job that has finished gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from minimr import formats
from minimr.errors import UsageError
from minimr.lifetime import when_dropped
from minimr.messages import Piece


@dataclass(frozen=True)
class BadRecord:
    """A record that was skipped: an input's `path` and `line`, or else a reduce's `key`."""

    error: str
    path: str | None = None
    line: int | None = None
    key: Any = None


class NotKept(UsageError, TypeError):
    """The pairs of a job with an output were asked of its result."""


@dataclass(frozen=True, eq=False)
class _Kept:
    """Owns the files of a result, its copies and its iterators."""

    pieces: Sequence[Piece]

    def __deepcopy__(self, memo: object) -> "_Kept":
        return self  # a second owner would not keep the files

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        for piece in self.pieces:
            yield from formats.pairs(piece.path)


class Result:
    """Counters, bad records and a report. With no `output`, it also iterates over the pairs, from disk."""

    def __init__(
        self, counters: dict[str, int | float], bad_records: list[BadRecord], report: dict[str, Any], output: str | None
    ) -> None:
        self.counters, self.bad_records, self.report, self.output = counters, bad_records, report, output
        self._kept = _Kept(())

    def keep(self, pieces: Sequence[Piece], remove: Callable[[], object]) -> None:
        """Own the files that hold the pairs, and remove them when this result goes."""
        self._kept = _Kept(pieces)
        when_dropped(self._kept, remove)

    def pieces(self) -> Sequence[Piece]:
        if self.output is not None:
            raise NotKept(
                f"this job's pairs went to {self.output}. Run it with no output to iterate over them, or write "
                "jsonl or parquet and read that with `minimr.Job(format=minimr.Saved()).run(path)`"
            )
        return self._kept.pieces

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        self.pieces()  # refuse now, not at the first `next`
        return self._kept.pairs()

    def __repr__(self) -> str:
        where = "" if self.output is None else f" in {self.output}"
        return f"<minimr.Result: {self.report['records']:,} pairs{where}, {self.report['seconds']:.2f} s>"
