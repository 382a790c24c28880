"""A worker process. Its main thread runs attempts; a second one listens to the master and sends heartbeats."""

import faulthandler
import gc
import os
import pickle
import sys
import threading
import time
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from msgspec.structs import replace

from minimr import shipping
from minimr.backends import traces
from minimr.backends.dask.fetching import Fetcher
from minimr.backends.process import Briefing, Fetched, Rest
from minimr.formats import close_streams
from minimr.messages import Done, Failed, Heartbeat, Joined, Stop
from minimr.shuffle.runs import fetch_local
from minimr.status.cursor import erasing, has_cursor
from minimr.status.sampler import Sampler
from minimr.tasks.attempt import Attempt
from minimr.tasks.faults import USER_ERRORS, explain
from minimr.tasks.meter import Meter
from minimr.tasks.stage import Assignment, Code, Stage
from minimr.userland import Scope


class Worker:
    def __init__(self, number: int, channel: Connection, trace_file: int) -> None:
        self._number, self._channel = number, channel
        self._leave_trace = partial(traces.leave, trace_file)
        self._sending = threading.Lock()
        self._orders: SimpleQueue[Briefing | Stage | Assignment | Rest] = SimpleQueue()
        self._busy = False
        self._interval = 1.0
        self._profile = False
        self._meter: Meter | None = None
        self._sampler: Sampler | None = None
        self._fetcher: Fetcher | None = None
        self._next_beat = 0.0
        self._parcel: shipping.Parcel | None = None
        self._code: list[Code] | None = None
        self._scope = Scope()

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        self._send(Joined(self._number, pid=os.getpid()))
        while True:
            match order := self._orders.get():
                case Briefing():
                    self._parcel, self._code, self._scope = order.parcel, None, Scope()
                    self._profile = order.profile
                case Stage():
                    self._stage = order
                case Assignment():
                    report = self._run(order)
                    self._leave_trace(None)
                    self._meter, self._sampler, self._busy = None, None, False
                    self._send(report)
                case Rest():
                    close_streams()
                    if order.job_over:
                        self._parcel, self._code, self._scope = None, None, Scope()

    def _run(self, assignment: Assignment) -> Done | Failed:
        attempt = assignment.task.attempt
        if self._code is None:
            assert self._parcel
            try:
                self._code = shipping.unpack(self._parcel)
            except USER_ERRORS as error:
                return Failed(self._number, attempt, "fatal", f"a worker cannot load the job:\n{explain(error)}")
        self._meter = meter = Meter(attempt, self._leave_trace)
        self._beat()  # before the user's code can hold the interpreter
        stage = self._stage
        self._fetcher = fetcher = Fetcher(self._number, stage, self._send) if stage.node else None
        work = Attempt(
            self._number, assignment, stage, self._code[stage.number], self._scope, meter, fetcher or fetch_local
        )
        self._sampler = Sampler(work, self._profile)
        report = self._sampler.run()
        if fetcher and isinstance(report, Done):
            reads = fetcher.reads(assignment.segments, report.outcome.bytes)
            return replace(report, outcome=replace(report.outcome, reads=reads))
        return report

    def _listen(self) -> None:
        try:
            while True:
                if self._channel.poll(max(self._next_beat - time.monotonic(), 0) if self._busy else None):
                    self._take(pickle.loads(self._channel.recv_bytes()))
                if self._busy and time.monotonic() >= self._next_beat:
                    if sampler := self._sampler:
                        sampler.peek()
                    self._beat()
        finally:
            os._exit(0)  # the master has gone

    def _take(self, order: Any) -> None:
        if isinstance(order, Stop):
            if (meter := self._meter) and meter.attempt == order.attempt:
                meter.stop(order.pieces)
                meter.look()
            return
        if isinstance(order, Fetched):
            if self._fetcher:
                self._fetcher.take(order)
            return
        if isinstance(order, Briefing):
            self._interval = order.heartbeat
        elif isinstance(order, Assignment):
            self._busy, self._next_beat = True, time.monotonic() + self._interval
        self._orders.put(order)

    def _beat(self) -> None:
        meter, self._next_beat = self._meter, time.monotonic() + self._interval
        self._send(Heartbeat(self._number, meter.look() if meter else None))

    def _send(self, message: Any) -> None:
        data = pickle.dumps(message)
        with self._sending:
            try:
                self._channel.send_bytes(data)
            except OSError:
                os._exit(0)


def main(number: int, channel_file: int, trace_file: int) -> None:
    os.set_inheritable(channel_file, False)
    channel = Connection(channel_file)
    os.register_at_fork(after_in_child=channel.close)  # or a user's child could keep our death from being seen
    sys.stdout = sys.stderr = erasing(sys.stderr) if has_cursor(sys.stderr) else sys.stderr
    faulthandler.enable(trace_file, all_threads=False)
    sys.setswitchinterval(0.0002)  # or the listener would only ever see the stack where the GIL is let go
    gc.freeze()  # full collections then pass over the imported modules
    gc.set_threshold(5000)
    gc.enable()
    Worker(number, channel, trace_file).serve()
