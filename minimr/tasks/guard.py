"""The slow, careful way to call a function: for skipping bad records and for finding the one at fault."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from minimr.columns import ATOMS, PICKLED, Column, to_list
from minimr.messages import Skipped, Task, Trace
from minimr.pickling import freeze
from minimr.shuffle.codec import BadKey, encode
from minimr.shuffle.groups import Spool
from minimr.tasks.batch import Batch
from minimr.tasks.collector import pairs_in, snapshot, split
from minimr.tasks.faults import BadPair, Fault, Place, explain, is_unavoidable
from minimr.tasks.meter import Meter
from minimr.userland import Counters, came_from_loading

T = TypeVar("T")

# A record's pairs are held back, in case it fails, up to this many. If it fails later still,
# so does the attempt, and the master has the next one skip the record.
_HELD_PAIRS = 50_000


class Guard:
    def __init__(
        self, task: Task, allowed: int, meter: Meter, counters: Counters, order_by: Callable[[Any], Any] | None
    ) -> None:
        self._task, self._allowed, self._meter, self._counters, self._order_by = (
            task,
            allowed,
            meter,
            counters,
            order_by,
        )
        self._watched = [*task.blamed, *([] if task.watch is None else [task.watch])]
        self.skipped: list[Skipped] = []

    @property
    def strict(self) -> bool:
        return self._task.strict

    def wanted(self, batch: Batch) -> bool:
        return bool(self._allowed) or self._task.strict or self._watches(batch)

    def skip(self, place: Place, error: str, verb: str) -> None:
        """Leave a record out, if that is allowed."""
        if len(self.skipped) >= self._allowed:
            limit = f"\nThat is more bad records than max_bad_records={self._allowed} allows." if self._allowed else ""
            raise Fault("fatal", f"{verb} {place}:{chr(10) if chr(10) in error else ' '}{error}{limit}")
        key = None if place.key is None else freeze(place.key)
        self.skipped.append(Skipped(error, str(place), place.path, place.line, key))

    def each(self, batch: Batch, records: Iterator[Any]) -> Iterator[Iterable[Any]]:
        """The pairs of each record in turn."""
        watched = self._watches(batch)
        for index, (key, record) in enumerate(zip(batch.keys, records)):  # noqa: B905
            call = partial(self._pairs, batch.function, key)
            if self._allowed and type(record) not in ATOMS and not isinstance(record, Spool):
                spare = freeze(record)  # the first try may change it
                yield self._one(batch, index, watched, call(record), lambda: call(pickle.loads(spare)))  # noqa: B023
            else:
                yield self._one(batch, index, watched, call(record), partial(call, record))

    def halves(self, batch: Batch, call: Callable[[int, int], Iterator[T]]) -> Iterator[T]:
        """What a batched map yields for the records from one index to another, halving any stretch that fails."""
        watched = self._watches(batch)
        stretches = [(index, index + 1) for index in reversed(range(len(batch)))] if watched else [(0, len(batch))]
        while stretches:
            lo, hi = stretches.pop()
            if hi - lo == 1:
                yield from self._one(batch, lo, watched, call(lo, hi), partial(call, lo, hi))
            elif isinstance(result := self._try(call(lo, hi), None), str):
                stretches += [((lo + hi) // 2, hi), (lo, (lo + hi) // 2)]
            else:
                yield from result

    def checked_columns(self, keys: Column, values: Column) -> tuple[Column, Column]:
        if self._task.strict and (keys.type == PICKLED or self._order_by):
            for key, value in zip(to_list(keys), to_list(values), strict=True):
                self._check(key, value)
        return keys, values

    def _watches(self, batch: Batch) -> bool:
        return any(batch.start <= position < batch.end for position in self._watched)

    def _pairs(self, function: Any, key: Any, record: Any) -> Iterator[tuple[Any, Any]]:
        for pair in pairs_in(function(key, record)):
            key, value = split(pair)
            if self._task.strict:
                self._check(key, value)
            yield key, snapshot(value)

    def _check(self, key: Any, value: Any) -> None:
        encode(key)
        if self._order_by:
            try:
                encode(self._order_by(value))
            except BadKey as error:
                raise BadPair(f"order_by must return what could be a key, and {error}") from None

    def _one(
        self, batch: Batch, index: int, watched: bool, first: Iterator[T], again: Callable[[], Iterator[T]]
    ) -> Iterable[T]:
        """One record's output. It gets a second try, since an error may be passing."""
        error = self._task.blamed.get(batch.position(index)) if watched else None
        if error is None:
            if watched:
                self._meter.leave_trace(Trace(batch.position(index), True, batch.near(index)))
            result = self._try(first, _HELD_PAIRS)
            if isinstance(result, str):
                error, result = result, self._try(again(), _HELD_PAIRS)
            if watched and isinstance(result, list | str):  # a crash from here on is not this record's
                self._meter.leave_trace(None)
            if not isinstance(result, str):
                return result
        self.skip(batch.place(index), error or "", f"{batch.role} failed on")
        return ()

    def _try(self, output: Iterator[T], held: int | None) -> Iterable[T] | str:
        """The output; or, with the counters put back, the error that may be skipped."""
        counters = dict(self._counters)
        try:
            head = list(islice(output, held))
        except (Exception, SystemExit) as error:
            if (
                not self._allowed
                or isinstance(error, BadPair | BadKey)
                or is_unavoidable(error)
                or came_from_loading(error)
            ):
                raise
            self._counters.clear()
            self._counters.update(counters)
            return explain(error)
        return chain(head, output) if len(head) == held else head
