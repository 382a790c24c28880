"""How far an attempt has come, and the way to stop it. Another thread does the asking.

Neither costs the hot loop anything. Progress is read off the iterator over the batch's records,
and a stop uses that iterator up, so that the loop ends when the record at hand does.
"""

import threading
import time
from collections.abc import Callable, Iterator
from operator import length_hint
from typing import Any

from minimr.messages import Progress, Trace
from minimr.tasks.batch import Batch


class Meter:
    def __init__(self, attempt: int, leave_trace: Callable[[Trace | None], None] = lambda trace: None) -> None:
        self.attempt = attempt
        self.leave_trace = leave_trace
        self.pieces = 0  # how many the rest should be cut into, once a stop is asked for
        self.asked_at = 0.0
        self.pulse = 0
        self.fraction = 0.0  # for work that has no batches
        self.pending: Callable[[], int] = lambda: 0  # pairs that are collected but not yet flushed
        self.dwelt: dict[int, float] = {}  # the seconds for which records of the batch were seen running
        self._lock = threading.Lock()
        self._batch: Batch | None = None
        self._records: Iterator[Any] | None = None
        self._withheld = 0
        self._looked = (0, 0.0)

    def beat(self) -> None:
        self.pulse += 1

    def enter(self, batch: Batch, records: Iterator[Any] | None = None) -> None:
        with self._lock:
            self._batch, self._records, self._withheld = batch, records, 0
            self.dwelt, self._looked = {}, (0, 0.0)
            self.pulse += 1

    def leave(self) -> None:
        """Let go of a batch that is done."""
        with self._lock:
            if self._batch:
                self.fraction = self._batch.done(self._begun() or len(self._batch)) / max(self._batch.total, 1)
            self._records = None

    @property
    def begun(self) -> int:
        """How many of the batch's records have been handed to the function."""
        with self._lock:
            return self._begun()

    def _begun(self) -> int:
        if self._batch is None or self._records is None:
            return 0
        return len(self._batch) - length_hint(self._records) - self._withheld

    def stop(self, pieces: int) -> None:
        self.asked_at, self.pieces = time.monotonic(), pieces

    def look(self) -> Progress:
        """Report progress, and carry out a stop. One record is always let through, so that work gets done."""
        with self._lock:
            begun, now = self._begun(), time.monotonic()
            if self._batch and self._records and begun:
                self.fraction = self._batch.done(begun - 1) / max(self._batch.total, 1)
                if self._looked[0] == begun:
                    self.dwelt[begun - 1] = self.dwelt.get(begun - 1, 0) + now - self._looked[1]
                self._looked = begun, now
                if self.pieces:
                    self._withheld += len(list(self._records))
            restart = self._batch.restart if self._batch else None
            return Progress(self.attempt, min(self.fraction, 1.0), hash((self.pulse, begun, self.pending())), restart)
