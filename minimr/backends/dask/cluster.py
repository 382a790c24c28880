"""The backend. The driver's thread calls it, and it hands each call over to the Dask client's event loop."""

import asyncio
import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import xxhash
from distributed import Client
from msgspec.structs import replace

from minimr import shipping
from minimr.backends.base import Backend, Site, damaged, drain, remove_files
from minimr.backends.dask import disk
from minimr.backends.dask.holdings import Holdings
from minimr.backends.dask.link import Link
from minimr.backends.dask.members import Members
from minimr.backends.dask.session import PULSE, Terms
from minimr.backends.processes import brief
from minimr.errors import JobError, UsageError
from minimr.formats import File
from minimr.formats.base import Extent
from minimr.formats.layout import Question
from minimr.messages import Event, Joined, NodeLost, Piece, Prefetch, Run, Stop, Usage
from minimr.settings import Settings
from minimr.shipping.abroad import export
from minimr.tasks.stage import Assignment, Code, Stage

T = TypeVar("T")

_FASTEST_BEAT = 0.05  # seconds; each beat passes through two event loops
_FAREWELL = 10.0  # seconds to wait for the nodes to end a step or a job; one that is late still does it


class Cluster(Backend):
    def __init__(self, client: Client | str, timeout: float) -> None:
        self._timeout = timeout
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._serials = itertools.count(1)
        self._step: tuple[Stage, int] | None = None
        self._deserted: float | None = None  # since when there has been no node
        with ExitStack() as stack:
            self._client = client = stack.enter_context(_connected(client)) if isinstance(client, str) else client
            if client.status != "running" or client.asynchronous:
                raise UsageError("workers must be a Dask client that is running, and not an asynchronous one")
            self._loop = client.loop.asyncio_loop
            self._members = Members(client, timeout, lambda link: self._events.put(NodeLost(link.node)))
            self._holdings = Holdings(self._members)
            stack.callback(lambda: self._finish(self._members.close()))
            self._wait(self._members.gather())
            self._closing = stack.pop_all()

    @property
    def size(self) -> int:  # type: ignore[override]
        return max(sum(link.workers for link in self._links()), 1)

    def memory(self) -> int:
        """Every worker gets the same, so the node with least for each sets it."""
        return min((link.memory // 2 // link.workers for link in self._links()), default=0) * self.size

    def list_files(self, spec: str | os.PathLike[str]) -> list[File]:
        return self._wait(self._holdings.list_files(os.fspath(spec)))

    def extents(self, questions: Sequence[Question]) -> list[Extent]:
        return self._wait(self._holdings.extents(questions))

    def holding(self, file: File) -> int | None:
        return self._holdings.numbers.get(file.path)

    def usage(self, worker: Joined) -> Usage | None:
        link, number = self._members.workers[worker.worker]
        return link.usage.get(number)

    @contextmanager
    def job(self, code: Sequence[Code], settings: Settings, site: Site) -> Iterator[None]:
        briefing = brief(export(shipping.pack(list(code))), settings, self.size, _FASTEST_BEAT)
        name = xxhash.xxh3_64_hexdigest(os.fsencode(site.output.path) if site.output else os.urandom(16))
        self._terms = Terms(briefing, f"minimr-{name}", resumable=site.output is not None)
        self._site, self._marker = site, f".minimr-shared-{os.urandom(8).hex()}"
        keep = self._terms.resumable
        with ExitStack() as stack:
            stack.callback(lambda: self._finish(self._members.each(lambda link: link.line.ask("end_job", keep))))
            for marker in {Path(site.folder, self._marker), Path(site.home, self._marker)}:
                marker.touch()
                stack.callback(marker.unlink, missing_ok=True)
            self._wait(self._begin_job(settings.resume))
            yield
            keep = False

    @contextmanager
    def step(self, stage: Stage) -> Iterator[None]:
        try:
            self._wait(self._begin_step(stage))
            yield
        finally:
            self._finish(self._end_step())

    def start(self, worker: int, assignment: Assignment) -> None:
        link, number = self._members.workers[worker]
        self._soon(link.start, number, assignment)

    def stop(self, stop: Stop) -> None:
        link, number = self._members.workers[stop.worker]
        self._soon(link.line.tell, "stop", replace(stop, worker=number))

    def kill(self, worker: int) -> None:
        link, number = self._members.workers[worker]
        self._soon(link.line.tell, "kill", number)

    def prefetch(self, order: Prefetch) -> None:
        if link := self._members.links.get(order.node):
            self._soon(link.line.tell, "prefetch", order)

    def poll(self, timeout: float) -> list[Event]:
        events = drain(self._events, timeout)
        self._check_alive()
        return events

    def delete(self, files: Iterable[Run | Piece]) -> None:
        paths = defaultdict(list)
        for file in files:
            paths[file.node].append(file.path)
        remove_files(paths.pop("", ()))
        for link in self._links():
            if link.node in paths:
                self._soon(link.line.tell, "delete", paths[link.node])

    def missing(self, runs: Iterable[Run]) -> list[Run]:
        by_node = defaultdict(list)
        for run in runs:
            by_node[run.node].append(run)
        links = [link for link in self._links() if link.node in by_node]
        answers = self._wait(self._members.each(lambda link: link.call(damaged, by_node[link.node]), links))
        by_node.update({link.node: lost for link, lost in answers.items()})
        return [run for lost in by_node.values() for run in lost]

    def close(self) -> None:
        self._closing.close()

    def _links(self) -> list[Link]:
        return list(self._members.links.values())

    def _check_alive(self) -> None:
        self._check_client()
        now = time.monotonic()
        self._deserted = None if self._members.links else self._deserted or now
        if self._deserted and now - self._deserted > self._timeout:
            faults = "".join(f"\n{node}: {why}" for node, why in list(self._members.faults.items()))
            raise JobError(f"every node has gone, and none came within heartbeat_timeout={self._timeout:g} s{faults}")

    def _check_client(self) -> None:
        if self._client.status == "closed":
            raise JobError("the Dask client was closed, or has lost its scheduler")

    # From the driver's thread to the loop

    def _soon(self, function: Callable[..., object], *arguments: Any) -> None:
        self._check_client()
        self._loop.call_soon_threadsafe(function, *arguments)

    def _wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            while not wait([future], PULSE).done:
                self._check_client()
            return future.result()
        finally:
            future.cancel()

    def _finish(self, coroutine: Coroutine[Any, Any, object]) -> None:
        """Wind something up, without hiding the error that may have led here."""
        if self._client.status == "closed":
            coroutine.close()
            return
        with suppress(TimeoutError, JobError):
            self._wait(asyncio.wait_for(coroutine, _FAREWELL))

    # On the loop

    async def _begin_job(self, resume: bool) -> None:
        self._holdings.settle()
        output = self._site.output
        for link, sees_output in (await self._members.each(self._probe)).items():
            if output and not output.remote and not sees_output:
                raise UsageError(
                    f"the output {output.path} is not shared: the node {link.node} cannot write to the same folder. "
                    "Choose a folder that every machine mounts at this path, or a URL."
                )
        await self._members.each(lambda link: self._brief(link, resume))
        self._members.welcome(self._admit)

    async def _probe(self, link: Link) -> bool:
        """Note whether a node shares the work folder, and say whether it shares the output's."""
        link.shared, sees_output = await link.call(disk.can_work_in, [self._site.folder, self._site.home], self._marker)
        return bool(sees_output)

    async def _brief(self, link: Link, resume: bool) -> None:
        link.passing = await link.line.ask("begin_job", self._terms, resume)

    async def _admit(self, link: Link) -> None:
        """Whatever a latecomer has of an earlier run has been given up by now."""
        await self._probe(link)
        await self._holdings.survey(link)
        await self._brief(link, resume=False)
        self._members.enter(link)
        if self._step:
            link.begin_step(*self._step, self._events.put)

    async def _begin_step(self, stage: Stage) -> None:
        self._step = stage, next(self._serials)
        for link in self._links():
            link.begin_step(*self._step, self._events.put)

    async def _end_step(self) -> None:
        self._step, self._events = None, SimpleQueue()
        for link in self._links():
            link.end_step()
        await self._members.each(lambda link: link.line.ask("end_step"))


def _connected(address: str) -> Any:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"cannot connect to a Dask scheduler at {address}: {error}") from None
