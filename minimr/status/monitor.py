"""Connects a run to the views that its settings ask for. Each is imported only when it is on."""

import logging
import time
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from minimr.errors import JobError
from minimr.master import Master
from minimr.settings import Settings
from minimr.status import summary
from minimr.status.events import Events, log
from minimr.status.snapshot import Snapshot, State
from minimr.status.terminal import progress_view, say
from minimr.status.watch import Watch
from minimr.status.words import duration
from minimr.status.workers import Measure
from minimr.tasks.stage import Code

_SHARE = 0.02  # of the driver's time, that views may take
_LONGEST_PAUSE = 5.0


class View(Protocol):
    delay: float  # the seconds before the first snapshot
    interval: float  # the seconds between snapshots

    def show(self, snapshot: Snapshot) -> None: ...

    def close(self, snapshot: Snapshot) -> None: ...


class Monitor:
    """A context around a run. Afterwards, `final` is the last snapshot."""

    final: Snapshot

    def __init__(
        self,
        code: Sequence[Code],
        settings: Settings,
        began: float,
        concurrent: bool,
        measure: Measure,
        inputs: Iterable[str],
        output: str | None,
    ) -> None:
        """Raises UsageError for a busy port or a report that cannot be written."""
        self.masters: Sequence[Master] = ()
        self._settings = settings
        gauged = settings.ui or settings.report
        self._watch = Watch(code, began, measure=measure if gauged else None, profile=settings.profile)
        self._events: Events | None = None
        self._views: list[View] = []
        if settings.report:
            from minimr.status.report import Report

            self._views.append(Report(settings.report, inputs, output, settings.overwrite))
        if settings.ui:
            from minimr.status.server import Server

            server = Server(0 if settings.ui is True else settings.ui, self._watch.snapshot(()))
            self._views.append(server)
            say([f"Status page: {server.url}"])
        if settings.progress:
            self._views.append(progress_view(concurrent))
        now = time.monotonic()
        self._due = {view: now + view.delay for view in self._views}

    def tick(self) -> None:
        self._log_events()
        now = time.monotonic()
        if due := [view for view, when in self._due.items() if when <= now]:
            snapshot = self._watch.snapshot(self.masters)
            pause = min((time.monotonic() - now) / _SHARE, _LONGEST_PAUSE)
            for view in due:
                view.show(snapshot)
                self._due[view] = now + max(view.interval, pause)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._log_events()
        self.final = final = self._watch.snapshot(self.masters, *_ending(error))
        for view in reversed(self._views):
            view.close(final)
        log.info("%s after %s", final.state, duration(final.seconds))
        if self._settings.progress and not error:
            say(summary.summary(final))
        if self._settings.profile:
            say(summary.profile(final))

    def _log_events(self) -> None:
        if self.masters and log.isEnabledFor(logging.INFO):
            if not self._events or self._events.master is not self.masters[-1]:
                self._events = Events(self.masters[-1])
            self._events.log_new()


def _ending(error: BaseException | None) -> tuple[State, str | None]:
    if error is None:
        return "done", None
    if isinstance(error, Exception):
        return "failed", str(error) if isinstance(error, JobError) else f"{type(error).__name__}: {error}"
    return "interrupted", "\n".join(getattr(error, "__notes__", ())) or None
