"""The loop that joins a master to a backend."""

import logging
import time
from collections.abc import Callable

from minimr.backends.base import Backend
from minimr.driver.journal import StepJournal
from minimr.formats import Layout
from minimr.master import Master
from minimr.messages import Commit, Delete, Died, Event, Failed, Kill, Lost, Prefetch, Start, Stop, Tick
from minimr.tasks.stage import Assignment

TICK = 0.02  # seconds

log = logging.getLogger("minimr")


class Clock:
    """Seconds since the job began, less any time for which it was suspended: that must not set off every timeout."""

    def __init__(self, longest_step: float) -> None:
        self._longest_step = longest_step
        self._real, self._now = time.monotonic(), 0.0

    def __call__(self) -> float:
        before, self._real = self._real, time.monotonic()
        self._now += min(self._real - before, self._longest_step)
        return self._now


def drive(
    master: Master, backend: Backend, journal: StepJournal, layout: Layout, clock: Clock, on_tick: Callable[[], None]
) -> None:
    """Run until the master has ended, well or not."""

    def handle(event: Event) -> None:
        if isinstance(event, Failed):
            log.info("attempt %d failed: %s", event.attempt, event.error)
        elif isinstance(event, Died) and event.worker in master.workers:
            log.info("worker %d %s", event.worker, event.how)
        for command in master.handle(event, clock()):
            match command:
                case Start(worker, task):
                    segments = layout.segments(task.lo, task.hi) if task.phase == "map" else ()
                    backend.start(worker, Assignment(task, segments))
                case Stop():
                    backend.stop(command)
                case Kill(worker):
                    backend.kill(worker)
                case Delete(files):
                    backend.delete(files)
                case Prefetch():
                    backend.prefetch(command)
                case Commit() | Lost():
                    journal.append(command)
        if isinstance(event, Failed) and event.cause == "lost":  # others may be gone too, and can be redone together
            for run in backend.missing(master.ledger.runs()):
                handle(Lost(run.path))

    ticked = clock()
    while master.ended is None:
        for event in backend.poll(TICK):
            handle(event)
        if clock() - ticked >= TICK / 2:
            ticked = clock()
            handle(Tick())
            on_tick()
