"""Python values as Arrow columns, and back, with nothing changed on the way.

A column has one of a few Arrow types, each of which stands for exactly one Python type. Whatever
else there is, mixed types included, is a column of pickles. Arrow's own conversions are avoided:
they coerce silently, and the first of them imports pandas.
"""

import pickle
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import reduce
from operator import iadd
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from minimr import records
from minimr.pickling import freeze

Column: TypeAlias = Any  # a pyarrow.Array; pyarrow has no type hints
Ints: TypeAlias = NDArray[np.int64]

TEXT, BYTES = pa.large_string(), pa.large_binary()
NUMBERS = pa.int64(), pa.float64()
PICKLED = pa.struct([("pickle", BYTES)])
ATOMS = frozenset({int, float, bool, str, bytes, date, NoneType})  # immutable, and typed in a column

_WIDEST_TUPLE, _DEEPEST_TUPLE = 32, 4
_NULL = pa.null()
_RECORD = "record "
_EPOCH = date(1970, 1, 1).toordinal()


class Frozen(bytes):
    """The pickle of a value, taken when it was yielded."""

    __slots__ = ()


def snapshot(value: Any) -> Any:
    """What stands for a value from now on, whatever becomes of it: itself if it cannot change, else its pickle."""
    kind = type(value)
    if kind in ATOMS or kind is Frozen or (kind is tuple and _is_plain(value, 0)):
        return value
    return Frozen(freeze(value))


def _is_plain(items: tuple[Any, ...], depth: int) -> bool:
    for item in items:
        if type(item) not in ATOMS and not (
            type(item) is tuple and depth < _DEEPEST_TUPLE and _is_plain(item, depth + 1)
        ):
            return False
    return True


def nothing(count: int) -> Column:
    """A column of `None`, which takes no room."""
    return pa.nulls(count)


