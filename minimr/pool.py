"""`Workers`: processes that stay warm between jobs."""

import weakref
from typing import Self

from minimr.errors import UsageError
from minimr.settings import Settings


class Workers:
    """A pool to pass as `workers=`. Jobs that share it take turns, and each sees its own code and variables afresh."""

    def __init__(self, n: int | None = None) -> None:
        from minimr.driver.backends import local_backend

        count = Settings.of(workers=n).workers
        if not isinstance(count, int):
            raise UsageError(f"Workers takes a number of processes, not {n!r}")
        self.backend = local_backend(count)
        self._close = weakref.finalize(self, self.backend.close)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
