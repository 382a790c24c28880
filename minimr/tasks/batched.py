"""What a batched map yields, as exact columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from minimr import columns
from minimr.columns import BYTES, TEXT, Column
from minimr.tasks.collector import snapshot, split
from minimr.tasks.faults import BadPair, not_a_pair

_WIDENED = [
    (lambda kind: pa.types.is_integer(kind) and kind != pa.uint64(), pa.int64()),
    (pa.types.is_floating, pa.float64()),
    (lambda kind: kind in (pa.string(), pa.string_view(), TEXT), TEXT),
    (lambda kind: kind in (pa.binary(), pa.binary_view(), BYTES) or pa.types.is_fixed_size_binary(kind), BYTES),
    (pa.types.is_boolean, pa.bool_()),
    (pa.types.is_date32, pa.date32()),
]


def as_columns(pair: Any) -> tuple[Column, Column]:
    """A scalar beside a column stands for every row, and two scalars are one pair."""
    if _is_column(pair) and not isinstance(pair, list):  # one of two rows would pass for a pair
        raise not_a_pair(pair)
    keys, values = split(pair)
    lengths = _lengths(keys) | _lengths(values) or {1}
    if len(lengths) > 1:
        raise BadPair(f"a batched map yielded columns of different lengths: {', '.join(map(str, sorted(lengths)))}")
    (length,) = lengths
    return _column(keys, length), _column(values, length)


def _is_column(thing: Any) -> bool:
    return isinstance(thing, list | range | pa.Array | pa.ChunkedArray | pa.RecordBatch | pa.Table) or (
        hasattr(thing, "__array__") and getattr(thing, "ndim", 0) > 0
    )


def _lengths(thing: Any) -> set[int]:
    if type(thing) is tuple:  # a tuple of columns is a column of tuples; a list in a tuple is only a list
        return {len(member) for member in thing if _is_column(member) and not isinstance(member, list)}
    return {len(thing)} if _is_column(thing) else set()


def _column(thing: Any, length: int) -> Column:
    if type(thing) is tuple and _lengths(thing):
        fields = [_column([member] * length if isinstance(member, list) else member, length) for member in thing]
        if not any(map(columns.holds_objects, fields)):
            return columns.tuples(fields)
        return _from_list(list(zip(*map(columns.to_list, fields), strict=True)))
    if not _is_column(thing):
        scalar = thing.as_py() if isinstance(thing, pa.Scalar) else thing
        return _from_list([scalar]).take(columns.wrap(np.zeros(length, np.int64)))
    if isinstance(thing, list | range):
        return _from_list(list(thing))
    if isinstance(thing, pa.RecordBatch | pa.Table):
        return _from_list(thing.to_pylist())
    if isinstance(thing, pa.Array | pa.ChunkedArray):
        return _from_arrow(thing.combine_chunks() if isinstance(thing, pa.ChunkedArray) else thing)
    return _from_numpy(np.asanyarray(thing))


def _from_list(items: list[Any]) -> Column:
    column = columns.typed(items)
    return columns.pickled([snapshot(item) for item in items]) if column is None else column


def _from_arrow(array: Any) -> Column:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = next((kind for fits, kind in _WIDENED if fits(array.type)), None)
    if kind is None or array.null_count:
        return _from_list(array.to_pylist())
    # Arrow's numbers may be a view of a NumPy array that the map goes on to change.
    return array.cast(kind) if kind in (TEXT, BYTES) else pa.concat_arrays([array.cast(kind)])


def _from_numpy(array: Any) -> Column:
    if array.ndim > 1 or array.dtype.kind in "mM":  # `tolist` would make lists of rows, and ints of some times
        return _from_list(list(array))
    if type(array) is np.ndarray and array.dtype.kind in "iufb" and array.dtype.isnative and array.itemsize <= 8:
        return _from_arrow(columns.wrap(array))
    return _from_list(array.tolist())
