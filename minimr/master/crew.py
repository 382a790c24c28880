"""The workers, and the attempts that they have been given."""

from minimr.master.work import Attempt, Fate, Work
from minimr.messages import Done, Failed, Heartbeat, Joined


class Crew:
    """Each worker is either idle or running one attempt."""

    def __init__(self) -> None:
        self.workers: dict[int, Joined] = {}
        self.idle: dict[int, None] = {}  # the one that has waited longest comes first
        self.running: dict[int, Attempt] = {}  # by worker
        self.history: list[Attempt] = []  # by id
        self.strength = 0  # the most workers that there have been at once
        self._gone: set[int] = set()

    def join(self, joined: Joined) -> None:
        if joined.worker not in self.workers and joined.worker not in self._gone:
            self.workers[joined.worker], self.idle[joined.worker] = joined, None
            self.strength = max(self.strength, len(self.workers))

    def leave(self, worker: int) -> bool:
        """Say whether the worker was one of the crew. Its attempt must have ended."""
        self._gone.add(worker)
        self.idle.pop(worker, None)
        return self.workers.pop(worker, None) is not None

    def hear(self, beat: Heartbeat, now: float) -> None:
        if attempt := self.running.get(beat.worker):
            attempt.heard = now
            if beat.progress and beat.progress.attempt == attempt.id:
                attempt.observe(beat.progress, now)

    def reporting(self, report: Done | Failed) -> Attempt | None:
        """The attempt that a report is about, unless it comes too late."""
        attempt = self.running.get(report.worker)
        return attempt if attempt and attempt.id == report.attempt and not attempt.condemned else None

    def choose(self, work: Work) -> int | None:
        """The idle worker for some work, if any can do it: away from its other attempts, then near its bytes."""
        if not (work.needs or work.near):
            return next(iter(self.idle), None)
        near, taken = work.near or {}, {self.workers[rival.worker].node for rival in work.running}
        able = [joined for joined in map(self.workers.__getitem__, self.idle) if work.needs <= joined.holds]
        best = max(able, key=lambda joined: (joined.node not in taken, near.get(joined.node, 0)), default=None)
        return None if best is None else best.worker

    def can_take(self, work: Work) -> bool:
        return self.choose(work) is not None

    def is_near(self, work: Work) -> bool:
        """Whether a worker is idle on the node that has most of some work's bytes."""
        if not work.near or (worker := self.choose(work)) is None:
            return True
        return work.near.get(self.workers[worker].node) == max(work.near.values())

    def begin(self, work: Work, now: float) -> Attempt:
        worker = self.choose(work)
        assert worker is not None
        del self.idle[worker]
        attempt = Attempt(len(self.history), worker, work, now, backup=bool(work.running), heard=now, moved=now)
        self.history.append(attempt)
        work.running.append(attempt)
        self.running[worker] = attempt
        return attempt

    def end(self, attempt: Attempt, now: float, fate: Fate, error: str = "") -> None:
        attempt.ended, attempt.fate, attempt.error = now, fate, error
        attempt.marks.clear()
        attempt.work.running.remove(attempt)
        del self.running[attempt.worker]
        self.idle[attempt.worker] = None
