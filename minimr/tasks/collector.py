"""The hot loop: from the pairs that a function yields to columns."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from minimr import columns
from minimr.columns import ATOMS, NUMBERS, Column, Frozen
from minimr.tasks.faults import BadPair, not_a_pair

# Takes keys, as a list or a column, and a column of values. Returns about how much memory they took.
Sink: TypeAlias = Callable[[list[Any] | Column, Column], int]

_MOST_PAIRS = 1 << 14  # few enough to stay in the cache
_MOST_BYTES = 4 << 20
_NOTHING = object()


class Collector:
    """Keeps each key, and each value that is not the very one before it: a word count keeps a single `1`."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._limit = 16  # grows while the pairs prove small
        self._clear()

    def _clear(self) -> None:
        self.keys: list[Any] = []
        self._values: list[Any] = []
        self._starts: list[int] = []  # how many keys there were once each value had come
        self._last: Any = _NOTHING
        self._frozen_bytes = 0

    def fill(self, pairs: Iterator[Any]) -> bool:
        """Take pairs, and say whether it is time to flush before taking the rest."""
        keys, values, starts, last = self.keys, self._values, self._starts, self._last
        for pair in islice(pairs, self._limit - len(keys)):
            try:
                key, value = pair
            except (TypeError, ValueError):
                raise not_a_pair(pair) from None
            keys.append(key)
            if value is last:
                continue
            if type(pair) is not tuple:
                check_shape(pair)
            starts.append(len(keys))
            if type(value) in ATOMS:
                values.append(value)
                # Were a lone letter kept, the string "ab" could pass for a pair unchecked.
                last = _NOTHING if type(value) is str and len(value) == 1 else value
                continue
            if type(value) is tuple:
                for member in value:  # quicker than any call
                    if type(member) not in ATOMS:
                        break
                else:
                    values.append(last := value)
                    continue
            value, last = snapshot(value), _NOTHING
            values.append(value)
            if type(value) is Frozen:
                self._frozen_bytes += len(value)
                if self._frozen_bytes > _MOST_BYTES:
                    return True
        self._last = last
        return len(keys) == self._limit

    def flush(self) -> None:
        keys, values, starts = self.keys, self._values, self._starts
        if not keys:
            return
        self._clear()
        column = columns.to_column(values)
        if len(values) == 1 and column.type in NUMBERS:
            weight = self._sink(keys, columns.wrap(np.full(len(keys), values[0])))
        elif len(values) == len(keys):
            weight = self._sink(keys, column)
        else:
            repeats = np.diff(starts, append=len(keys) + 1)
            rows = np.repeat(np.arange(len(values)), repeats)
            step = -(-len(keys) // (int(columns.row_sizes(column) @ repeats) // _MOST_BYTES + 1))
            weight = sum(
                self._sink(keys if step == len(keys) else keys[at : at + step], column.take(columns.wrap(some)))
                for at in range(0, len(keys), step)
                for some in [rows[at : at + step]]
            )
        self._limit = max(1, min(_MOST_PAIRS, 8 * self._limit, len(keys) * _MOST_BYTES // max(weight, 1)))


def check_shape(pair: Any) -> None:
    """Other things unpack into two as well."""
    if isinstance(pair, str | bytes | bytearray | dict | set | frozenset):
        raise not_a_pair(pair)


def split(pair: Any) -> tuple[Any, Any]:
    check_shape(pair)
    try:
        key, value = pair
    except (TypeError, ValueError):
        raise not_a_pair(pair) from None
    return key, value


def pairs_in(result: Any) -> Any:
    """What a function returned, as something to iterate over."""
    if result is None:
        return ()
    if isinstance(result, dict):
        raise BadPair("expected (key, value) pairs but got a dict. Return its `.items()`")
    if isinstance(result, str | bytes) or not hasattr(result, "__iter__"):
        raise not_a_pair(result)
    return result


def snapshot(value: Any) -> Any:
    try:
        return columns.snapshot(value)
    except Exception as error:
        raise BadPair(f"a value of type {type(value).__name__} cannot be pickled: {error}") from None
