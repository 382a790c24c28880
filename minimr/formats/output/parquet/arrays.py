"""Plain values as Arrow arrays of a given shape, and back. `pa.array` would coerce them, and import pandas."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from minimr import columns
from minimr.columns import Column
from minimr.formats.output.parquet.shapes import NOTHING, Shape, tuple_of

_DIGITS = 38  # the widest decimal that the common readers take
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)

_TYPED = {
    pa.null(): NOTHING,
    pa.bool_(): Shape("bool"),
    pa.int64(): Shape("int"),
    pa.float64(): Shape("float"),
    pa.date32(): Shape("date"),
    columns.TEXT: Shape("str"),
    columns.BYTES: Shape("bytes"),
}


def shape_of_column(column: Column) -> Shape:
    """The shape of a column that is not pickled."""
    return tuple_of(map(shape_of_column, column.flatten())) if columns.holds_tuples(column) else _TYPED[column.type]


def build(values: Sequence[Any], shape: Shape) -> Any:
    """An array of values whose own shape is no wider than `shape`. Raises ValueError if one would change."""
    present = [value for value in values if value is not None]
    array = _build_present(present, shape)
    if len(present) == len(values):
        return array
    valid = np.fromiter((value is not None for value in values), bool, len(values))
    buffers = [columns.wrap(valid).buffers()[1], pa.py_buffer(np.cumsum(valid) - 1)]
    return array.take(pa.Array.from_buffers(pa.int64(), len(values), buffers))  # a null index takes a null


def restore(value: Any, shape: Shape) -> Any:
    """The plain value for what `to_pylist` gave."""
    if value is None or not shape.inner:
        return value
    if shape.kind == "list":
        return [restore(item, shape.inner[0]) for item in value]
    if shape.kind == "map":
        return {key: restore(item, shape.inner[1]) for key, item in value}
    fields = tuple(map(restore, value.values(), shape.inner))
    return fields if shape.kind == "tuple" else dict(zip(shape.names, fields, strict=True))


def _build_present(values: list[Any], shape: Shape) -> Any:
    match shape.kind:
        case "NoneType":
            return pa.nulls(0)
        case "tuple" | "record":
            places = shape.names if shape.kind == "record" else range(len(shape.inner))
            fields = [
                build([v[place] for v in values], inner) for place, inner in zip(places, shape.inner, strict=True)
            ]
            return pa.StructArray.from_arrays(fields, shape.names)
        case "list":
            items = build(list(chain.from_iterable(values)), shape.inner[0])
            return pa.LargeListArray.from_arrays(columns.wrap(_offsets(values)), items)
        case "map":
            key_shape = Shape("str") if shape.inner[0] == NOTHING else shape.inner[0]
            keys = build(list(chain.from_iterable(values)), key_shape)
            items = build(list(chain.from_iterable(map(dict.values, values))), shape.inner[1])
            return pa.MapArray.from_arrays(columns.wrap(_offsets(values).astype(np.int32)), keys, items)
        case "str":
            return columns.binary(list(map(str.encode, values))).view(columns.TEXT)
        case "bytes":
            return columns.binary(values)
        case "Decimal":
            return _decimals(values, shape.scale)
    kind, storage, convert = _NUMBERS[shape.kind]
    return columns.wrap(np.fromiter(map(convert, values), storage, len(values))).view(kind)


def _offsets(values: list[Any]) -> columns.Ints:
    return columns.offsets_of(np.fromiter(map(len, values), np.int64, len(values)))


def _decimals(values: list[Any], scale: int) -> Any:
    numbers = list(map(Decimal, values))
    if scale > _DIGITS or any(number and number.adjusted() + scale >= _DIGITS for number in numbers):
        raise ValueError(f"the column's numbers need more than the {_DIGITS} digits of a Parquet decimal")
    ratios = (number.as_integer_ratio() for number in numbers)
    data = b"".join((top * 10**scale // bottom).to_bytes(16, "little", signed=True) for top, bottom in ratios)
    return pa.Array.from_buffers(pa.decimal128(_DIGITS, scale), len(values), [None, pa.py_buffer(data)])


def _float(number: float) -> float:
    if type(number) is int and float(number) != number:
        raise ValueError(f"{number} is in a column with floats, and no float equals it")
    return number


def _time_of_day(moment: time) -> int:
    if moment.tzinfo:
        raise ValueError("a Parquet time of day has no zone; yield a datetime, or text")
    return (datetime.combine(_EPOCH, moment) - _EPOCH) // _MICROSECOND


# For each kind: its Arrow type, the NumPy type that holds it, and what makes that of a value.
_NUMBERS: dict[str, tuple[Any, Any, Callable[[Any], Any]]] = {
    "bool": (pa.bool_(), bool, bool),
    "int": (pa.int64(), np.int64, int),
    "float": (pa.float64(), np.float64, _float),
    "date": (pa.date32(), np.int32, lambda day: (day - date(1970, 1, 1)).days),
    "time": (pa.time64("us"), np.int64, _time_of_day),
    "timedelta": (pa.duration("us"), np.int64, lambda span: span // _MICROSECOND),
    "datetime": (pa.timestamp("us"), np.int64, lambda moment: (moment - _EPOCH) // _MICROSECOND),
    "zoned datetime": (
        pa.timestamp("us", "UTC"),
        np.int64,
        lambda moment: (moment - _EPOCH.replace(tzinfo=UTC)) // _MICROSECOND,
    ),
}
