"""Runs one attempt, and turns whatever comes of it into a message."""

import os
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from minimr.errors import JobError, Terminated
from minimr.formats import DamagedInput
from minimr.messages import Done, Failed, Mark, Outcome
from minimr.shuffle.codec import BadKey
from minimr.shuffle.combine import Combine, KeyedError, is_builtin
from minimr.shuffle.groups import Spool
from minimr.shuffle.runs import Fetch, RunLost, Store, fetch_local
from minimr.shuffle.scan import Scan, merge
from minimr.shuffle.spiller import Spiller
from minimr.tasks.caller import Caller
from minimr.tasks.faults import USER_ERRORS, Fault, Place, explain, is_disk_full
from minimr.tasks.guard import Guard
from minimr.tasks.mapping import Reader
from minimr.tasks.meter import Meter
from minimr.tasks.reducing import Reducer
from minimr.tasks.sinks import piece_sink
from minimr.tasks.stage import Assignment, Code, Stage
from minimr.userland import Counters, Scope, entered, identity


@dataclass
class Attempt:
    worker: int
    assignment: Assignment
    stage: Stage
    code: Code
    scope: Scope
    meter: Meter
    fetch: Fetch = fetch_local
    error: BaseException | None = None  # what it failed with, for a debugger in the same process
    _began: float = field(default_factory=time.monotonic)

    def run(self) -> Done | Failed:
        task = self.assignment.task
        self.scope.counters = Counters()
        try:
            with entered(self.scope):
                outcome, rest = {"map": self._map, "merge": self._merge, "reduce": self._reduce}[task.phase]()
        except USER_ERRORS as error:
            self.error = error.__cause__ or error
            if isinstance(self.error, Terminated):
                raise self.error from None
            return self._failed(error)
        counters = {str.__str__(name): total for name, total in self.scope.counters.items()}
        outcome = replace(outcome, counters=counters, seconds=time.monotonic() - self._began)
        return Done(self.worker, task.attempt, outcome, rest)

    def _map(self) -> tuple[Outcome, tuple[Mark, ...]]:
        code, guard = self.code, self._guard(self.code.order_by)
        with ExitStack() as stack:
            if code.shuffled:
                order_by = code.order_by and self._deferred(code.order_by)
                spiller = Spiller(self.stage.shape, self._store(), self._combine(), order_by, code.partition)
                sink = spiller.add
            else:
                sink, finish = stack.enter_context(self._piece())
            reader = Reader(self.assignment.segments, code.maps, guard, sink)
            caller = Caller(reader.sink, self.meter, guard)
            rest = caller.run(reader.batches(caller.flush), lambda batch, taken, seconds: None)
            size = round(caller.done) if rest else reader.total
            outcome = Outcome(records=caller.records, bytes=size, skipped=tuple(guard.skipped))
            if not code.shuffled:
                return replace(outcome, piece=finish()), rest
        spiller.finish()
        return replace(
            outcome, runs=tuple(spiller.runs), samples=spiller.samples, key_kinds=tuple(reader.key_kinds)
        ), rest

    def _merge(self) -> tuple[Outcome, tuple[Mark, ...]]:
        progress = partial(setattr, self.meter, "fraction")
        run = merge(self.assignment.task.runs, self.stage.shape, self._store(), self.fetch, progress)
        return Outcome(records=run.records, bytes=run.weight, runs=(run,)), ()

    def _reduce(self) -> tuple[Outcome, tuple[Mark, ...]]:
        task, shape, guard = self.assignment.task, self.stage.shape, self._guard(None)
        scan = Scan(task.runs, task.lo, task.hi, shape, self.fetch)
        function = None if self.code.reduce is identity else self.code.reduce
        spool = partial(Spool, self.stage.spill_folder, self.meter.beat)
        reducer = Reducer(scan, function, self._combine(), shape, spool, self.meter)
        with self._piece() as (sink, finish):
            caller = Caller(sink, self.meter, guard)
            rest = caller.run(reducer.batches(self._began), reducer.note)
            outcome = Outcome(records=reducer.records, bytes=round(caller.done), piece=finish())
        return replace(outcome, skipped=tuple(guard.skipped), costly=tuple(reducer.costly)), rest

    def _guard(self, order_by: Any) -> Guard:
        return Guard(self.assignment.task, self.stage.max_bad_records, self.meter, self.scope.counters, order_by)

    def _path(self, folder: str, suffix: str) -> str:
        task = self.assignment.task
        return os.path.join(folder, f"{task.phase}-{task.attempt:05}-{os.urandom(4).hex()}.{suffix}")

    def _store(self) -> Store:
        return Store(partial(self._path, self.stage.spill_folder, "spill"), self.stage.node, self.stage.compression)

    def _piece(self) -> Any:
        return piece_sink(self._path(self.stage.piece_folder, "piece"), self.stage.encoding)

    def _combine(self) -> Combine | None:
        combine, meter = self.code.combine, self.meter
        if combine is None or is_builtin(combine):
            return combine

        def metered(values: Sequence[Any]) -> Any:
            meter.pulse += 1
            return combine(values)

        return metered

    def _deferred(self, order_by: Any) -> Any:
        """`order_by` runs on a chunk of values at a time, when their records have gone by."""

        def call(value: Any) -> Any:
            try:
                return order_by(value)
            except USER_ERRORS as error:
                raise Fault("unplaced", f"order_by failed:\n{explain(error)}") from error

        return call

    def _failed(self, error: BaseException) -> Failed:
        failed = partial(Failed, self.worker, self.assignment.task.attempt)
        match error:
            case Fault():
                return failed(error.cause, error.error, error.position)
            case BadKey():
                return failed("unplaced", str(error))
            case KeyedError():
                trace = explain(error.__cause__ or error)
                return failed("raised", f"{error.function} failed on {Place(key=error.key)}:\n{trace}")
            case RunLost():
                return failed("lost", str(error), path=error.path)
            case DamagedInput():
                return failed("stale", str(error), path=error.path)
            case JobError():
                return failed("fatal", str(error))
            case OSError() if is_disk_full(error):
                return failed("fatal", f"cannot write to {error.filename or self.stage.spill_folder}: {error.strerror}")
            case OSError() | MemoryError():
                return failed("raised", f"a {self.assignment.task.phase} task failed: {explain(error)}")
        return failed("raised", "".join(traceback.format_exception(error)))
