"""One node, as the client sees it. This runs on the Dask client's event loop."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from minimr.backends.base import file_size
from minimr.backends.dask import disk
from minimr.backends.dask.line import Line, Tasks
from minimr.backends.process import CHUNK
from minimr.formats import File
from minimr.messages import Done, Event, Failed, Heartbeat, Joined, Piece, Progress, Usage
from minimr.tasks.stage import Assignment, Stage


class Link:
    """Workers have one number in their node, and another in the whole cluster."""

    def __init__(self, node: str, line: Line, number: Callable[["Link", int], int]) -> None:
        """`number` gives a worker of this node its number in the cluster."""
        self.node, self.line, self._number = node, line, number
        self.workers = self.memory = 0
        self.silence = 0.0  # seconds
        self.fault = ""  # why it was given up, if it would be no use to try again
        self.usage: dict[int, Usage | None] = {}
        self.shared = False  # whether it sees the client's work folder
        self.passing = ""  # its folder for files that last only for a step
        self.stamps: dict[str, str] = {}  # of the listed inputs that it has, by path
        self.holds: frozenset[int] = frozenset()
        self._serial = 0  # of the step; 0 between steps
        self._tasks = Tasks(self.on_error)
        self._copies: dict[str, asyncio.Future[str]] = {}  # by the client's path
        self._waiting: set[int] = set()  # workers whose input or piece is on its way

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run one of our functions on the node."""
        return await self.line.ask("call", function, *arguments)

    def begin_step(self, stage: Stage, serial: int, deliver: Callable[[Event], None]) -> None:
        self._serial, self._folder, self._deliver = serial, stage.piece_folder, deliver
        self.line.tell("begin_step", stage, self.node, self.shared, serial)

    def end_step(self) -> None:
        self._serial = 0
        self._tasks.cancel()
        for copy in self._copies.values():
            copy.cancel()
        self._copies = {}

    def start(self, worker: int, assignment: Assignment) -> None:
        self._tasks.spawn(self._start(worker, assignment))

    # What the node calls

    def hear(self, serial: int, events: list[Any]) -> None:
        self.silence = 0.0
        for event in events if serial == self._serial else ():
            worker = event.worker
            event = replace(event, worker=self._number(self, worker))
            if isinstance(event, Joined):
                self._deliver(replace(event, node=self.node, holds=self.holds))
            elif isinstance(event, Done) and event.outcome.piece and not self.shared:
                self._tasks.spawn(self._collect(event, event.outcome.piece))
            else:
                self._deliver(event)

    def pulse(self, usage: dict[int, Usage | None]) -> None:
        self.silence, self.usage = 0.0, usage
        for worker in self._waiting:
            self._deliver(Heartbeat(worker))

    def broke(self, why: str) -> None:
        self.fault = why
        self.line.cut()

    def on_error(self, error: Exception) -> None:
        self.broke(repr(error))

    # Files that travel

    async def _start(self, worker: int, assignment: Assignment) -> None:
        with self._vouching(self._number(self, worker)):
            segments = [replace(each, file=await self._reach(each.file)) for each in assignment.segments]
        self.line.tell("start", worker, assignment._replace(segments=segments))

    async def _reach(self, file: File) -> File:
        """The file as the node can read it. One that was not listed is the client's own, such as standard input."""
        if (stamp := self.stamps.get(file.path)) is not None:
            return file if stamp == file.stamp else replace(file, stamp=stamp)
        if file.path not in self._copies:
            self._copies[file.path] = asyncio.ensure_future(self._send(file))
        return replace(file, path=await self._copies[file.path], name=file.label)

    async def _send(self, file: File) -> str:
        if self.shared and await self.call(file_size, file.path) == file.size:
            return file.path
        copy = os.path.join(self.passing, os.urandom(8).hex())
        for offset in range(0, max(file.size, 1), CHUNK):
            [data] = await asyncio.to_thread(disk.read_spans, [(file.path, offset, CHUNK)])
            if isinstance(data, str):  # the map will say that its input is missing
                break
            await self.call(disk.write, copy, offset, data)
        return copy

    async def _collect(self, done: Done, piece: Piece) -> None:
        """Bring a piece to the client before the master hears of it. Its digest is checked when it is used."""
        path = os.path.join(self._folder, os.path.basename(piece.path))
        try:
            with self._vouching(done.worker):
                for offset in range(0, max(piece.size, 1), CHUNK):
                    data = await self.call(disk.read, piece.path, offset, CHUNK)
                    await asyncio.to_thread(disk.write, path, offset, data)
                    self._deliver(Heartbeat(done.worker, Progress(done.attempt, 1.0, offset)))
        except OSError as error:
            self._deliver(Failed(done.worker, done.attempt, "raised", f"cannot collect from {self.node}: {error}"))
        else:
            self._deliver(replace(done, outcome=replace(done.outcome, piece=replace(piece, path=path))))
        self.line.tell("delete", [piece.path])

    @contextmanager
    def _vouching(self, worker: int) -> Iterator[None]:
        self._waiting.add(worker)
        try:
            yield
        finally:
            self._waiting.discard(worker)