def wrap(values: NDArray[Any]) -> Column:
    """A NumPy array as an Arrow array, sharing its memory where Arrow can."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def unwrap(column: Column) -> NDArray[Any]:
    """An Arrow array of numbers or bools, with no nulls, as a read-only NumPy array."""
    if column.type == pa.bool_():
        bits = np.frombuffer(column.buffers()[1] or b"", np.uint8)
        return np.unpackbits(bits, bitorder="little")[column.offset : column.offset + len(column)].view(bool)
    return np.from_dlpack(column)


def ragged(offsets: Ints, data: Any, kind: Any = BYTES) -> Column:
    """The column whose row i is `data[offsets[i]:offsets[i + 1]]`."""
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def parts(column: Column) -> tuple[Ints, NDArray[np.uint8]]:
    """The offsets and data of a text or bytes column: the inverse of `ragged`."""
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(column) + 1, column.offset * 8)
    return bounds, np.frombuffer(data or b"", np.uint8)


def offsets_of(lengths: NDArray[Any]) -> Ints:
    """Where each of some pieces starts when they are laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def stretches(offsets: Ints, limit: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of the pieces that have these offsets: each as long as fits the limit, or a single piece."""
    lo = 0
    while lo < len(offsets) - 1:
        hi = max(lo + 1, int(offsets.searchsorted(offsets[lo] + limit, "right")) - 1)
        yield lo, hi
        lo = hi


def slices(offsets: Ints) -> Iterator[slice]:
    """A slice for each of the pieces that have these offsets, counted from the first."""
    bounds = (offsets - offsets[0]).tolist()
    return map(slice, bounds, bounds[1:])


def binary(items: Sequence[bytes]) -> Column:
    """A column of bytes."""
    return ragged(offsets_of(_ints([*map(len, items)])), b"".join(items))


def _ints(items: Sequence[int]) -> Ints:
    return np.frombuffer(struct.pack(f"{len(items)}q", *items), np.int64)


def tuples(fields: Sequence[Column]) -> Column:
    """A column of tuples, from a column for each place."""
    return pa.StructArray.from_arrays(fields, [str(place) for place in range(len(fields))])


def holds_tuples(column: Column) -> bool:
    return bool(pa.types.is_struct(column.type) and column.type.field(0).name == "0")


def holds_objects(column: Column) -> bool:
    """Whether only `to_list` can make sense of a column."""
    return pa.types.is_struct(column.type) and not holds_tuples(column)


def record_class(column: Column) -> type | None:
    """The class of a column of named tuples or dataclasses. Its one field has them as tuples, and names the class."""
    name = column.type.field(0).name if pa.types.is_struct(column.type) else ""
    return pickle.loads(bytes.fromhex(name.removeprefix(_RECORD))) if name.startswith(_RECORD) else None


def members(items: Sequence[tuple[Any, ...]]) -> list[Any]:
    """All the tuples' members in a row, if each has as many, and not too many; else nothing."""
    width = len(items[0])
    even = width <= _WIDEST_TUPLE and [*map(len, items)].count(width) == len(items)
    return reduce(iadd, items, []) if even else []


def only_type(items: Sequence[Any]) -> type | None:
    """The exact type that all the items have, if there is one."""
    first = type(items[0])
    return first if [*map(type, items)].count(first) == len(items) else None


def to_column(items: Sequence[Any]) -> Column:
    """A typed column where that is exact, else pickles."""
    column = typed(items)
    return pickled(items) if column is None else column


def typed(items: Sequence[Any], depth: int = 0) -> Column | None:
    """The items as a column of their one plain type, or None if they have none."""
    kind = only_type(items) if items else NoneType
    if kind is tuple:
        return _tuples(items, depth)
    if kind not in _BUILDERS:
        return _records(items, kind) if kind and not depth else None
    try:
        return _BUILDERS[kind](items)
    except (struct.error, UnicodeEncodeError):  # ints beyond 64 bits; lone surrogates
        return None


def pickled(items: Sequence[Any]) -> Column:
    pickles = [item if type(item) is Frozen else freeze(item) for item in items]
    return pa.StructArray.from_arrays([binary(pickles)], fields=list(PICKLED))


def to_list(column: Column) -> list[Any]:
    """The values that a column was made from."""
    if column.type == PICKLED:
        return list(map(pickle.loads, column.field(0).to_pylist()))
    if holds_tuples(column):
        return list(zip(*map(to_list, column.flatten()), strict=True))
    if kind := record_class(column):
        return records.rebuild(kind, list(map(to_list, column.field(0).flatten())))
    if column.type == pa.date32():
        return list(map(date.fromordinal, (unwrap(column.view(pa.int32())) + _EPOCH).tolist()))
    values: list[Any] = unwrap(column).tolist() if column.type in NUMBERS else column.to_pylist()
    return values


def concat(columns: Sequence[Column]) -> Column:
    """Columns end to end, as pickles if their types differ."""
    filled = [column for column in columns if len(column)] or columns[:1]
    if len(filled) == 1:
        return filled[0]
    if any(column.type != filled[0].type for column in filled):
        filled = [column if column.type == PICKLED else pickled(to_list(column)) for column in filled]
    return pa.concat_arrays(filled)


def size_of(column: Column) -> int:
    """About the sum of `row_sizes`. Arrow's `nbytes` takes several times as long."""
    kind = column.type
    if kind in (BYTES, TEXT):
        offsets = memoryview(column.buffers()[1]).cast("B")[8 * column.offset :][: 8 * len(column) + 8].cast("q")
        return offsets[-1] - offsets[0] + 8 * len(column)
    if kind.num_fields:
        return sum(map(size_of, column.flatten()))
    return 0 if kind == _NULL else 8 * len(column)


def row_sizes(column: Column) -> Ints:
    """About how many bytes each row takes."""
    if pa.types.is_struct(column.type):
        return sum(map(row_sizes, column.flatten()), np.zeros(len(column), np.int64))
    if column.type in (TEXT, BYTES):
        return np.diff(parts(column)[0]) + 8
    return np.full(len(column), 8, np.int64)


def _text(items: Sequence[str]) -> Column:
    """One `join` and one `encode` are several times as fast as a conversion for each string."""
    data = ("\0".join(items) + "\0").encode()
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    if len(ends) != len(items):  # some hold a NUL of their own
        return binary([item.encode() for item in items]).view(TEXT)
    offsets = np.zeros(len(items) + 1, np.int64)
    np.subtract(ends, np.arange(len(items)), out=offsets[1:])
    return ragged(offsets, "".join(items).encode(), TEXT)


def _tuples(items: Sequence[tuple[Any, ...]], depth: int) -> Column | None:
    flat, width = members(items), len(items[0])
    return _fields([flat[place::width] for place in range(width)] if flat else None, depth)


def _records(items: Sequence[Any], kind: type) -> Column | None:
    fields = _fields(records.take_apart(kind, items), 0)
    return None if fields is None else pa.StructArray.from_arrays([fields], [_RECORD + freeze(kind).hex()])


def _fields(places: Sequence[Sequence[Any]] | None, depth: int) -> Column | None:
    if places is None or depth == _DEEPEST_TUPLE:
        return None
    fields = [typed(place, depth + 1) for place in places]
    return None if any(field is None for field in fields) else tuples(fields)


_BUILDERS: dict[type | None, Callable[[Sequence[Any]], Column]] = {
    str: _text,
    bytes: binary,
    int: lambda items: wrap(_ints(items)),
    float: lambda items: wrap(np.frombuffer(struct.pack(f"{len(items)}d", *items), np.float64)),
    bool: lambda items: wrap(np.frombuffer(bytes(items), bool)),
    date: lambda items: wrap(np.fromiter(map(date.toordinal, items), np.int32) - _EPOCH).view(pa.date32()),
    NoneType: lambda items: nothing(len(items)),
}
