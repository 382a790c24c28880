"""The map side: gather pairs, combine them, and spill them as sorted runs when memory is full."""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from minimr import columns
from minimr.columns import Column, Ints, to_list, wrap
from minimr.messages import Mark, Run, Shape, partition_start
from minimr.shuffle.combine import Combine, KeyedError, fold, fold_sorted
from minimr.shuffle.keys import KeyEncoder, fixed, join, self_equal
from minimr.shuffle.rows import Rows, concat
from minimr.shuffle.runs import RunWriter, Store
from minimr.shuffle.sorting import arrange_numbers, bounds_of

_FOLD_WEIGHT = 48 << 20  # rows are combined while they, and the table of their keys, are still in the cache
_SAMPLE_BYTES = 200


class Spiller:
    def __init__(
        self,
        shape: Shape,
        store: Store,
        combine: Combine | None = None,
        order_by: Callable[[Any], Any] | None = None,
        partition: Callable[[Any, int], int] | None = None,
    ) -> None:
        self._shape, self._store = shape, store
        self._combine, self._order_by, self._partition = combine, order_by, partition
        self._encode, self._encode_orders = KeyEncoder(), KeyEncoder()
        self._held: list[Rows] = []  # combined, if that is possible and pays
        self._fresh: list[Rows] = []
        self._held_weight = self._fresh_weight = 0
        self._folding = combine is not None
        self.runs: list[Run] = []
        self._samples: Counter[bytes] = Counter()

    @property
    def samples(self) -> tuple[Mark, ...]:
        return tuple(Mark(*sample) for sample in self._samples.items())

    def add(self, keys: list[Any] | Column, values: Column) -> int:
        """Take some pairs, and return their weight."""
        rows = self._rows(keys, values)
        weight = rows.weight
        self._fresh.append(rows)
        self._fresh_weight += weight
        if self._fresh_weight > min(_FOLD_WEIGHT, self._shape.buffer // 4):
            self._settle()
            if self._held_weight > self._shape.buffer * 3 // 4:
                self._make_room()
        return weight

    def finish(self) -> None:
        if self._fresh and self._folding:
            self._settle()
        if self._held or self._fresh:
            self._spill(self._sorted())

    def _rows(self, keys: list[Any] | Column, values: Column) -> Rows:
        nothing = columns.nothing(len(values))
        if self._folding and (plain := self_equal(keys)) is not None:
            return Rows(nothing, values, plain, nothing)  # only those that are left after folding get encoded
        encoded, originals = self._encode(keys)
        if not self._order_by:
            return Rows(encoded, values, originals, nothing)
        orders, _ = self._encode_orders([self._order_by(value) for value in to_list(values)])
        return Rows(join(encoded, orders), values, originals, wrap(np.diff(columns.parts(orders)[0]).astype(np.int32)))

    def _settle(self) -> None:
        fresh, weight = self._fresh, self._fresh_weight
        self._fresh, self._fresh_weight = [], 0
        if self._combine and self._folding:
            folded = fold(fresh, self._combine)
            self._folding = folded.weight < 0.8 * weight
            if self._held and self._held_weight < weight / 4:  # there are few keys, and their table stays small
                folded = fold([*self._held, folded], self._combine)
                self._held, self._held_weight = [], 0
            fresh, weight = [folded], folded.weight
        self._held += fresh
        self._held_weight += weight

    def _make_room(self) -> None:
        before, rows = self._held_weight, self._sorted()
        self._folding = rows.weight < 0.8 * before
        if rows.weight < self._shape.buffer // 3:
            self._held, self._held_weight = [rows], rows.weight
        else:
            self._spill(rows)

    def _sorted(self) -> Rows:
        rows = concat(self._held + self._fresh)
        self._held, self._fresh, self._held_weight, self._fresh_weight = [], [], 0, 0
        return fold_sorted(rows, self._combine) if self._combine else rows.sorted()

    def _spill(self, rows: Rows) -> None:
        numbers = None
        if self._shape.partitions:
            rows, numbers = self._partitioned(rows)
        weights = columns.offsets_of(rows.weights())
        with RunWriter(self._store, self._shape.page_weight(int(weights[-1]))) as writer:
            writer.write(rows, weights)
            self.runs.append(writer.finish())
        self._sample(rows, weights, numbers)

    def _partitioned(self, rows: Rows) -> tuple[Rows, Ints]:
        """Sorted rows sorted again, by partition first, and the partition of each."""
        bounds = bounds_of(rows.positions())
        chosen: list[Ints] = []
        for lo in range(0, len(bounds) - 1, 1 << 16):
            heads = rows.without_values().take(bounds[:-1][lo : lo + (1 << 16)])
            if self._partition:
                chosen.append(np.array([self._choose(self._partition, key) for key in to_list(heads.keys())]))
            else:
                hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, heads.positions().to_pylist()), np.uint64)
                chosen.append((hashes % self._shape.partitions).astype(np.int64))
        numbers = np.repeat(np.concatenate(chosen), np.diff(bounds))
        order, _ = arrange_numbers(numbers)
        rows, numbers = rows.take(order), numbers[order]
        return replace(rows, sort_keys=join(fixed(numbers.astype(">u4")), rows.sort_keys), partitioned=True), numbers

    def _choose(self, partition: Callable[[Any, int], int], key: Any) -> int:
        count = self._shape.partitions
        try:
            number = operator.index(partition(key, count))
            if not 0 <= number < count:
                raise ValueError(f"partition(key, {count}) returned {number}; it must be from 0 to {count - 1}")
        except (Exception, SystemExit) as error:
            raise KeyedError("partition", key) from error
        return number

    def _sample(self, rows: Rows, weights: Ints, numbers: Ints | None) -> None:
        if not self._shape.samples and numbers is not None:
            starts = np.flatnonzero(np.diff(numbers, prepend=-1))
            sizes = np.diff(weights[starts], append=weights[-1])
            self._samples.update(dict(zip(map(partition_start, numbers[starts].tolist()), sizes.tolist(), strict=True)))
            return
        count = min(self._shape.samples, len(rows))
        step = weights[-1] / count
        # Runs of like data would otherwise all be sampled at the same few quantiles.
        phase = self.runs[-1].digest % 1000 / 1000
        for row in (np.searchsorted(weights, (np.arange(count) + phase) * step, "right") - 1).tolist():
            self._samples[rows.position(row)[:_SAMPLE_BYTES]] += int(step)
