"""A reduce's batches: whole keys with their values."""

import heapq
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from minimr import columns
from minimr.columns import Column, Ints, to_list, wrap
from minimr.messages import KeyCost, Mark, Shape, just_after
from minimr.shuffle.combine import Combine
from minimr.shuffle.groups import Grouper, Groups, Spool
from minimr.shuffle.scan import Scan
from minimr.tasks.batch import Batch
from minimr.tasks.cuts import even
from minimr.tasks.faults import Place, brief
from minimr.tasks.meter import Meter

_CALLED_WEIGHT = 1 << 20  # of the rows that become Python objects together
_COPIED_WEIGHT = 4 << 20
_COSTLY_KEYS = 5


class ReduceBatch(Batch):
    """Some of a window's keys. Those after them are only looked at to divide the rest."""

    role = "reduce"

    def __init__(self, owner: "Reducer", window: Groups, weights: Ints, lo: int, hi: int, restart: float) -> None:
        self._owner, self._ahead, self._weights = owner, window.heads[lo:], weights[lo:]
        self.groups = window.between(lo, hi)
        self.function, self.restart = owner.function, restart
        self.total = int(weights[-1]) + owner.scan.weight_left
        self.start, self.end = self.position(0), just_after(self.position(hi - lo - 1))
        if self.function:
            values = self.groups.values
            self.keys = self._keys
            self.records = (
                [values]
                if isinstance(values, Spool)
                else list(map(to_list(values).__getitem__, columns.slices(self.groups.bounds)))
            )

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def _keys(self) -> list[Any]:
        return to_list(self.groups.heads.keys())

    def position(self, index: int) -> bytes:
        return self._ahead.position(index)

    def done(self, index: int) -> float:
        return int(self._weights[index])

    def place(self, index: int) -> Place:
        return Place(key=to_list(self.groups.heads[index : index + 1].keys())[0])

    def near(self, index: int) -> str:
        return str(Place(key=self._keys[index])) if self.function else "its keys"

    def divide(self, index: int, count: int) -> list[Mark]:
        weights = self._weights[index:]
        rows = np.unique(weights[:-1].searchsorted(np.linspace(weights[0], weights[-1], 8 * count), "right") - 1)
        sizes = np.diff(weights[rows], append=weights[-1]).tolist()
        here = [Mark(self.position(index + row), size) for row, size in zip(rows.tolist(), sizes, strict=True)]
        return even(here + sorted(self._owner.scan.marks()), count)

    def columns(self) -> Iterator[tuple[list[Any] | Column, Column]]:
        keys, values = self.groups.heads.keys(), self.groups.values
        if isinstance(values, Spool):
            yield from ((keys.take(wrap(np.zeros(len(page), np.int64))), page) for page in values.columns())
        elif len(keys) == len(values):
            yield keys, values
        else:
            yield keys.take(wrap(np.repeat(np.arange(len(keys)), np.diff(self.groups.bounds)))), values


class Reducer:
    """Cuts a range into batches, and keeps count of its records and of its costliest keys."""

    def __init__(
        self, scan: Scan, function: Any, combine: Combine | None, shape: Shape, spool: Callable[[], Spool], meter: Meter
    ) -> None:
        self.scan, self.function, self._meter = scan, function, meter
        # As Python objects, values take a few times their weight.
        self._grouper = Grouper(scan, combine, shape.buffer // 4, spool)
        self._weight = min(_CALLED_WEIGHT if function else _COPIED_WEIGHT, shape.buffer // 4)
        self.records = 0
        self.costly: list[KeyCost] = []

    def batches(self, began: float) -> Iterator[Batch]:
        before, restart = 0, None
        for groups in self._grouper:
            restart = restart or time.monotonic() - began
            weights = groups.weights() + before
            before = int(weights[-1])
            for lo, hi in columns.stretches(weights, self._weight):
                yield ReduceBatch(self, groups, weights, lo, hi, restart)

    def note(self, batch: Batch, taken: int, seconds: float) -> None:
        """Keys that were seen running have their seconds; the largest of the others gets its share."""
        assert isinstance(batch, ReduceBatch)
        sizes = np.diff(batch.groups.bounds[: taken + 1])
        self.records += int(sizes.sum())
        spent, largest = dict(self._meter.dwelt), int(sizes.argmax())
        spent.setdefault(largest, max(seconds - sum(spent.values()), 0) * sizes[largest] / sizes.sum())
        floor = self.costly[-1].seconds if len(self.costly) == _COSTLY_KEYS else -1
        for index, cost in spent.items():
            if cost > floor:
                size = int(batch.done(index + 1) - batch.done(index))
                label = brief(batch.place(index).key)
                self.costly.append(KeyCost(batch.position(index), label, int(sizes[index]), size, float(cost)))
        self.costly = heapq.nlargest(_COSTLY_KEYS, self.costly, key=lambda key: key.seconds)
