"""Which attempts deserve a backup: those that do not answer, and those that a fresh start would beat."""

from collections import defaultdict, deque
from collections.abc import Collection
from statistics import median

from minimr.master.work import Attempt
from minimr.messages import Outcome, Phase

_SILENCE = 1.5  # seconds
_MARGIN = 0.25  # seconds that a backup must be expected to save, beyond taking half the time
_SLOWER = 3  # how many times slower than its peers an attempt must be, since data differs too
_PATIENCE = 1.0  # seconds for a stop to be answered


class Paces:
    """The seconds for each unit of work that recent attempts took, in each phase."""

    def __init__(self) -> None:
        self._recent: defaultdict[Phase, deque[float]] = defaultdict(lambda: deque(maxlen=64))
        self._longest_stall: defaultdict[Phase, float] = defaultdict(float)

    def note(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        phase = attempt.work.phase
        if outcome.bytes:
            self._recent[phase].append(outcome.seconds / outcome.bytes)
        self._longest_stall[phase] = max(self._longest_stall[phase], attempt.longest_stall, attempt.stalled(now))

    def usual(self, phase: Phase) -> float | None:
        return median(self._recent[phase]) if self._recent[phase] else None

    def stragglers(self, running: Collection[Attempt], now: float) -> list[Attempt]:
        """The one with most to gain comes first."""
        usual = {phase: self.usual(phase) for phase in {attempt.work.phase for attempt in running}}
        gains = {
            attempt: self._gain(attempt, usual[attempt.work.phase], now)
            for attempt in running
            if len(attempt.work.running) == 1
        }
        return sorted((attempt for attempt, gain in gains.items() if gain > 0), key=gains.__getitem__, reverse=True)

    def _gain(self, attempt: Attempt, pace: float | None, now: float) -> float:
        if now - attempt.heard > _SILENCE:
            return float("inf")
        if pace is None or attempt.progress is None:
            return 0.0
        fresh, left = attempt.work.size * pace, attempt.time_left(now)
        if attempt.stopping:  # a cut is cheaper, if it ever comes
            patience = max(_PATIENCE, _SLOWER * fresh, _SLOWER * self._longest_stall[attempt.work.phase])
            return attempt.stalled(now) - patience
        age = now - attempt.began
        # A passing pause says little, so it must have been slow all along.
        if age < _MARGIN or age < _SLOWER * fresh * attempt.fraction:
            return 0.0
        return left - 2 * fresh - _MARGIN
