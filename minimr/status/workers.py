"""Each worker's state, and the CPU and memory that it uses."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from minimr.messages import Joined, Usage
from minimr.status.snapshot import WorkerStatus
from minimr.status.step import StepWatch

_INTERVAL = 0.9  # the least seconds between two readings


Measure: TypeAlias = Callable[[Joined], Usage | None]  # None for a worker that has gone


class _Gauge:
    def __init__(self, usage: Usage, now: float) -> None:
        self._first = self._last = usage.cpu_seconds, now
        self.memory = self.peak_memory = usage.memory
        self.recent_cpu: float | None = None
        self.mean_cpu: float | None = None

    def note(self, usage: Usage, now: float) -> None:
        self.recent_cpu, self.mean_cpu = (
            (usage.cpu_seconds - cpu) / (now - then) for cpu, then in (self._last, self._first)
        )
        self._last = usage.cpu_seconds, now
        self.memory, self.peak_memory = usage.memory, max(self.peak_memory, usage.memory)


class Roster:
    def __init__(self) -> None:
        self._joined: dict[int, Joined] = {}
        self._gauges: dict[int, _Gauge] = {}
        self._read_at = float("-inf")

    def read_gauges(self, workers: Iterable[Joined], measure: Measure, *, force: bool) -> None:
        now = time.monotonic()
        if now - self._read_at < (_INTERVAL / 10 if force else _INTERVAL):
            return
        for worker in workers:
            self._read_at = now
            if (usage := measure(worker)) and worker.worker in self._gauges:
                self._gauges[worker.worker].note(usage, now)
            elif usage:
                self._gauges[worker.worker] = _Gauge(usage, now)

    def statuses(self, steps: Sequence[StepWatch], ended: bool) -> list[WorkerStatus]:
        states: dict[int, str] = {}
        attempts: Counter[int] = Counter()
        busy: defaultdict[int, float] = defaultdict(float)
        for step in steps:
            master, timeline = step.master, step.timeline
            self._joined |= master.workers
            attempts.update(timeline.attempts)
            for worker, seconds in timeline.busy_seconds.items():
                busy[worker] += seconds
            states |= {each: "replaced" if fate == "cancelled" else "died" for each, fate in timeline.last_fate.items()}
            states |= dict.fromkeys(master.workers, "idle")
            for worker, attempt in master.running.items():
                states[worker] = attempt.work.phase
                attempts[worker] += 1
                busy[worker] += master.now - attempt.started
        return [self._status(each, states[each], attempts[each], busy[each], ended) for each in sorted(states)]

    def _status(self, worker: int, state: str, attempts: int, busy: float, ended: bool) -> WorkerStatus:
        joined = self._joined.get(worker, Joined(worker))
        cpu = memory = peak = None
        if gauge := self._gauges.get(worker):
            peak = gauge.peak_memory
            if state not in ("died", "replaced"):
                cpu, memory = gauge.mean_cpu if ended else gauge.recent_cpu, gauge.memory
        return WorkerStatus(worker, joined.node, joined.pid, state, attempts, busy, cpu, memory, peak)
