"""The work that waits for a worker, and the R reducers that reduce work is run as."""

import heapq
from collections import Counter, defaultdict, deque
from itertools import islice

from minimr.master.crew import Crew
from minimr.master.work import Needs, Work
from minimr.messages import Phase

_LOOKAHEAD = 4  # how far down the line work may be taken from, for being near an idle worker


class Backlog:
    """A reducer does one range at a time, on any worker. Work that has closed while it waited is passed over."""

    def __init__(self, reducers: int) -> None:
        self.open: Counter[Phase] = Counter()  # waiting or running
        self._early: defaultdict[Needs, deque[Work]] = defaultdict(deque)  # maps and merges
        self._shared: deque[Work] = deque()
        self._own: defaultdict[int, deque[Work]] = defaultdict(deque)
        self._ready: dict[int, None] = {}  # free reducers that have work of their own, in turn
        self._busy: set[int] = set()
        self._loads = [0.0] * reducers
        self._free = [(0.0, reducer) for reducer in range(reducers)]  # a heap, with some entries out of date

    @property
    def reducing(self) -> bool:
        return not (self.open["map"] or self.open["merge"])

    @property
    def free_reducers(self) -> int:
        return len(self._loads) - len(self._busy)

    def add(self, work: Work, *, first: bool = False) -> None:
        self.open[work.phase] += 1
        self._queue(work, first)

    def retry(self, work: Work) -> None:
        self._vacate(work, 0.0)
        self._queue(work, first=True)

    def close(self, work: Work, seconds: float = 0.0) -> None:
        work.open = False
        self.open[work.phase] -= 1
        self._vacate(work, seconds)

    def waiting(self) -> list[Work]:
        queues = *self._early.values(), self._shared, *self._own.values()
        return [work for queue in queues for work in queue if work.open]

    def next_in_line(self) -> list[Work]:
        """The first map or merge for each kind of need. The input that fewest nodes have comes first."""
        for needs in [needs for needs, queue in self._early.items() if not _has_open(queue)]:
            del self._early[needs]
        return sorted((queue[0] for queue in self._early.values()), key=lambda work: min(work.needs, default=-1))

    def take(self, crew: Crew) -> Work | None:
        """The next work that an idle worker can start. Reduces wait while any map or merge is open."""
        if not self.reducing:
            work = next(filter(crew.can_take, self.next_in_line()), None)
            return self._early[work.needs].popleft() if work else None
        while self._ready:
            reducer = next(iter(self._ready))
            del self._ready[reducer]
            if reducer not in self._busy and _has_open(self._own[reducer]):
                return self._occupy(self._own[reducer].popleft(), reducer)
        if self.free_reducers and _has_open(self._shared):
            nearby = (work for work in islice(self._shared, _LOOKAHEAD) if work.open and crew.is_near(work))
            self._shared.remove(work := next(nearby, self._shared[0]))
            load, reducer = heapq.heappop(self._free)
            while reducer in self._busy or load != self._loads[reducer]:
                load, reducer = heapq.heappop(self._free)
            return self._occupy(work, reducer)
        return None

    def _queue(self, work: Work, first: bool) -> None:
        if work.phase != "reduce":
            queue = self._early[work.needs]
        elif work.reducer is None:
            queue = self._shared
        else:
            queue, self._ready[work.reducer] = self._own[work.reducer], None
        queue.insert(0 if first else len(queue), work)

    def _occupy(self, work: Work, reducer: int) -> Work:
        work.slot = reducer
        self._busy.add(reducer)
        return work

    def _vacate(self, work: Work, seconds: float) -> None:
        if (reducer := work.slot) in self._busy:
            work.slot = None
            self._busy.remove(reducer)
            self._loads[reducer] += seconds
            heapq.heappush(self._free, (self._loads[reducer], reducer))
            if self._own.get(reducer):
                self._ready[reducer] = None


def _has_open(queue: deque[Work]) -> bool:
    """If so, it is left at the front."""
    while queue and not queue[0].open:
        queue.popleft()
    return bool(queue)
