"""Calls the user's function on each record of each batch, until they end or the attempt is stopped."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from minimr.columns import Column
from minimr.messages import Mark, Trace
from minimr.shuffle.codec import BadKey
from minimr.tasks.batch import Batch
from minimr.tasks.batched import as_columns
from minimr.tasks.collector import Collector, Sink, pairs_in
from minimr.tasks.cuts import pieces_of_rest
from minimr.tasks.faults import USER_ERRORS, BadPair, Fault, explain, is_unavoidable
from minimr.tasks.guard import Guard
from minimr.tasks.meter import Meter
from minimr.userland import Batched, came_from_loading

_FLUSH_AFTER = 1 << 20  # of input, so that large values are not left to pile up


class Caller:
    def __init__(self, sink: Sink, meter: Meter, guard: Guard) -> None:
        self._sink, self._meter, self._guard = sink, meter, guard
        self._collector = Collector(sink)
        meter.pending = lambda: len(self._collector.keys)
        self.records = 0
        self.done = self._flushed = 0.0

    def run(self, batches: Iterable[Batch], after: Callable[[Batch, int, float], None]) -> tuple[Mark, ...]:
        """Return the pieces of what a stop left undone. `after` hears each batch's records taken and seconds."""
        rest: tuple[Mark, ...] = ()
        pace = 0.0
        for batch in batches:
            taken = 0
            if not (self._meter.pieces and self.records):
                began = time.monotonic()
                taken = self._call(batch)
                ended = time.monotonic()
                after(batch, taken, ended - began)
                self.records, self.done = self.records + taken, batch.done(taken)
                # If only the latest records were slow, the wait for the stop shows it.
                pace = max((ended - began) / taken, ended - self._meter.asked_at if self._meter.pieces else 0)
            if taken < len(batch):
                rest = pieces_of_rest(batch, taken, self._meter.pieces, pace)
                break
            if self.done - self._flushed > _FLUSH_AFTER:
                self.flush()
        self.flush()
        return rest

    def flush(self) -> None:
        self._flushed = self.done
        self._collector.flush()
        self._meter.beat()

    def _call(self, batch: Batch) -> int:
        taken = len(batch)
        self._meter.leave_trace(Trace(batch.start, False, batch.near(0)))
        if batch.function is None or isinstance(batch.function, Batched):
            self._meter.enter(batch)
            self.flush()
            for keys, values in batch.columns() if batch.function is None else self._batched(batch):
                if len(values):
                    self._sink(keys, values)
                self._meter.beat()
        else:
            taken = self._each(batch)
        self._meter.leave()
        self._meter.leave_trace(None)
        return taken

    def _each(self, batch: Batch) -> int:
        records = iter(batch.records)
        self._meter.enter(batch, records)
        results: Iterable[Any]
        if self._guard.wanted(batch):
            results = self._guard.each(batch, records)
        elif inspect.isgeneratorfunction(batch.function):
            results = map(batch.function, batch.keys, records)
        else:
            results = _returned(batch.function, batch.keys, records)
        pairs = chain.from_iterable(results)
        while True:
            try:
                if not self._collector.fill(pairs):
                    return self._meter.begun
            except USER_ERRORS as error:
                raise _fault(error, batch, self._meter.begun - 1) from error
            self.flush()

    def _batched(self, batch: Batch) -> Iterator[tuple[Column, Column]]:
        def call(lo: int, hi: int) -> Iterator[tuple[Column, Column]]:
            for pair in pairs_in(batch.function(batch.near(0), batch.records[lo:hi])):
                yield self._guard.checked_columns(*as_columns(pair))

        try:
            yield from self._guard.halves(batch, call) if self._guard.wanted(batch) else call(0, len(batch))
        except (Exception, SystemExit) as error:
            raise _fault(error, batch, 0, len(batch)) from error


def _returned(function: Any, keys: Iterable[Any], records: Iterator[Any]) -> Iterator[Any]:
    """Being a generator, this turns a stray `StopIteration` into an error; `map` would take it for the end."""
    for key, record in zip(keys, records):  # noqa: B905
        result = function(key, record)
        if result is not None:
            yield result if type(result) is list else pairs_in(result)


def _fault(error: BaseException, batch: Batch, index: int, count: int = 1) -> BaseException:
    if isinstance(error, Fault) or is_unavoidable(error):
        return error
    place = partial("the batch of {} records from {}".format, count) if count > 1 else str
    headline = f"{batch.role} failed on {place(batch.place(index))}:"
    if isinstance(error, BadPair | BadKey):
        return Fault("fatal", f"{headline} {error}")
    skippable = count == 1 and not came_from_loading(error)
    return Fault("raised", f"{headline}\n{explain(error)}", batch.position(index) if skippable else None)
