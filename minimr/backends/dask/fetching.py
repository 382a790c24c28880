"""How an attempt on a node reads runs: its node's own directly, and the others through the node, ahead of need."""

import functools
import itertools
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any

from minimr.backends.process import CHUNK, Fetched, Wanted
from minimr.formats import Segment
from minimr.formats.listing import is_url
from minimr.messages import Reads
from minimr.shuffle.runs import Extent, RunLost, fetch_local
from minimr.tasks.stage import Stage

_MOST_AHEAD = 32 << 20  # about one window of a scan
_NETWORK = ("nfs", "cifs", "smb", "afp", "afs", "lustre", "gpfs", "beegfs", "ceph", "gluster", "9p", "fuse.")
_tickets = itertools.count()  # for the whole process, so that no attempt gets what an earlier one asked for


class Fetcher:
    """The `Fetch` of one attempt."""

    def __init__(self, worker: int, stage: Stage, send: Callable[[Wanted], None]) -> None:
        self._worker, self._stage, self._send = worker, stage, send
        self._ahead = min(stage.shape.buffer // 4, _MOST_AHEAD) // CHUNK
        self._answers: dict[int, SimpleQueue[Fetched]] = {}
        self._bytes: Counter[str] = Counter()

    def __call__(self, extents: Iterable[Extent]) -> Iterator[Any]:
        asked: deque[Iterator[Any]] = deque()
        for chunk in _chunks(extents):
            asked.append(self._ask(chunk))
            if len(asked) > self._ahead:
                yield from asked.popleft()
        while asked:
            yield from asked.popleft()

    def take(self, fetched: Fetched) -> None:
        """From the listening thread."""
        if answer := self._answers.get(fetched.ticket):
            answer.put(fetched)

    def reads(self, segments: Sequence[Segment], done: int) -> Reads:
        """Where the bytes came from, given that a map got through `done` of them."""
        total = sum(segment.size for segment in segments)
        local = sum(segment.size for segment in segments if self._on_own_disk(segment.file.path))
        return Reads(done if total else 0, done * local // max(total, 1), **self._bytes)

    def _on_own_disk(self, path: str) -> bool:
        copied = path.startswith(self._stage.spill_folder)  # from the client
        return not (copied or is_url(path) or _on_network(os.path.dirname(path)))

    def _ask(self, chunk: list[Extent]) -> Iterator[Any]:
        ticket = next(_tickets)
        if far := [(run.node, (run.path, at, size)) for run, at, size, _ in chunk if run.node != self._stage.node]:
            self._answers[ticket] = SimpleQueue()
            self._send(Wanted(self._worker, ticket, far))
        return self._collect(chunk, ticket)

    def _collect(self, chunk: list[Extent], ticket: int) -> Iterator[Any]:
        far: deque[bytes | str] = deque()
        if ticket in self._answers:
            _, contents, prefetched = self._answers[ticket].get()
            del self._answers[ticket]
            far.extend(contents)
            self._bytes["prefetched"] += prefetched
        for extent in chunk:
            self._bytes["spills"] += extent.size
            if extent.run.node == self._stage.node:
                self._bytes["local_spills"] += extent.size
                yield from fetch_local([extent])
            elif isinstance(data := far.popleft(), str):
                raise RunLost(extent.run.path, f"cannot be fetched from {extent.run.node}: {data}")
            else:
                yield data


def _chunks(extents: Iterable[Extent]) -> Iterator[list[Extent]]:
    chunk: list[Extent] = []
    size = 0
    for extent in extents:
        if chunk and size + extent.size > CHUNK:
            yield chunk
            chunk, size = [], 0
        chunk.append(extent)
        size += extent.size
    if chunk:
        yield chunk


@functools.lru_cache(maxsize=1024)
def _on_network(folder: str) -> bool:
    real = os.path.join(os.path.realpath(folder), "")
    return next((kind for point, kind in _mounts() if real.startswith(point)), "").startswith(_NETWORK)


@functools.cache
def _mounts() -> list[tuple[str, str]]:
    """Each mount point with its kind of file system, the deepest first."""
    import psutil

    mounts = {os.path.join(each.mountpoint, ""): each.fstype for each in psutil.disk_partitions(all=True)}
    return sorted(mounts.items(), reverse=True)
