"""A node's worker processes. Jobs that overlap get a pool each, so that none waits for another or can harm it."""

import asyncio

from minimr.backends.processes import Processes

_WARM_SECONDS = 300


class Pools:
    def __init__(self, size: int) -> None:
        self.size = size
        self._warm: tuple[Processes, asyncio.TimerHandle] | None = None

    def take(self) -> Processes:
        if self._warm is None:
            return Processes(self.size)
        (pool, timer), self._warm = self._warm, None
        timer.cancel()
        return pool

    def give_back(self, pool: Processes) -> None:
        if self._warm:
            pool.close()
        else:
            self._warm = pool, asyncio.get_running_loop().call_later(_WARM_SECONDS, lambda: self.take().close())
