"""`Workers`: processes that stay warm between jobs."""

from typing import Self

from minimr.backends.base import Backend
from minimr.backends.choice import local_backend
from minimr.errors import UsageError
from minimr.lifetime import when_dropped
from minimr.settings import Settings


class Workers:
    """A pool to pass as `workers=`. Jobs that share it take turns, and each sees its own code and variables afresh."""

    def __init__(self, n: int | None = None) -> None:
        count = Settings.of(workers=n).workers
        if not isinstance(count, int):
            raise UsageError(f"Workers takes a number of processes, not {n!r}")
        self._backend = local_backend(count)
        self._close = when_dropped(self, self._backend.close)

    @property
    def backend(self) -> Backend:
        """With no processes there is nothing to share, and each job runs in its own thread."""
        return self._backend if self._backend.concurrent else local_backend(0)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
