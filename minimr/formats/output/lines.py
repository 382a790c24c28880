"""Whole columns as lines of text.

Kernels write what is ordinary. The rows that may not be (text that needs quoting, floats with an
exponent, pickled values) are picked out and given to `text`, which defines the formats.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minimr import columns
from minimr.columns import BYTES, TEXT, Column
from minimr.formats.output import text
from minimr.formats.output.plain import REFUSALS, unwritable

Mask = NDArray[np.bool_]
Segment = Column | bytes  # a stretch of every line: its own for each, or the same for all


def lines(keys: Column, values: Column, format: str) -> Any:
    """A buffer with the pairs in a text format."""
    try:
        offsets, data = columns.parts(_join(_segments(keys, values, format)))
    except REFUSALS:
        return _one_by_one(keys, values, format)
    return data[offsets[0] : offsets[-1]].data


def _one_by_one(keys: Column, values: Column, format: str) -> bytes:
    rows = []
    for key, value in zip(columns.to_list(keys), columns.to_list(values), strict=True):
        try:
            rows.append(text.line(key, value, format))
        except REFUSALS as error:
            raise unwritable(key, format, error) from None
    return b"".join(rows)


def _segments(keys: Column, values: Column, format: str) -> list[Segment]:
    if format == "jsonl":
        return [b'{"key": ', *_json(keys), b', "value": ', *_json(values), b"}\n"]
    if format != "txt":
        return [*_fields(keys, format), text.SEPARATORS[format].encode(), *_fields(values, format), b"\n"]
    if values.type == BYTES:
        return [values]
    if values.type == TEXT:
        return [values.view(BYTES), b"\n"]
    if values.type in (pa.int64(), pa.float64()) or _flat_tuples(values):
        return [*_fields(values, "tsv"), b"\n"]
    return [_each(values, text.as_txt)]


def _fields(column: Column, format: str) -> list[Segment]:
    separator = text.SEPARATORS[format].encode()

    def render(value: Any) -> bytes:
        if not (fields := text.as_fields(value, format)):
            raise ValueError("an empty tuple takes no field, so its line has a shape of its own")
        return separator.join(fields)

    if _flat_tuples(column):
        return _between(separator, [_fields(field, format) for field in column.flatten()])
    if column.type == TEXT:
        odd = _holding(column, b'",' if format == "csv" else b'"')
        odd |= _starting(column, b"\xef" + (text.FORMULA_LEADS.encode() if format == "csv" else b""))
        return [_mend(column.view(BYTES), column, odd, render)]
    if column.type == BYTES and _is_ascii(column):
        return _fields(column.view(TEXT), format)
    if column.type == pa.date32():
        return [_cast(column)]
    return [_numbers(column, render)]


def _json(column: Column) -> list[Segment]:
    if columns.holds_tuples(column):
        return [b"[", *_between(b", ", [_json(field) for field in column.flatten()]), b"]"]
    if column.type == TEXT:
        odd = _holding(column, b'"\\')
        return [b'"', _mend(column.view(BYTES), column, odd, lambda value: text.as_json(value)[1:-1]), b'"']
    if column.type == pa.date32():
        return [b'"', _cast(column), b'"']
    return [_numbers(column, text.as_json)]


def _numbers(column: Column, render: Callable[[Any], bytes]) -> Column:
    """What all the formats write alike. Any other column is left to `render`."""
    if column.type == pa.int64():
        return _cast(column)
    if column.type == pa.null():
        return _repeat([render(None)], np.zeros(len(column), np.int8))
    if column.type == pa.bool_():
        return _repeat([render(False), render(True)], columns.unwrap(column).view(np.int8))
    if column.type != pa.float64():
        return _each(column, render)
    # Arrow finds the same shortest digits as `repr`, but drops ".0" and turns to exponents elsewhere.
    size = np.abs(columns.unwrap(column))
    with np.errstate(invalid="ignore"):
        positional = ((size >= 1e-4) & (size < 1e10)) | (size == 0)
        whole = np.floor(size) == size
    return _mend(_join([_cast(column), _repeat([b"", b".0"], whole.view(np.int8))]), column, ~positional, render)


def _flat_tuples(column: Column) -> bool:
    return columns.holds_tuples(column) and not any(pa.types.is_struct(field.type) for field in column.type)


def _is_ascii(column: Column) -> bool:
    offsets, data = columns.parts(column)
    return bool(data[offsets[0] : offsets[-1]].max(initial=0) < 128)


def _holding(column: Column, wanted: bytes) -> Mask:
    """The rows that hold a control character or one of these, found in one sweep over all their bytes."""
    offsets, data = columns.parts(column)
    data = data[offsets[0] : offsets[-1]]
    hits = data < 32
    for byte in wanted:
        hits |= data == byte
    rows = np.zeros(len(column), bool)
    rows[np.searchsorted(offsets, np.flatnonzero(hits) + offsets[0], "right") - 1] = True
    return rows


def _starting(column: Column, wanted: bytes) -> Mask:
    """The rows that start with one of these bytes, and perhaps some empty ones."""
    offsets, data = columns.parts(column)
    table = np.zeros(256, bool)
    table[list(wanted)] = True
    return table.take(data.take(offsets[:-1], mode="clip")) if len(data) else np.zeros(len(column), bool)


def _mend(texts: Column, column: Column, odd: Mask, render: Callable[[Any], bytes]) -> Column:
    """`texts`, with the odd rows of `column` written by `render` instead."""
    if not odd.any():
        return texts
    rows = np.flatnonzero(odd)
    mended = _each(column.take(columns.wrap(rows)), render)
    order = np.arange(len(texts))
    order[rows] = np.arange(len(texts), len(texts) + len(rows))
    return pa.concat_arrays([texts, mended]).take(columns.wrap(order))


def _each(column: Column, render: Callable[[Any], bytes]) -> Column:
    return columns.binary(list(map(render, columns.to_list(column))))


def _repeat(choices: list[bytes], picks: NDArray[np.int8]) -> Column:
    return columns.binary(choices).take(columns.wrap(picks))


def _cast(column: Column) -> Column:
    return column.cast(TEXT).view(BYTES)


def _between(separator: bytes, groups: list[list[Segment]]) -> list[Segment]:
    return [segment for group in groups for segment in (separator, *group)][1:]


def _join(segments: list[Segment]) -> Column:
    if len(segments) == 1:
        return segments[0]
    arguments = [_scalar(segment) if isinstance(segment, bytes) else segment for segment in segments]
    return pc.binary_join_element_wise(*arguments, _scalar(b""))


@cache
def _scalar(literal: bytes) -> Any:
    return columns.binary([literal])[0]  # `pa.scalar` would import pandas
