"""A master's history of attempts, read as it grows and kept to a bounded size."""

import heapq
from collections import Counter, defaultdict

from msgspec.structs import replace

from minimr.master import Attempt, Master
from minimr.status.snapshot import Span
from minimr.status.totals import MOST_PROBLEMS

MOST_SPANS = 2000


class Cursor:
    """Each call gives the attempts that have started, and those that have ended, since the one before."""

    def __init__(self, master: Master) -> None:
        self._history = master.history
        self._seen = 0
        self._open: list[Attempt] = []

    def __call__(self) -> tuple[list[Attempt], list[Attempt]]:
        started, self._seen = self._history[self._seen :], len(self._history)
        watched = self._open + started
        self._open = [attempt for attempt in watched if attempt.fate is None]
        return started, [attempt for attempt in watched if attempt.fate]


class Timeline:
    """Sums up the attempts that have ended."""

    def __init__(self, master: Master) -> None:
        self._master, self._cursor = master, Cursor(master)
        self._spans: list[Span] = []
        self._grain = 1  # the most attempts in a span
        self.left_out = self.merges = self.failure_count = 0
        self.wasted_seconds = 0.0
        self.failures: list[Attempt] = []
        self.attempts: Counter[int] = Counter()  # by worker
        self.busy_seconds: defaultdict[int, float] = defaultdict(float)
        self.last_fate: dict[int, str] = {}

    def update(self) -> None:
        for attempt in self._cursor()[1]:
            span = self._span(attempt)
            self._spans.append(span)
            self.attempts[span.worker] += 1
            self.busy_seconds[span.worker] += span.end - span.start
            self.last_fate[span.worker] = span.fate
            if span.fate in ("committed", "cut"):
                self.merges += span.phase == "merge"
            else:
                self.wasted_seconds += span.end - span.start
            if attempt.error:
                self.failure_count += 1
                self.failures += [attempt][: MOST_PROBLEMS - len(self.failures)]
        if len(self._spans) > MOST_SPANS:
            self._shrink()

    def spans(self) -> list[Span]:
        return self._spans + [self._span(attempt) for attempt in self._master.running.values()]

    def _span(self, attempt: Attempt) -> Span:
        end = self._master.now if attempt.ended is None else attempt.ended
        return Span(attempt.worker, attempt.work.phase, attempt.started, end, attempt.fate or "running", attempt.backup)

    def _shrink(self) -> None:
        """Join ordinary neighbours. If that is not enough, keep what is unusual, and then what is long."""
        room, total = MOST_SPANS * 3 // 4, self.attempts.total()
        self._grain = max(self._grain, 2 * total // room)
        self._spans = _joined(self._spans, self._grain)
        if len(self._spans) > MOST_SPANS:
            kept = heapq.nlargest(room, self._spans, key=lambda span: (not _ordinary(span), span.end - span.start))
            self._spans = sorted(kept, key=lambda span: span.start)
            self.left_out = total - sum(span.count for span in kept)


def _ordinary(span: Span) -> bool:
    return span.fate == "committed" and not span.backup


def _joined(spans: list[Span], grain: int) -> list[Span]:
    joined: list[Span] = []
    latest: dict[int, int] = {}  # each worker's last span, as an index
    for span in spans:
        last = joined[latest[span.worker]] if span.worker in latest else None
        if (
            last
            and last.phase == span.phase
            and last.count + span.count <= grain
            and _ordinary(last)
            and _ordinary(span)
        ):
            joined[latest[span.worker]] = replace(last, end=span.end, count=last.count + span.count)
        else:
            latest[span.worker] = len(joined)
            joined.append(span)
    return joined
