"""Combining: from many rows to one for each key."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from minimr import columns
from minimr.columns import Column, to_list, unwrap, wrap
from minimr.shuffle.keys import encode
from minimr.shuffle.rows import Rows, with_like_originals
from minimr.shuffle.sorting import arrange, arrange_numbers, number

Combine: TypeAlias = Callable[[Sequence[Any]], Any]

_BUILTINS: dict[Combine, np.ufunc] = {sum: np.add, min: np.minimum, max: np.maximum}
_AT_ONCE = 1 << 16  # values that are Python objects at one time


class KeyedError(Exception):
    """The user's `combine` or `partition` failed on a key. The cause is their exception."""

    def __init__(self, function: str, key: Any) -> None:
        super().__init__(function, key)
        self.function, self.key = function, key


def fold(chunks: Sequence[Rows], combine: Combine) -> Rows:
    """One row for each key, by hashing: the quick way while the table of keys fits the cache.

    A chunk may have no sort keys yet, and only originals that are `keys.self_equal`.
    """
    values = columns.concat([chunk.values for chunk in chunks])
    kind = chunks[0].originals.type
    if all(chunk.sort_keys.type == pa.null() and chunk.originals.type == kind for chunk in chunks):
        distinct, ids = number(pa.chunked_array([chunk.originals for chunk in chunks]))
        distinct, originals = encode(distinct)
    else:
        chunks = with_like_originals(list(map(_encoded, chunks)))
        distinct, ids = number(pa.chunked_array([chunk.sort_keys for chunk in chunks]))
        originals = columns.nothing(len(distinct))
        if chunks[0].originals.type != pa.null():
            originals = columns.concat([chunk.originals for chunk in chunks]).take(wrap(_firsts(ids, len(distinct))))
    nothing = columns.nothing(len(distinct))
    return _combined(Rows(distinct, nothing, originals, nothing), values, ids, combine, final=False)


def _encoded(rows: Rows) -> Rows:
    if rows.sort_keys.type != pa.null():
        return rows
    sort_keys, originals = encode(rows.originals)
    return replace(rows, sort_keys=sort_keys, originals=originals)


def fold_sorted(rows: Rows, combine: Combine, *, final: bool = False) -> Rows:
    """One row for each key, in order. A lone value is combined only in the final fold."""
    order, bounds = arrange(rows.sort_keys)
    heads = rows.without_values().take(order[bounds[:-1]])
    ids = np.repeat(np.arange(len(heads), dtype=np.int32), np.diff(bounds))
    return _combined(heads, rows.values.take(wrap(order)), ids, combine, final)


def _combined(heads: Rows, values: Column, ids: NDArray[np.int32], combine: Combine, final: bool) -> Rows:
    totals = _vectorised(combine, values, ids, len(heads))
    return replace(heads, values=_one_by_one(combine, values, ids, heads, final) if totals is None else totals)


def is_builtin(combine: Combine) -> bool:
    return combine is sum or combine is min or combine is max


def _firsts(ids: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    firsts = np.full(count, len(ids))
    np.minimum.at(firsts, ids, np.arange(len(ids)))
    return firsts


def _vectorised(combine: Combine, column: Column, ids: NDArray[np.int32], count: int) -> Column | None:
    """None where NumPy's answer might not be Python's."""
    if not is_builtin(combine) or column.type not in (pa.int64(), pa.float64(), pa.bool_()):
        return None
    values = unwrap(column)
    if combine is sum:
        if values.dtype != float:
            values = values.astype(np.int64, copy=False)
            if len(values) * max(int(values.max()), -int(values.min())) >= 2**63:
                return None
        totals = np.zeros(count, values.dtype)
    elif values.dtype == float and np.signbit(values[values == 0]).any():  # of 0.0 and -0.0, Python keeps the first
        return None
    else:
        totals = np.empty(count, values.dtype)
        totals[ids] = values
    with np.errstate(all="ignore"):
        _BUILTINS[combine].at(totals, ids, values)
    return wrap(totals)


def _one_by_one(combine: Combine, values: Column, ids: NDArray[np.int32], heads: Rows, final: bool) -> Column:
    if combine is min or combine is max:
        combine = _nan_wins(combine)
    order, bounds = arrange_numbers(ids)
    sizes = np.diff(bounds)
    if not final:  # lone values stay in their column
        order, busy = order[np.repeat(sizes > 1, sizes)], np.flatnonzero(sizes > 1)
        lone = np.flatnonzero(sizes[ids] == 1)
        bounds = columns.offsets_of(sizes[busy])
    else:
        busy, lone = np.arange(len(sizes)), order[:0]
    results = [values.take(wrap(lone))]
    for lo, hi in columns.stretches(bounds, _AT_ONCE):
        flat = to_list(values.take(wrap(order[bounds[lo] : bounds[hi]])))
        combined: list[Any] = []
        try:
            for value in map(flat.__getitem__, columns.slices(bounds[lo : hi + 1])):
                value = combine(value)
                combined.append(value if type(value) in columns.ATOMS else columns.snapshot(value))
        except (Exception, SystemExit) as error:
            raise KeyedError("combine", to_list(heads.take(busy[lo + len(combined) :][:1]).keys())[0]) from error
        results.append(columns.to_column(combined))
    places = np.empty(len(sizes), np.int64)
    places[np.concatenate([ids[lone], busy])] = np.arange(len(sizes))
    return columns.concat(results).take(wrap(places))


def _nan_wins(choose: Combine) -> Combine:
    """Python's `min` and `max` keep or drop a NaN according to its place, which splits would change."""
    return lambda values: (
        next((v for v in values if isinstance(v, float | np.floating) and v != v), None) or choose(values)
    )
