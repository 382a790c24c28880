"""One job on one node. The client calls the public methods, over the line."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from minimr.backends.base import remove_files, usage_of
from minimr.backends.dask.disk import discard
from minimr.backends.dask.exchange import Exchange
from minimr.backends.dask.line import Line, Tasks
from minimr.backends.dask.pools import Pools
from minimr.backends.process import Briefing, Wanted
from minimr.errors import JobError, UsageError
from minimr.limits import available_memory
from minimr.messages import Died, Joined, Prefetch, Stop
from minimr.shipping.abroad import Export, receive
from minimr.tasks.stage import Assignment, Stage

PULSE = 0.25  # seconds between a node's signs of life
_HANDOVER = 5.0  # seconds for the session of a client that has just died to end


class Terms(NamedTuple):
    """What a node must know of a job."""

    briefing: Briefing  # whose parcel is an `Export`
    scratch: str  # the name of its folder, which is the same for every run to one output
    resumable: bool


class Session:
    def __init__(self, line: Line, worker: Any, pools: Pools, locks: Mapping[str, asyncio.Lock]) -> None:
        self._line, self._worker, self._pools, self._locks = line, worker, pools, locks
        self._exchange = Exchange(worker.rpc)
        self._job, self._step = ExitStack(), ExitStack()
        self._tasks, self._step_tasks = Tasks(self._broke), Tasks(self._broke)
        self._stirred = asyncio.Event()
        self._joined: dict[int, Joined] = {}
        self._keep = False

    async def serve(self) -> None:
        self._pool = self._pools.take()  # now, so that the processes start while the client lists its inputs
        self._job.callback(self._pools.give_back, self._pool)
        self._tasks.spawn(self._pulse())
        try:
            await self._line.serve(self, self._broke)
        finally:
            self._tasks.cancel()
            self.end_job(self._keep)

    def capacity(self) -> tuple[int, int]:
        """How many workers the node has, and how much memory for them."""
        return self._pools.size, min(available_memory(), self._worker.memory_manager.memory_limit or 1 << 62)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.to_thread(function, *arguments)

    def meet(self, nodes: set[str]) -> None:
        self._exchange.meet(nodes)

    async def begin_job(self, terms: Terms, resume: bool) -> str:
        """Return the folder for files that last only for a step."""
        lock = self._locks[terms.scratch]
        try:
            await asyncio.wait_for(lock.acquire(), _HANDOVER)
        except TimeoutError:
            raise UsageError("Another run on this cluster is writing the same output.") from None
        self._job.callback(lock.release)
        self._folder, self._keep = os.path.join(self._worker.local_directory, terms.scratch), terms.resumable
        self._passing, modules = (os.path.join(self._folder, name) for name in ("passing", "modules"))
        self._job.callback(self._clean, modules)
        if not resume:
            await asyncio.to_thread(discard, self._folder)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        export: Export = terms.briefing.parcel
        briefing = terms.briefing._replace(parcel=await asyncio.to_thread(receive, export, modules))
        self._job.enter_context(self._pool.briefed(briefing))
        return self._passing

    def end_job(self, keep: bool) -> None:
        """With `keep`, the spills stay for a run that resumes."""
        self._keep = keep
        self.end_step()
        self._job.close()

    def begin_step(self, stage: Stage, node: str, shared: bool, serial: int) -> None:
        """Pieces go straight to the client's folder if that is `shared`."""
        os.makedirs(self._passing, exist_ok=True)
        self._step.callback(discard, self._passing)
        piece_folder = stage.piece_folder if shared else self._passing
        stage = stage._replace(spill_folder=self._folder, piece_folder=piece_folder, node=node)
        self._step.enter_context(self._pool.step(stage))
        loop = asyncio.get_running_loop()
        self._pool.on_news = lambda: loop.is_closed() or loop.call_soon_threadsafe(self._stirred.set)
        self._step_tasks.spawn(self._relay(serial))

    def end_step(self) -> None:
        self._step_tasks.cancel()
        self._exchange.forget()
        self._joined.clear()
        self._step.close()

    def start(self, worker: int, assignment: Assignment) -> None:
        self._pool.start(worker, assignment)

    def stop(self, stop: Stop) -> None:
        self._pool.stop(stop)

    def kill(self, worker: int) -> None:
        self._pool.kill(worker)

    def prefetch(self, order: Prefetch) -> None:
        self._step_tasks.spawn(self._exchange.prefetch(order.runs, order.ranges, self._passing))

    def delete(self, paths: list[str]) -> None:
        self._tasks.spawn(asyncio.to_thread(remove_files, paths))

    async def _relay(self, serial: int) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._stirred.clear()
            news: list[Any] = self._pool.poll(0)
            for each in news:
                if isinstance(each, Wanted):
                    self._step_tasks.spawn(self._fetch(each))
                elif isinstance(each, Joined):
                    self._joined[each.worker] = each
                    self._tell_usage()
                elif isinstance(each, Died):
                    self._joined.pop(each.worker, None)
            if events := [each for each in news if not isinstance(each, Wanted)]:
                self._line.tell("hear", serial, events)
            timer = loop.call_later(PULSE, self._stirred.set)  # silent workers must be probed
            await self._stirred.wait()
            timer.cancel()

    async def _fetch(self, wanted: Wanted) -> None:
        self._pool.send(wanted.worker, await self._exchange.fetch(wanted))

    async def _pulse(self) -> None:
        while True:
            await asyncio.sleep(PULSE)
            self._tell_usage()

    def _tell_usage(self) -> None:
        self._line.tell("pulse", {worker: usage_of(joined.pid) for worker, joined in self._joined.items()})

    def _clean(self, modules: str) -> None:
        discard(modules if self._keep else self._folder)
        with suppress(OSError):
            os.rmdir(self._folder)  # if there is nothing to keep

    def _broke(self, error: Exception) -> None:
        self._line.tell("broke", str(error) if isinstance(error, JobError) else repr(error))
