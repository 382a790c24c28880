"""Method calls in both directions over one Dask connection."""

import asyncio
import inspect
import itertools
import pickle
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any


class Broken(Exception):
    """The other end has gone."""


class Tasks:
    """Coroutines in the background, whose errors go to one place."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(coroutine)
        self._running.add(task)
        task.add_done_callback(self._ended)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception) and type(error) is not Broken:
            self._on_error(error)


class Line:
    """Calls begin in the order in which they were made. All of this runs on Dask's event loop."""

    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._tickets = itertools.count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._broken = False

    def tell(self, method: str, *arguments: Any) -> None:
        """Call a plain method at the other end, and do not wait."""
        self._send(method, None, arguments)

    async def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method or a coroutine at the other end, and return or raise what it does."""
        if self._broken:
            raise Broken
        ticket = next(self._tickets)
        self._asked[ticket] = asyncio.get_running_loop().create_future()
        self._send(method, ticket, arguments)
        try:
            return await self._asked[ticket]
        finally:
            del self._asked[ticket]

    async def serve(self, target: object, on_error: Callable[[Exception], None]) -> None:
        """Make the other end's calls on `target`, until the line breaks."""
        tasks = Tasks(on_error)
        tasks.spawn(self._write_all())
        try:
            while (data := await self._read()) is not None:
                try:
                    self._take(target, tasks, *pickle.loads(data))
                except Exception as error:
                    on_error(error)
        finally:
            tasks.cancel()
            self.cut()

    def cut(self) -> None:
        self._broken = True
        self._comm.abort()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(Broken())

    def _take(self, target: object, tasks: Tasks, method: str | None, ticket: int | None, content: Any) -> None:
        if method and ticket is None:
            getattr(target, method)(*content)
        elif method:
            tasks.spawn(self._answer(ticket, getattr(target, method), content))
        elif ticket in self._asked and not (answer := self._asked[ticket]).done():
            (answer.set_exception if isinstance(content, Exception) else answer.set_result)(content)

    async def _answer(self, ticket: int | None, method: Callable[..., Any], arguments: Any) -> None:
        try:
            result = method(*arguments)
            self._send(None, ticket, await result if inspect.isawaitable(result) else result)
        except Exception as error:
            self._send(None, ticket, error)

    def _send(self, *message: Any) -> None:
        if not self._broken:
            self._outbox.put_nowait(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    async def _read(self) -> Any:
        with suppress(OSError):
            return await self._comm.read()
        return None

    async def _write_all(self) -> None:
        with suppress(OSError):
            while True:
                await self._comm.write(await self._outbox.get())
        self.cut()
