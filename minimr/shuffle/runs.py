"""A run on disk: sorted rows in checksummed pages, then an index of the pages."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa

from minimr import columns, pages
from minimr.messages import Run
from minimr.shuffle.rows import Rows


class RunLost(Exception):
    """A run is missing or damaged, so the maps that made it must run again."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"the spill {path} {why}")
        self.path = path


class Extent(NamedTuple):
    """Some bytes of a run, and their checksum."""

    run: Run
    offset: int
    size: int
    checksum: int


class Page(NamedTuple):
    """A line of an index. Pages sort in the order in which a scan needs them."""

    first: bytes  # sort key
    rank: int  # of its run among those scanned
    number: int
    position: bytes  # the first key without its `order_by` part
    weight: int
    extent: Extent


# Gives each extent's bytes in turn, or raises RunLost. A fetch over a network may work ahead.
Fetch: TypeAlias = Callable[[Iterable[Extent]], Iterator[Any]]


def fetch_local(extents: Iterable[Extent]) -> Iterator[Any]:
    """No file stays open between reads, so any number of runs fits any limit on open files."""
    for run, offset, size, _ in extents:
        try:
            with open(run.path, "rb", buffering=0) as file:
                data = os.pread(file.fileno(), size, offset)
        except OSError as error:
            raise RunLost(run.path, f"cannot be read: {error.strerror}") from error
        yield data


def read(extents: list[Extent], fetch: Fetch) -> Iterator[list[columns.Column]]:
    """The columns of each extent, checked."""
    for extent, data in zip(extents, fetch(extents), strict=True):
        if pages.checksum(data) != extent.checksum:
            raise RunLost(extent.run.path, f"is damaged at byte {extent.offset}")
        yield pages.unpack(data)


def pages_between(runs: Iterable[Run], lo: bytes, hi: bytes, fetch: Fetch) -> list[Page]:
    """The pages that may hold keys of the range, in order of their first keys."""
    indexes = [Extent(run, run.index_at, run.size - run.index_at, run.digest) for run in runs]
    found = []
    for rank, (index, (firsts, lasts, *rest)) in enumerate(zip(indexes, read(indexes, fetch), strict=True)):
        wanted = slice(count_below(lasts, lo), count_below(firsts, hi))
        lines = zip(*(column[wanted].to_pylist() for column in (firsts, *rest)), strict=True)
        for number, (first, width, weight, offset, size, checksum) in enumerate(lines):
            found.append(Page(first, rank, number, first[:width], weight, Extent(index.run, offset, size, checksum)))
    return sorted(found)


def count_below(sorted_keys: columns.Column, bound: bytes) -> int:
    return bisect_left(sorted_keys, bound, key=pa.LargeBinaryScalar.as_py)


@dataclass(frozen=True)
class Store:
    """Where and how one attempt writes its runs."""

    new_path: Callable[[], str]
    node: str
    compression: str | None


class RunWriter:
    """Takes rows in order, and writes them in pages of about the given weight."""

    def __init__(self, store: Store, page_weight: int) -> None:
        self._store, self._page_weight = store, page_weight
        self._path = store.new_path()
        self._file = open(self._path, "wb")  # noqa: SIM115
        self._firsts: list[bytes] = []
        self._lasts: list[bytes] = []
        self._lines: list[tuple[int, ...]] = []
        self._records = self._weight = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def write(self, rows: Rows, weights: columns.Ints) -> None:
        """`weights` is what the rows before each row weigh, and ends with the total."""
        for lo, hi in columns.stretches(weights, self._page_weight):
            page, weight = rows[lo:hi], int(weights[hi] - weights[lo])
            data = pages.pack(page.columns, self._store.compression)
            self._firsts.append(page.sort_keys[0].as_py())
            self._lasts.append(page.sort_keys[-1].as_py())
            self._lines.append((len(page.position(0)), weight, self._file.tell(), len(data), pages.checksum(data)))
            self._file.write(data)
            self._weight += weight
        self._records += len(rows)

    def finish(self) -> Run:
        numbers = map(columns.wrap, np.array(self._lines, np.uint64).T)
        index = pages.pack([columns.binary(self._firsts), columns.binary(self._lasts), *numbers])
        at = self._file.tell()
        self._file.write(index)
        return Run(
            self._path, self._store.node, at + len(index), at, pages.checksum(index), self._records, self._weight
        )
