"""What stays in a Dask worker from one job to the next: two handlers, and a pool of warm processes."""

import asyncio
import functools
import sys
from collections import defaultdict
from importlib.metadata import version
from typing import Any

from minimr.backends.dask import disk
from minimr.backends.dask.line import Line
from minimr.backends.dask.pools import Pools
from minimr.backends.dask.session import Session


@functools.cache
def versions() -> dict[str, str]:
    """As much of each version as must agree, for one machine to read what another has pickled."""
    return {
        "Python": "{}.{}".format(*sys.version_info),
        **{name: version(name) for name in ("minimr", "cloudpickle")},
        **{name: version(name).partition(".")[0] for name in ("numpy", "pyarrow")},
    }


def install(dask_worker: Any) -> dict[str, str]:
    """For `Client.run`. Every version of minimr must keep this function's name and its answer."""
    if "minimr_session" not in dask_worker.handlers:
        agent = Agent(dask_worker)
        dask_worker.handlers.update(minimr_session=agent.session, minimr_read=agent.read)
    return versions()


class Agent:
    def __init__(self, worker: Any) -> None:
        self._worker = worker
        self._pools = Pools(worker.state.nthreads)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by scratch folder

    async def session(self, comm: Any) -> None:
        """Serve one job, for as long as its client stays connected."""
        await Session(Line(comm), self._worker, self._pools, self._locks).serve()

    async def read(self, spans: list[disk.Span]) -> list[bytes | str]:
        """Serve another node."""
        return await asyncio.to_thread(disk.read_spans, spans)
