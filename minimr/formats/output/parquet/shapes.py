"""The type of a Parquet column, as found from its values.

`join` is commutative and associative, so the schema does not depend on how rows were cut or ordered.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import reduce
from itertools import chain
from typing import Any

_MOST_FIELDS = 1000  # a dict with more keys is a table of counts or the like, not a record


@dataclass(frozen=True)
class Shape:
    """A type that may also be None. `kind` is a plain type's name, or else "record", "map" or "zoned datetime"."""

    kind: str
    inner: tuple["Shape", ...] = ()  # a tuple's or record's fields; a list's items; a map's keys and values
    names: tuple[str, ...] = ()  # of the fields
    scale: int = 0  # a Decimal's digits after the point

    def __str__(self) -> str:
        return f"a tuple of {len(self.inner)}" if self.kind == "tuple" else _SPOKEN.get(self.kind, self.kind)


_SPOKEN = {"record": "dict", "map": "dict", "Decimal": "Decimal (or int beyond 64 bits)"}
NOTHING = Shape("NoneType")


def tuple_of(fields: Iterable[Shape]) -> Shape:
    inner = tuple(fields)
    return Shape("tuple", inner, tuple(map(str, range(len(inner)))))


NO_PAIRS = tuple_of([NOTHING, NOTHING])


def shape_of(values: Sequence[Any]) -> Shape:
    """The narrowest shape of some plain values. Raises ValueError if they have none in common."""
    kinds = dict.fromkeys(map(type, values))
    if len(kinds) == 1:
        return _shape_of_one(next(iter(kinds)), values)
    return reduce(join, (_shape_of_one(kind, [v for v in values if type(v) is kind]) for kind in kinds), NOTHING)


def join(first: Shape, second: Shape) -> Shape:
    """The narrowest shape that holds the values of both."""
    if first == second or second == NOTHING:
        return first
    if first == NOTHING:
        return second
    kinds = {first.kind, second.kind}
    if kinds == {"int", "float"}:
        return Shape("float")
    if kinds <= {"int", "Decimal"}:
        return Shape("Decimal", scale=max(first.scale, second.scale))
    if first.kind == second.kind and first.names == second.names:
        return Shape(first.kind, tuple(map(join, first.inner, second.inner)), first.names)
    if kinds == {"record"} and set(first.names) == set(second.names):
        return join(_by_name(first), _by_name(second))
    if kinds <= {"record", "map"}:
        with _as_maps():
            return join(_as_map(first), _as_map(second))
    raise ValueError(f"it has {second} where another value has {first}, and a Parquet column has one type")


def _shape_of_one(kind: type, values: Sequence[Any]) -> Shape:
    if kind is list:
        return Shape("list", (shape_of(list(chain.from_iterable(values))),))
    if kind is tuple:
        return _shape_of_tuples(values)
    if kind is dict:
        return _shape_of_dicts(values)
    if kind is int and not -(2**63) <= min(values) <= max(values) < 2**63:
        return Shape("Decimal")
    if kind is Decimal:
        return Shape("Decimal", scale=max(map(_scale, values)))
    if kind is datetime:
        return reduce(join, {Shape("datetime" if v.utcoffset() is None else "zoned datetime") for v in values})
    return Shape(kind.__name__)


def _shape_of_tuples(values: Sequence[tuple[Any, ...]]) -> Shape:
    widths = dict.fromkeys(map(len, values))
    if 0 in widths:
        raise ValueError("Parquet has no empty tuples; yield a list or None")
    return reduce(
        join, (tuple_of(map(shape_of, zip(*(v for v in values if len(v) == n), strict=True))) for n in widths)
    )


def _shape_of_dicts(values: Sequence[dict[Any, Any]]) -> Shape:
    """Dicts that all have the same names are records. In a struct, any others would gain each other's keys."""
    names = tuple(values[0])
    if _are_field_names(names) and all(value.keys() == values[0].keys() for value in values):
        record = Shape("record", tuple(shape_of([value[name] for value in values]) for name in names), names)
        return record if all(tuple(value) == names for value in values) else _by_name(record)
    keys = list(chain.from_iterable(values))
    if None in keys:
        raise ValueError("a Parquet map cannot have None as a key")
    with _as_maps():
        return Shape("map", (shape_of(keys), shape_of(list(chain.from_iterable(map(dict.values, values))))))


@contextmanager
def _as_maps() -> Iterator[None]:
    """Explains why a dict's entries have to agree with each other."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{error} (dicts are one column, a map, unless all have the same str keys)") from None


def _are_field_names(names: tuple[Any, ...]) -> bool:
    """Readers take digits for a tuple's places, and some cannot tell names apart by letter case."""
    usable = {
        name.lower() for name in names if type(name) is str and name.isprintable() and name and not name.isdigit()
    }
    return 0 < len(usable) == len(names) <= _MOST_FIELDS


def _by_name(record: Shape) -> Shape:
    names = tuple(sorted(record.names))
    return Shape("record", tuple(record.inner[record.names.index(name)] for name in names), names)


def _as_map(shape: Shape) -> Shape:
    return shape if shape.kind == "map" else Shape("map", (Shape("str"), reduce(join, shape.inner)))


def _scale(number: Decimal) -> int:
    exponent = number.as_tuple().exponent
    if not isinstance(exponent, int):
        raise ValueError(f"a Parquet decimal cannot be {number}")
    return max(-exponent, 0)
