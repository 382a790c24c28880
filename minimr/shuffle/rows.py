"""Rows: pairs on their way from a map to a reduce, as four columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from minimr import columns
from minimr.columns import Column, Ints, parts, ragged, unwrap, wrap
from minimr.messages import PARTITION_BYTES
from minimr.shuffle import keys as keycolumns
from minimr.shuffle.sorting import arrange, bounds_of

ROW_OVERHEAD = 64  # the memory that sorting takes for each row, beside the row itself


@dataclass(frozen=True, slots=True)
class Rows:
    """A sort key is the partition's number if there are partitions, the encoded key, then any `order_by`."""

    sort_keys: Column
    values: Column
    originals: Column  # see `keys`
    suffixes: Column  # the length of each `order_by` part, or nulls
    partitioned: bool = False

    def __len__(self) -> int:
        return len(self.sort_keys)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(column[rows] for column in self.columns), self.partitioned)  # type: ignore[call-arg]

    def take(self, rows: Ints) -> Self:
        index = wrap(rows)
        taken = (columns.nothing(len(rows)) if c.type == pa.null() else c.take(index) for c in self.columns)
        return type(self)(*taken, self.partitioned)  # type: ignore[call-arg]

    def arranged(self) -> tuple[Self, Ints, Ints]:
        """These rows, their order by sort key, and the bounds of each key's rows in that order."""
        order, bounds = arrange(self.sort_keys)
        if not self.ordered:
            return self, order, bounds
        bounds = bounds_of(self.positions().take(wrap(order)))
        if self.originals.type != columns.PICKLED:
            return self, order, bounds
        # `order_by` may put `1.0` before the `1` that came first, so every row takes the key of the earliest.
        earliest = np.empty_like(order)
        earliest[order] = np.repeat(np.minimum.reduceat(order, bounds[:-1]), np.diff(bounds))
        return replace(self, originals=self.originals.take(wrap(earliest))), order, bounds

    def sorted(self) -> Self:
        rows, order, _ = self.arranged()
        return rows.take(order)

    def without_values(self) -> Self:
        return replace(self, values=columns.nothing(len(self)))

    @property
    def columns(self) -> tuple[Column, Column, Column, Column]:
        return self.sort_keys, self.values, self.originals, self.suffixes

    @property
    def ordered(self) -> bool:
        return bool(self.suffixes.type != pa.null())

    @property
    def nbytes(self) -> int:
        return sum(map(columns.size_of, self.columns))

    @property
    def weight(self) -> int:
        """The memory that these rows take while they are sorted."""
        return self.nbytes + ROW_OVERHEAD * len(self)

    def weights(self) -> Ints:
        """About what each row adds to `weight`."""
        filled = (column for column in self.columns if column.type != pa.null())
        return sum(map(columns.row_sizes, filled), np.full(len(self), ROW_OVERHEAD))

    def positions(self) -> Column:
        """The sort keys without their `order_by` part: what groups are formed by, and ranges are cut at."""
        if not self.ordered:
            return self.sort_keys
        offsets, data = parts(self.sort_keys)
        bounds = np.column_stack([offsets[:-1], offsets[1:] - unwrap(self.suffixes)]).ravel()
        return ragged(np.append(bounds, offsets[-1]), data).take(wrap(np.arange(len(self)) * 2))

    def position(self, row: int) -> bytes:
        sort_key: bytes = self.sort_keys[row].as_py()
        return sort_key[: len(sort_key) - (self.suffixes[row].as_py() or 0)]

    def keys(self) -> Column:
        """The keys as they were yielded."""
        if self.originals.type != pa.null():
            return self.originals
        encoded = self.positions()
        if self.partitioned:
            encoded = pc.binary_replace_slice(encoded, 0, PARTITION_BYTES, b"")
        return keycolumns.decode(encoded, self.originals)


def concat(chunks: Sequence[Rows]) -> Rows:
    if len(chunks) == 1:
        return chunks[0]
    chunks = with_like_originals(chunks)
    joined = map(columns.concat, zip(*(chunk.columns for chunk in chunks), strict=True))
    return Rows(*joined, chunks[0].partitioned)  # type: ignore[call-arg]


def with_like_originals(chunks: Sequence[Rows]) -> Sequence[Rows]:
    """If any of the chunks carries its original keys, they all must."""
    if all(chunk.originals.type == pa.null() for chunk in chunks):
        return chunks
    return [replace(chunk, originals=chunk.keys()) for chunk in chunks]
