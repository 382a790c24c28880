"""Gets parts of other nodes' runs for one job: when a worker asks, or beforehand into copies on this node's disk."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from minimr.backends.dask import disk
from minimr.backends.dask.disk import Span
from minimr.backends.process import CHUNK, Fetched, Wanted
from minimr.messages import Run


class Copy(NamedTuple):
    """A file that has the bytes `[start, stop)` of a run."""

    path: str
    start: int
    stop: int


class Exchange:
    def __init__(self, rpc: Any) -> None:
        """`rpc` is the Dask worker's pool of connections."""
        self._rpc = rpc
        self._gone: dict[str, asyncio.Future[None]] = {}  # for each live node
        self._copies: defaultdict[str, list[Copy]] = defaultdict(list)  # by the run's path
        self._copying = asyncio.Lock()

    def meet(self, nodes: Collection[str]) -> None:
        """These are the live nodes. Dask itself would go on trying to reach a dead one for half a minute."""
        for node in self._gone.keys() - nodes:
            self._gone.pop(node).set_result(None)
        for node in nodes - self._gone.keys():
            self._gone[node] = asyncio.get_running_loop().create_future()

    async def fetch(self, wanted: Wanted) -> Fetched:
        routes = [self._route(node, span) for node, span in wanted.spans]
        by_node = defaultdict(list)
        for node, span in routes:
            by_node[node].append(span)
        answers = await asyncio.gather(*map(self._read, by_node, by_node.values()))
        contents = dict(zip(by_node, map(iter, answers), strict=True))
        prefetched = sum(size for node, (_, _, size) in routes if node is None)
        return Fetched(wanted.ticket, [next(contents[node]) for node, _ in routes], prefetched)

    async def prefetch(self, runs: Iterable[Run], ranges: Sequence[tuple[bytes, bytes]], folder: str) -> None:
        """Whatever goes wrong here is left for the reducer to find, when it fetches the same itself."""
        async with self._copying:
            for run in runs:
                with suppress(OSError):
                    index = await self._read_one(run, run.index_at, run.size - run.index_at)
                    for start, stop in await asyncio.to_thread(_bounds, run, index, ranges):
                        await self._copy(run, Copy(os.path.join(folder, os.urandom(8).hex()), start, stop))

    def forget(self) -> None:
        self._copies.clear()

    def _route(self, node: str, span: Span) -> tuple[str | None, Span]:
        """Where to read a span; no node means a copy here."""
        path, offset, size = span
        for copy in self._copies.get(path, ()):
            if copy.start <= offset and offset + size <= copy.stop:
                return None, (copy.path, offset - copy.start, size)
        return node, span

    async def _read(self, node: str | None, spans: list[Span]) -> Sequence[bytes | str]:
        if node is None:
            return await asyncio.to_thread(disk.read_spans, spans)
        why = "the node has gone"
        if gone := self._gone.get(node):
            call = asyncio.ensure_future(self._rpc(node).minimr_read(spans=spans))
            try:
                await asyncio.wait([call, gone], return_when=asyncio.FIRST_COMPLETED)
                if call.done():
                    return list(call.result())
            except OSError as error:
                why = str(error)
            finally:
                call.cancel()
        return [why] * len(spans)

    async def _read_one(self, run: Run, offset: int, size: int) -> bytes:
        [data] = await self._read(run.node, [(run.path, offset, size)])
        if isinstance(data, str):
            raise OSError(data)
        return data

    async def _copy(self, run: Run, copy: Copy) -> None:
        for offset in range(copy.start, copy.stop, CHUNK):
            data = await self._read_one(run, offset, min(CHUNK, copy.stop - offset))
            await asyncio.to_thread(disk.write, copy.path, offset - copy.start, data)
        self._copies[run.path].append(copy)


def _bounds(run: Run, index: bytes, ranges: Sequence[tuple[bytes, bytes]]) -> list[tuple[int, int]]:
    """The bytes of a run that hold each range of keys. A range's pages follow one another."""
    from minimr.shuffle.runs import RunLost, pages_between

    def fetch(extents: object) -> Iterator[bytes]:
        yield index

    bounds = []
    with suppress(RunLost):
        for lo, hi in ranges:
            if extents := [page.extent for page in pages_between([run], lo, hi, fetch)]:
                bounds.append((extents[0].offset, extents[-1].offset + extents[-1].size))
    return bounds
