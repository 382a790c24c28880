"""What the driver asks of a backend."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from minimr.messages import Event, Piece, Run, Stop
from minimr.settings import Settings
from minimr.tasks.stage import Assignment, Code, Stage


class Backend(ABC):
    """Carries out the master's commands, and brings it events. No call but `poll` may block."""

    size: int  # how many attempts can run at once
    concurrent = True  # whether the driver goes on while an attempt runs
    cause: BaseException | None = None  # the last error that an attempt raised in this process

    @abstractmethod
    @contextmanager
    def job(self, code: Sequence[Code], settings: Settings) -> Iterator[None]:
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

    def delete(self, files: Iterable[Run | Piece]) -> None:
        for file in files:
            with suppress(FileNotFoundError):
                os.unlink(file.path)

    def missing(self, runs: Iterable[Run]) -> list[Run]:
        """The runs that are gone or cut short. Other damage shows when they are read."""
        return [run for run in runs if _size(run.path) != run.size]


def _size(path: str) -> int | None:
    try:
        return os.stat(path).st_size
    except OSError:
        return None
