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
        self._stalls: defaultdict[Phase, dict[int, float]] = defaultdict(dict)  # the longest of each worker
        self._warm_up: defaultdict[Phase, float] = defaultdict(float)  # the longest stall in a worker's first attempt
        self.cut_at = float("-inf")  # when a stop was last asked for

    def note(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        phase = attempt.work.phase
        if outcome.bytes:
            self._recent[phase].append(outcome.seconds / outcome.bytes)
        stall = max(attempt.longest_stall, attempt.stalled(now))
        stalls = self._stalls[phase]
        if attempt.worker not in stalls:
            self._warm_up[phase] = max(self._warm_up[phase], stall)
        stalls[attempt.worker] = max(stalls.get(attempt.worker, 0.0), stall)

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
        phase, fresh = attempt.work.phase, attempt.work.size * pace
        if attempt.stopping:  # a cut is cheaper, if it ever comes
            if attempt.stalled(now) < max(_PATIENCE, _SLOWER * fresh):
                return 0.0
            # Its own worker's past is no excuse, since that may be what is slow.
            others = (stall for worker, stall in self._stalls[phase].items() if worker != attempt.worker)
            return attempt.stalled(now) - _SLOWER * max(others, default=0.0)
        if now - self.cut_at < _MARGIN:  # its turn to be cut may be next
            return 0.0
        age = now - attempt.began
        if attempt.worker not in self._stalls[phase]:  # it may be importing or loading what the others had to
            fresh = max(fresh, self._warm_up[phase])
        # A passing pause says little, so it must have been slow all along.
        if age < _MARGIN or age < _SLOWER * fresh * attempt.fraction:
            return 0.0
        return attempt.time_left(now) - 2 * fresh - _MARGIN
