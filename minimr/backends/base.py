"""What the driver asks of a backend."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from minimr.formats import File, layout, list_files
from minimr.formats.base import Extent
from minimr.formats.output import Target
from minimr.messages import Event, Joined, Piece, Prefetch, Run, Stop, Usage
from minimr.settings import Settings, default_memory
from minimr.tasks.stage import Assignment, Code, Stage


class Site(NamedTuple):
    """Where a run keeps its things on the master's machine."""

    folder: str  # for its work
    home: str  # beside a local output
    output: Target | None


class Backend(ABC):
    """Carries out the master's commands, and brings it events. It does not wait for a command's effect."""

    size: int  # how many attempts can run at once
    concurrent = True  # whether the driver goes on while an attempt runs
    cause: BaseException | None = None  # the last error that an attempt raised in this process

    @abstractmethod
    @contextmanager
    def job(self, code: Sequence[Code], settings: Settings, site: Site) -> Iterator[None]:
        """Hold the workers for one run of a job, given the code of each step."""

    @abstractmethod
    @contextmanager
    def step(self, stage: Stage) -> Iterator[None]:
        """Each worker joins anew. On leaving, none is running an attempt."""

    @abstractmethod
    def start(self, worker: int, assignment: Assignment) -> None: ...

    @abstractmethod
    def stop(self, stop: Stop) -> None: ...

    @abstractmethod
    def kill(self, worker: int) -> None: ...

    @abstractmethod
    def poll(self, timeout: float) -> list[Event]: ...

    @abstractmethod
    def close(self) -> None: ...

    # The rest is as it is on one machine.

    def memory(self) -> int:
        """The budget of all workers together, when the user gives none."""
        return default_memory()

    def list_files(self, spec: str | os.PathLike[str]) -> list[File]:
        return list_files(spec)

    def extents(self, questions: Sequence[layout.Question]) -> list[Extent]:
        return layout.extents(questions)

    def holding(self, file: File) -> int | None:
        """A number for the nodes that can read a file, or None if any can."""
        return None

    def usage(self, worker: Joined) -> Usage | None:
        return usage_of(worker.pid)

    def prefetch(self, order: Prefetch) -> None:
        """Every run is at hand already."""
        return

    def delete(self, files: Iterable[Run | Piece]) -> None:
        remove_files(file.path for file in files)

    def missing(self, runs: Iterable[Run]) -> list[Run]:
        """The runs that are gone or cut short. Other damage shows when they are read."""
        return damaged(runs)


def drain(events: SimpleQueue[Event], timeout: float) -> list[Event]:
    """Wait for one event, and take all that have come."""
    taken = []
    with suppress(Empty):
        taken.append(events.get(timeout=timeout))
        while True:
            taken.append(events.get_nowait())
    return taken


def usage_of(pid: int) -> Usage | None:
    import psutil

    try:
        process = psutil.Process(pid)
        return Usage(sum(process.cpu_times()[:2]), process.memory_info().rss)
    except psutil.Error:
        return None


def remove_files(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)


def damaged(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if file_size(run.path) != run.size]


def file_size(path: str) -> int | None:
    try:
        return os.stat(path).st_size
    except OSError:
        return None
