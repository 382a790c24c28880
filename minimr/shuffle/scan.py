"""The reduce side: a range of keys from many runs, a memory-sized window at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from minimr import columns
from minimr.messages import END, START, Mark, Run, Shape
from minimr.shuffle.rows import Rows, concat
from minimr.shuffle.runs import Fetch, RunWriter, Store, count_below, pages_between, read

_WINDOW = 24 << 20  # larger windows only miss the cache more


class Scan:
    """Yields windows: chunks of rows in input order, which sort wholly before those of the next window.

    Pages are loaded in order of their first keys. Every row that sorts before the first page still
    unread is then at hand, and that leaves at most a page of each run to wait for a later window.
    Among equal keys the earlier run comes first, so a window may end inside a key.
    """

    def __init__(self, runs: Sequence[Run], lo: bytes, hi: bytes, shape: Shape, fetch: Fetch) -> None:
        self._lo, self._hi, self._shape, self._fetch = lo, hi, shape, fetch
        self._unread = deque(pages_between(runs, lo, hi, fetch))
        self._waiting: list[list[Rows]] = [[] for _ in runs]
        self._unread_weight = sum(page.weight for page in self._unread)
        self._limit = min(shape.buffer // 3, max(_WINDOW, 4 * len(runs) * shape.page_weight(self._unread_weight)))

    @property
    def exhausted(self) -> bool:
        return not self._unread

    @property
    def weight_left(self) -> int:
        return self._unread_weight + sum(rows.weight for chunks in self._waiting for rows in chunks)

    def marks(self) -> list[Mark]:
        """Roughly how the rows of the windows to come are spread."""
        waiting = [Mark(rows.position(0), rows.weight) for chunks in self._waiting for rows in chunks]
        return waiting + [Mark(page.position, page.weight) for page in self._unread]

    def __iter__(self) -> Iterator[list[Rows]]:
        contents = read([page.extent for page in self._unread], self._fetch)
        while self._unread:
            loaded = 0
            while self._unread and loaded < self._limit:
                page = self._unread.popleft()
                self._unread_weight -= page.weight
                rows = Rows(*next(contents), self._shape.partitions > 0)  # type: ignore[call-arg]
                if page.first < self._lo:
                    rows = rows[count_below(rows.sort_keys, self._lo) :]
                if len(rows) and rows.sort_keys[-1].as_py() >= self._hi:
                    rows = rows[: count_below(rows.sort_keys, self._hi)]
                if len(rows):
                    self._waiting[page.rank].append(rows)
                    loaded += page.weight
            if window := self._release():
                yield window

    def _release(self) -> list[Rows]:
        bound, turn = self._unread[0][:2] if self._unread else (END, 0)
        window = []
        for rank, chunks in enumerate(self._waiting):
            if chunks:
                last = chunks.pop()
                ready = count_below(last.sort_keys, bound + b"\0" if rank <= turn else bound)
                window += [*chunks, last[:ready]] if ready else chunks
                chunks[:] = [last[ready:]] if ready < len(last) else []
        return window


def merge(runs: Sequence[Run], shape: Shape, store: Store, fetch: Fetch, progress: Callable[[float], None]) -> Run:
    """Neighbouring runs as one. `progress` is told the fraction done."""
    if len(runs) > shape.fan_in:
        groups = [runs[at : at + shape.fan_in] for at in range(0, len(runs), shape.fan_in)]
        runs = [merge(group, shape, store, fetch, progress) for group in groups]
        return merge(runs, shape, store, fetch, progress)
    scan, total = Scan(runs, START, END, shape, fetch), sum(run.weight for run in runs)
    with RunWriter(store, shape.page_weight(total)) as writer:
        for window in scan:
            rows = concat(window)
            window.clear()
            rows = rows.sorted()
            writer.write(rows, columns.offsets_of(rows.weights()))
            progress(1 - scan.weight_left / total)
        return writer.finish()
