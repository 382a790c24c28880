"""Arrow columns of any type as Python objects. Arrow's own `to_pylist` imports pandas for some kinds of time."""

from datetime import UTC
from itertools import pairwise
from typing import Any

import pyarrow as pa

from minimr.formats.tables import dicts


def objects(column: Any, saved: bool = False) -> list[Any]:
    """What `to_pylist` gives. In a column that minimr `saved`, numbered structs are tuples and maps are dicts."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return objects(column.dictionary_decode(), saved)
    if pa.types.is_struct(kind):
        return _with_nulls(column, _structs(column, saved))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_map(kind):
        return _with_nulls(column, _lists(column, saved))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time64(kind):
        return _times(column)
    return _plain(column)


def _plain(column: Any) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return values


def _with_nulls(column: Any, values: list[Any]) -> list[Any]:
    if not column.null_count:
        return values
    return [value if valid else None for value, valid in zip(values, _plain(column.is_valid()), strict=True)]


def _structs(column: Any, saved: bool) -> list[Any]:
    names = [field.name for field in column.type]
    fields = [objects(field, saved) for field in column.flatten()]
    if saved and names == list(map(str, range(len(names)))):
        return list(zip(*fields, strict=True))
    return dicts(names, fields)


def _lists(column: Any, saved: bool) -> list[Any]:
    offsets = _plain(column.offsets)
    first = offsets[0]
    inner = column.values[first : offsets[-1]]
    is_map = pa.types.is_map(column.type)
    items = (
        list(zip(*(objects(side, saved) for side in inner.flatten()), strict=True)) if is_map else objects(inner, saved)
    )
    lists = [items[start - first : stop - first] for start, stop in pairwise(offsets)]
    return list(map(dict, lists)) if is_map and saved else lists


def _times(column: Any) -> list[Any]:
    kind = column.type
    is_moment = pa.types.is_timestamp(kind)
    unit = "us" if kind.unit == "ns" else kind.unit
    make = pa.timestamp if is_moment else pa.duration if pa.types.is_duration(kind) else pa.time64
    try:
        values = _plain(column.cast(make(unit)))
    except pa.ArrowInvalid:  # There are nanoseconds to keep, and only pandas has types for them.
        if make is pa.time64:
            raise
        return _plain(column)
    if not is_moment or kind.tz is None:
        return values
    zone = pa.lib.string_to_tzinfo(kind.tz)
    return [value and value.replace(tzinfo=UTC).astimezone(zone) for value in values]
