"""Whole keys with their values, from a scan's windows. A key too large for memory waits on disk."""

import operator
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from tempfile import TemporaryFile
from typing import Any, Self
from weakref import finalize

import numpy as np

from minimr import columns, pages
from minimr.columns import Column, Ints, to_list, wrap
from minimr.shuffle.combine import Combine, fold_sorted
from minimr.shuffle.rows import ROW_OVERHEAD, Rows, concat
from minimr.shuffle.scan import Scan

_SPOOL_PAGE = 1 << 20


class Spool(Sequence[Any]):
    """The values of one oversized key, read from disk a page at a time. It compares and pickles as a list."""

    def __init__(self, folder: str, on_read: Callable[[], None]) -> None:
        self._file = TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        finalize(self, self._file.close)
        self._on_read = on_read
        self._offsets, self._starts = [0], [0]  # of each page: in the file, and among the values
        self._last: tuple[int, list[Any]] = (-1, [])
        self.nbytes = 0

    def extend(self, values: Column) -> None:
        for lo, hi in columns.stretches(columns.offsets_of(columns.row_sizes(values) + ROW_OVERHEAD), _SPOOL_PAGE):
            page = memoryview(pages.pack([values[lo:hi]]))
            self._offsets.append(self._offsets[-1] + len(page))
            self._starts.append(self._starts[-1] + hi - lo)
            while page:
                page = page[self._file.write(page) :]
        self.nbytes += values.nbytes

    def columns(self) -> Iterator[Column]:
        return map(self._column, range(len(self._starts) - 1))

    def _column(self, page: int) -> Column:
        self._on_read()
        lo, hi = self._offsets[page : page + 2]
        return pages.unpack(os.pread(self._file.fileno(), hi - lo, lo))[0]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(to_list, self.columns()))

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        page = bisect_right(self._starts, place) - 1
        if self._last[0] != page:
            self._last = page, to_list(self._column(page))
        return self._last[1][place - self._starts[page]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Spool) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def __repr__(self) -> str:
        return f"<{len(self):,} values on disk>"


@dataclass(frozen=True)
class Groups:
    """Consecutive keys. Key i has `values[bounds[i]:bounds[i + 1]]`; a lone key may have a spool instead."""

    heads: Rows  # the first row of each key, less its value
    bounds: Ints
    values: Column | Spool

    def __len__(self) -> int:
        return len(self.heads)

    def between(self, lo: int, hi: int) -> Self:
        bounds = self.bounds[lo : hi + 1]
        values = self.values if isinstance(self.values, Spool) else self.values[bounds[0] : bounds[-1]]
        return type(self)(self.heads[lo:hi], bounds - bounds[0], values)

    def weights(self) -> Ints:
        """What the rows before each key weighed in their runs, ending with the total."""
        if isinstance(self.values, Spool):
            values = np.array([0, self.values.nbytes])
        else:
            values = columns.offsets_of(columns.row_sizes(self.values))[self.bounds]
        weights: Ints = values + columns.offsets_of(self.heads.weights() * np.diff(self.bounds))
        return weights


class Grouper:
    """Holds each window's last key back, since the next window may have more of it."""

    def __init__(self, scan: Scan, combine: Combine | None, limit: int, spool: Callable[[], Spool]) -> None:
        self._scan, self._combine, self._limit, self._spool = scan, combine, limit, spool
        self._held: Groups | None = None

    def __iter__(self) -> Iterator[Groups]:
        for window in self._scan:
            if self._held and self._combine:
                window.insert(0, replace(self._held.heads, values=self._held.values))
                self._held = None
            groups = self._group(window)
            held, lo, hi = self._held, 0, len(groups)
            if held and held.heads.position(0) == groups.heads.position(0):
                held, lo = self._lengthen(held, groups.between(0, 1)), 1
            if lo == hi:
                self._held = held
                continue
            hi -= not self._scan.exhausted
            self._held = groups.between(hi, len(groups)) or None
            yield from filter(None, [held, groups.between(lo, hi)])
            del groups, held
        if self._held:
            yield self._held

    def _group(self, window: list[Rows]) -> Groups:
        rows = concat(window)
        window.clear()
        if self._combine:
            rows = fold_sorted(rows, self._combine, final=True)
            return Groups(rows.without_values(), np.arange(len(rows) + 1), rows.values)
        rows, order, bounds = rows.arranged()
        return Groups(rows.without_values().take(order[bounds[:-1]]), bounds, rows.values.take(wrap(order)))

    def _lengthen(self, held: Groups, more: Groups) -> Groups:
        values = held.values
        if not isinstance(values, Spool) and held.weights()[-1] + more.weights()[-1] > self._limit:
            values = self._spool()
            values.extend(held.values)
        if isinstance(values, Spool):
            values.extend(more.values)
        else:
            values = columns.concat([values, more.values])
        return Groups(held.heads, np.array([0, len(values)]), values)
