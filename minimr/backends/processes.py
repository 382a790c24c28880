"""A pool of worker processes on this machine, kept at its size."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from minimr.backends.base import Backend, Site, drain
from minimr.backends.process import Briefing, Fetched, Process, Rest
from minimr.errors import JobError, UsageError
from minimr.messages import Died, Done, Event, Failed, Heartbeat, Joined, Stop
from minimr.settings import Settings
from minimr.tasks.stage import Assignment, Code, Stage

_FAILED_STARTS = 3  # for each worker, in a row
_KILLED_START = 0.1  # counts for this much of one: it may be chance, or it may be that memory is short
_QUIET = 0.5  # seconds without a heartbeat, after which the system is asked


@dataclass
class _Member:
    process: Process
    heard: float
    joined: Joined | None = None
    busy: bool = False
    briefing: Briefing | None = None  # what it has been sent
    stage: Stage | None = None


def brief(parcel: Any, settings: Settings, workers: int, fastest: float = 0.02) -> Briefing:
    """More workers beat less often, so that the master keeps up."""
    heartbeat = min(max(fastest, workers * 0.002), _QUIET / 2, settings.heartbeat_timeout / 5)
    return Briefing(parcel, heartbeat, settings.heartbeat_timeout, settings.profile)


class Processes(Backend):
    def __init__(self, size: int) -> None:
        self.size = size
        self.on_news: Callable[[], object] = lambda: None  # called from any thread, when `poll` has something
        self._numbers = itertools.count()
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._members: dict[int, _Member] = {}
        self._dying: dict[int, Process] = {}
        self._in_use = threading.Lock()
        self._closed = False
        self._failed_starts = 0.0
        self._joins: list[Event] = []
        self._fill()

    @contextmanager
    def job(self, code: Sequence[Code], settings: Settings, site: Site) -> Iterator[None]:
        from minimr import shipping

        with self.briefed(brief(shipping.pack(list(code)), settings, self.size)):
            yield

    @contextmanager
    def briefed(self, briefing: Briefing) -> Iterator[None]:
        with self._in_use:
            self._fill()
            self._briefing, self._timeout = briefing, briefing.heartbeat_timeout
            try:
                yield
            finally:
                self._rest(job_over=True)

    @contextmanager
    def step(self, stage: Stage) -> Iterator[None]:
        self._stage = stage
        self._receive(0)
        self._fill()
        self._joins = [member.joined for member in self._members.values() if member.joined]
        try:
            yield
        except BaseException:
            for member in self._members.values():  # an interrupt may have swallowed news of any of them
                member.busy = True
            raise
        finally:
            for number in [number for number, member in self._members.items() if member.busy]:
                self.kill(number)
            self._bury()
            self._rest(job_over=False)

    def start(self, worker: int, assignment: Assignment) -> None:
        if member := self._members.get(worker):
            if member.briefing is not self._briefing:
                member.process.send(self._briefing)
            if member.stage is not self._stage:
                member.process.send(self._stage)
            member.briefing, member.stage = self._briefing, self._stage
            member.busy, member.heard = True, time.monotonic()
            member.process.send(assignment)

    def stop(self, stop: Stop) -> None:
        self.send(stop.worker, stop)

    def send(self, worker: int, message: Stop | Fetched) -> None:
        if member := self._members.get(worker):
            member.process.send(message)

    def kill(self, worker: int) -> None:
        if member := self._members.get(worker):
            member.process.kill(with_children=member.busy)
            self._dying[worker] = self._members.pop(worker).process

    def poll(self, timeout: float) -> list[Event]:
        self._fill()
        joins, self._joins = self._joins, []
        return joins or [*self._receive(timeout), *self._probe()]

    def close(self) -> None:
        self._closed = True
        for number in list(self._members):
            self.kill(number)
        self._bury()

    def _fill(self) -> None:
        if self._closed:
            raise UsageError("this pool of workers has been closed")
        while len(self._members) < self.size:
            number = next(self._numbers)
            try:
                self._members[number] = _Member(Process(number, self._deliver), time.monotonic())
            except OSError as error:
                raise JobError(f"cannot start {self.size} worker processes: {error}") from None

    def _deliver(self, message: Any) -> None:
        self._inbox.put(message)
        self.on_news()

    def _bury(self) -> None:
        while self._dying:
            self._dying.popitem()[1].wait(5)

    def _rest(self, job_over: bool) -> None:
        for member in self._members.values():
            if member.briefing:
                member.process.send(Rest(job_over))
                member.briefing = None if job_over else member.briefing

    def _receive(self, timeout: float) -> list[Event]:
        return [event for event in drain(self._inbox, timeout) if self._note(event)]

    def _note(self, event: Any) -> bool:
        """Keep track of a worker, and say whether the master should hear of this."""
        member = self._members.get(event.worker)
        if member is None:
            return isinstance(event, Died) and self._dying.pop(event.worker, None) is not None
        member.heard = time.monotonic()
        match event:
            case Joined():
                member.joined, self._failed_starts = event, 0
            case Done() | Failed():
                member.busy = False
            case Died():
                del self._members[event.worker]
                if not member.joined:
                    self._failed_starts += _KILLED_START if event.killed else 1
                if self._failed_starts > _FAILED_STARTS * self.size:
                    self._failed_starts = 0
                    raise JobError(f"worker processes cannot start: the last {event.how}")
        return True

    def _probe(self) -> Iterator[Event]:
        """Vouch for the silent workers that the system says are alive. The master judges the others."""
        now = time.monotonic()
        for number, member in list(self._members.items()):
            silence = now - member.heard
            if (member.busy or not member.joined) and silence > min(_QUIET, self._timeout / 4):
                if member.process.shows_life():
                    member.heard = now
                    yield Heartbeat(number)
                elif not member.joined and silence > self._timeout:  # the master has never heard of it
                    self.kill(number)
