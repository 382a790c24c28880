"""Encoding pairs as row groups. The shape of pairs is that of a tuple of key and value."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from minimr import columns
from minimr.columns import Column
from minimr.formats.output.parquet.arrays import build, restore, shape_of_column
from minimr.formats.output.parquet.frames import frame
from minimr.formats.output.parquet.shapes import NO_PAIRS, Shape, join, shape_of, tuple_of
from minimr.formats.output.plain import REFUSALS, plain, unwritable

_GROUP_BYTES = 1 << 22

Pairs = Sequence[tuple[Any, Any]]


class GroupEncoder:
    """Gathers columns into row groups. Its shape only widens, so a group seldom has to end early."""

    def __init__(self) -> None:
        self._shape = NO_PAIRS
        self._batches: list[Any] = []
        self._size = 0

    def add(self, keys: Column, values: Column) -> Iterator[bytes]:
        """Takes pairs, and yields the frames that are complete."""
        try:
            shapes, arrays = zip(*map(_convert, (keys, values), self._shape.inner), strict=True)
        except REFUSALS:
            blame(list(zip(columns.to_list(keys), columns.to_list(values), strict=True)), self._shape)
            raise
        if tuple_of(shapes) != self._shape or self._size >= _GROUP_BYTES:
            yield from self.flush()
        self._shape = tuple_of(shapes)
        self._batches.append(_batch(arrays))
        self._size += self._batches[-1].nbytes

    def flush(self) -> Iterator[bytes]:
        """Yields a frame with the pairs that are waiting, if any are."""
        if self._batches:
            batches, self._batches, self._size = self._batches, [], 0
            yield frame(self._shape, _file(batches))


def encode(pairs: Pairs, shape: Shape) -> bytes:
    """A Parquet file of plain pairs that `shape` is wide enough for."""
    try:
        return _file([_batch(build(pairs, shape).flatten())])
    except REFUSALS:
        blame(pairs, shape)
        raise


def decode(file: bytes, shape: Shape) -> Pairs:
    """The plain pairs in a Parquet file of this shape."""
    rows = pq.ParquetFile(pa.BufferReader(file)).read(use_threads=False).to_pylist()
    return [restore(row, shape) for row in rows]


def blame(pairs: Pairs, shape: Shape) -> None:
    """Raises Unwritable for the first pair that cannot stand beside the others and those of `shape`."""
    key = None
    try:
        for key, value in pairs:
            shape = join(shape, shape_of([plain((key, value))]))
        for key, value in pairs:
            build([plain((key, value))], shape)
    except REFUSALS as error:
        raise unwritable(key, "parquet", error) from None


def _convert(column: Column, so_far: Shape) -> tuple[Shape, Any]:
    if not columns.holds_objects(column) and join(so_far, own := shape_of_column(column)) == own:
        return own, column
    values = plain(columns.to_list(column))
    shape = join(so_far, shape_of(values))
    return shape, build(values, shape)


def _batch(arrays: Sequence[Any]) -> Any:
    return pa.RecordBatch.from_arrays(list(arrays), ["key", "value"])


def _file(batches: Sequence[Any]) -> bytes:
    sink = pa.BufferOutputStream()
    # A page index would hold offsets that `splice` does not move.
    pq.write_table(pa.Table.from_batches(batches), sink, compression="snappy", write_page_index=False)
    return bytes(sink.getvalue())
