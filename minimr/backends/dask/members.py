"""Keeps a link to each of the scheduler's workers, as they come and go. This runs on the Dask client's event loop."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from distributed.comm import connect

from minimr.backends.dask import agent
from minimr.backends.dask.line import Broken, Line, Tasks
from minimr.backends.dask.link import Link
from minimr.backends.dask.session import PULSE
from minimr.errors import JobError, UsageError

T = TypeVar("T")

log = logging.getLogger("minimr")


class Members:
    def __init__(self, client: Any, timeout: float, on_loss: Callable[[Link], None]) -> None:
        self._client, self._timeout, self._on_loss = client, timeout, on_loss
        self.links: dict[str, Link] = {}  # the nodes that are in the job
        self.workers: dict[int, tuple[Link, int]] = {}  # by their numbers in the cluster
        self.faults: dict[str, str] = {}  # the nodes that are left out, and why
        self._open: set[Link] = set()
        self._known: set[str] = set()  # in the job, or on their way in
        self._numbers: dict[tuple[Link, int], int] = {}
        self._counter = itertools.count()
        self._tasks = Tasks(lambda error: log.warning("cannot follow the cluster: %r", error))

    async def gather(self) -> None:
        """Link to the nodes that are there, once there is one. Raises UsageError if any is unfit."""
        self._tasks.spawn(self._watch())
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout):
                while not await self._addresses():
                    await asyncio.sleep(PULSE)
        for link in await asyncio.gather(*map(self._link, await self._addresses())):
            if link in self._open:
                self.enter(link)
        if not self.links:
            raise UsageError(f"the cluster has no workers, and none came within heartbeat_timeout={self._timeout:g} s")

    def welcome(self, admit: Callable[[Link], Awaitable[None]]) -> None:
        """From now on, have each new node admitted. One that is unfit is left out, with a warning."""
        self._tasks.spawn(self._look_out(admit))

    def enter(self, link: Link) -> None:
        if link not in self._open:
            raise Broken
        self.links[link.node] = link
        self._introduce()

    async def each(self, action: Callable[[Link], Awaitable[T]], links: Iterable[Link] | None = None) -> dict[Link, T]:
        """Do something on the nodes, all at once. Those that go meanwhile have no answer."""
        answers = {}

        async def do(link: Link) -> None:
            with suppress(Broken):
                answers[link] = await action(link)

        await asyncio.gather(*map(do, list(self.links.values() if links is None else links)))
        return answers

    async def close(self) -> None:
        self._tasks.cancel()
        for link in list(self._open):
            link.line.cut()

    async def _addresses(self) -> list[str]:
        return sorted(await self._client.nthreads())

    async def _link(self, node: str) -> Link | None:
        """None if the node turns out to have gone."""
        self._known.add(node)
        joining = asyncio.ensure_future(asyncio.wait_for(self._connect(node), max(self._timeout, 30)))
        try:
            while not (await asyncio.wait([joining], timeout=PULSE))[0]:
                if node not in await self._addresses():  # Dask would go on trying
                    break
            else:
                return joining.result()
        except ImportError as error:
            raise UsageError(f"the node {node} cannot load minimr; install the same version there: {error}") from None
        except (OSError, Broken) as error:
            await asyncio.sleep(PULSE)  # for the scheduler to learn of a death
            if node in await self._addresses():
                raise UsageError(f"cannot reach the node {node} from this machine: {error!r}") from None
        finally:
            joining.cancel()
        self._known.discard(node)
        return None

    async def _connect(self, node: str) -> Link:
        _check_versions(node, (await self._client.run(agent.install, workers=[node]))[node])
        comm = await connect(node, **self._client.connection_args)
        await comm.write({"op": "minimr_session", "reply": False})
        link = Link(node, Line(comm), self._number)
        self._open.add(link)
        self._tasks.spawn(self._serve(link))
        link.workers, link.memory = await link.line.ask("capacity")
        return link

    async def _serve(self, link: Link) -> None:
        try:
            await link.line.serve(link, link.on_error)
        finally:
            link.end_step()
        self._open.discard(link)
        if link.fault:
            self._leave_out(link.node, link.fault)
        else:
            self._known.discard(link.node)
        if self.links.get(link.node) is link:
            del self.links[link.node]
            self._introduce()
            self._on_loss(link)

    async def _watch(self) -> None:
        """Silence is counted in passes, so that a client that was suspended does not give up on every node."""
        while True:
            await asyncio.sleep(PULSE)
            for link in list(self._open):
                link.silence += PULSE
                if link.silence > max(self._timeout, 8 * PULSE):
                    link.line.cut()

    async def _look_out(self, admit: Callable[[Link], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(PULSE)
            for node in set(await self._addresses()) - self._known:
                self._known.add(node)
                self._tasks.spawn(self._admit(node, admit))

    async def _admit(self, node: str, admit: Callable[[Link], Awaitable[None]]) -> None:
        link = None
        try:
            if link := await self._link(node):
                await admit(link)
        except (JobError, OSError) as error:
            if link:
                link.broke(str(error))
            else:
                self._leave_out(node, str(error))

    def _leave_out(self, node: str, why: str) -> None:
        self.faults[node] = why
        log.warning("left out the node %s: %s", node, why)

    def _introduce(self) -> None:
        for link in self.links.values():
            link.line.tell("meet", set(self.links))

    def _number(self, link: Link, worker: int) -> int:
        if (link, worker) not in self._numbers:
            self._numbers[link, worker] = number = next(self._counter)
            self.workers[number] = link, worker
        return self._numbers[link, worker]


def _check_versions(node: str, theirs: dict[str, str]) -> None:
    ours = agent.versions()
    if unlike := [
        f"{name} is {theirs.get(name)} there and {ours[name]} here" for name in ours if theirs.get(name) != ours[name]
    ]:
        raise UsageError(f"versions on the node {node} differ from this machine's: {'; '.join(unlike)}")
