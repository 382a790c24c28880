"""`workers=0`: one attempt at a time, in the calling thread and on the user's very own objects."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from minimr.backends.base import Backend, Site
from minimr.formats import close_streams
from minimr.messages import Event, Joined, Stop
from minimr.settings import Settings
from minimr.status.sampler import Sampler
from minimr.tasks.attempt import Attempt
from minimr.tasks.meter import Meter
from minimr.tasks.stage import Assignment, Code, Stage
from minimr.userland import Scope


class Inline(Backend):
    size = 1
    concurrent = False

    @contextmanager
    def job(self, code: Sequence[Code], settings: Settings, site: Site) -> Iterator[None]:
        self._code, self._scope, self._profile = code, Scope(), settings.profile
        yield

    @contextmanager
    def step(self, stage: Stage) -> Iterator[None]:
        self._stage = stage
        self._next: Assignment | None = None
        try:
            yield
        finally:
            close_streams()

    def start(self, worker: int, assignment: Assignment) -> None:
        self._next = assignment

    def poll(self, timeout: float) -> list[Event]:
        assignment, self._next = self._next, None
        if assignment is None:
            return [Joined(0, pid=os.getpid())]
        stage = self._stage
        attempt = Attempt(0, assignment, stage, self._code[stage.number], self._scope, Meter(assignment.task.attempt))
        report = Sampler(attempt, self._profile).run()
        self.cause = attempt.error
        return [report]

    def stop(self, stop: Stop) -> None:
        """An attempt has always ended before the master can act."""

    def kill(self, worker: int) -> None:
        """Likewise."""

    def close(self) -> None:
        """Nothing was started."""
