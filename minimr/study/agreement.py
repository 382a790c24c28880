"""Whether two results hold the same pairs, in any order, with floats equal but for their last bits."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from minimr.pickling import freeze

_BUCKETS = 1 << 16
_RELATIVE, _ABSOLUTE = 1e-9, 1e-12  # the second is for sums that cancel out
_PLAIN = {str, int, bytes, bool, type(None)}
_DEEPEST = 8  # objects may refer to each other in circles


class Summary:
    """Sums of fixed size, whatever the number of pairs.

    A pair less its floats is hashed, which picks its bucket. The hashes are added up exactly, and the floats apart
    from them: rounding those into the hash would part two neighbours that fall on either side of a boundary.
    """

    def __init__(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self._hashes, self._sums, self._scales = [0] * _BUCKETS, [0.0] * _BUCKETS, [0.0] * _BUCKETS
        for key, value in pairs:
            floats: list[float] = []
            digest = _digest(key, value, floats)
            bucket = digest % _BUCKETS
            self._hashes[bucket] += digest
            for place, number in enumerate(floats, 1):
                self._sums[bucket] += number * place
                self._scales[bucket] += abs(number) * place

    def differences(self, other: "Summary") -> set[int]:
        """The buckets whose pairs differ."""
        return {
            bucket
            for bucket in range(_BUCKETS)
            if self._hashes[bucket] != other._hashes[bucket]
            or abs(self._sums[bucket] - other._sums[bucket]) > _RELATIVE * self._scales[bucket] + _ABSOLUTE
        }


def example(pairs: Iterable[tuple[Any, Any]], buckets: set[int]) -> tuple[Any, Any] | None:
    """The first pair that falls into one of these buckets."""
    return next((pair for pair in pairs if _digest(*pair, []) % _BUCKETS in buckets), None)


def _digest(key: Any, value: Any, floats: list[float]) -> int:
    # A float in a key is a name, not a sum.
    return xxh3_64_intdigest(ascii((_outline(key, None), _outline(value, floats))).encode())


def _outline(value: Any, floats: list[float] | None, depth: int = 0) -> Any:
    """Plain data that prints alike for equal values. Finite floats go to `floats`, if that is given."""
    if type(value) in _PLAIN:
        return (hex(value),) if type(value) is int else value  # Python refuses to print huge ints in decimal
    if isinstance(value, float):
        if floats is None or not math.isfinite(value):
            return float(value)
        floats.append(float(value))
        return 0.0
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f":
        return _outline(value.astype(float).tolist(), floats, depth)
    if depth < _DEEPEST:
        if isinstance(value, tuple | list):
            return [_outline(member, floats, depth + 1) for member in value]
        if isinstance(value, Set):
            return sorted(ascii(_outline(member, None, depth + 1)) for member in value)
        if isinstance(value, Mapping):
            members = {ascii(_outline(name, None, depth + 1)): member for name, member in value.items()}
            return [(name, _outline(members[name], floats, depth + 1)) for name in sorted(members)]
        if _is_plain_object(value):
            return type(value).__name__, _outline(value.__getstate__(), floats, depth + 1)
    return freeze(value)


def _is_plain_object(value: Any) -> bool:
    """Whether its attributes are all there is to it."""
    kind: Any = type(value)
    return kind.__new__ is object.__new__ and kind.__reduce__ is object.__reduce__
