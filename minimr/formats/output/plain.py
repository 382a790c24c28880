"""Users' values reduced to the few types that every format is defined on."""

import dataclasses
import os
import reprlib
import sys
from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any

from minimr.errors import JobError

SCALARS = frozenset({NoneType, bool, int, float, str, bytes, Decimal, date, datetime, time, timedelta})

# What goes wrong with a value: our own refusals, text that is not Unicode, an int too long to print, a cycle.
REFUSALS = (ValueError, OverflowError, RecursionError)

_BASE_VALUES = {str: str.__str__, int: int.__int__, float: float.__float__, bytes: bytes.__bytes__, Decimal: Decimal}


class Unwritable(JobError):
    """A pair holds something that the output's format cannot."""


def unwritable(key: object, format: str, cause: Exception) -> Unwritable:
    """The error for the pair with this key."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 200
    reason = str(cause)
    if isinstance(cause, UnicodeEncodeError):
        reason = f"it holds the lone surrogate {cause.object[cause.start]!r}, which UTF-8 cannot; jsonl escapes those"
    elif isinstance(cause, RecursionError):
        reason = "it is nested too deeply, or holds itself"
    try:
        name = brief.repr(key)
    except ValueError:  # an int of thousands of digits
        name = f"of type {type(key).__name__}"
    return Unwritable(f"Cannot write the pair with key {name} as {format}: {reason}.")


def plain(value: Any) -> Any:
    """The value as `SCALARS` in tuples, lists and dicts. Raises ValueError if it has no such form."""
    kind = type(value)
    if kind in SCALARS or (kind in (list, tuple) and SCALARS.issuperset(map(type, value))):
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, Mapping):
        return _plain_dict(value)
    if isinstance(value, Set):
        return _ordered(plain(list(value)))
    if dataclasses.is_dataclass(kind):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(kind)}
    if _is_a(value, "numpy", "generic") or _is_a(value, "numpy", "ndarray"):
        return _from_numpy(value)
    return _plain_scalar(value) if isinstance(value, (*SCALARS, bytearray)) else _plain_other(value)


def _plain_dict(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    keys = plain(list(mapping))
    if not SCALARS.issuperset(map(type, keys)):
        raise ValueError("a dict's keys must be single values, not tuples or other containers; yield list(d.items())")
    result = dict(zip(keys, plain(list(mapping.values())), strict=True))
    if len(result) < len(keys):
        raise ValueError("two keys of a dict would be written alike")
    return result


def _plain_scalar(value: Any) -> Any:
    """An instance of a subclass as its base type, whatever the subclass overrides."""
    for base, convert in _BASE_VALUES.items():
        if isinstance(value, base):
            return convert(value)  # type: ignore[operator]
    if isinstance(value, bytearray):
        return bytes(value)
    if value != value:  # pandas' NaT
        return None
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise ValueError(f"{value!r} is finer than a microsecond; round it, or yield it as text")
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    return (date if isinstance(value, date) else time).fromisoformat(value.isoformat())


def _plain_other(value: Any) -> Any:
    if isinstance(value, Sequence):
        return list(map(plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if _is_a(value, "uuid", "UUID") or _is_a(value, "fractions", "Fraction"):
        return str(value)
    if _is_a(value, "pyarrow", "Scalar"):
        return plain(value.as_py())
    if _is_a(value, "pyarrow", "Array"):
        return plain(value.to_pylist())
    raise ValueError(f"a value of type {type(value).__name__} has no written form; yield a str, dict or list instead")


def _from_numpy(value: Any) -> Any:
    if value.dtype.kind in "mM" and value.dtype.name.endswith(("ns]", "ps]", "fs]", "as]")):
        # `tolist` would give bare ints for these units.
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        if ((coarse != value) & (value == value)).any():
            raise ValueError("a NumPy time is finer than a microsecond; round it, or yield it as text")
        value = coarse
    converted = value.tolist()
    return _plain_other(value) if type(converted) is type(value) else plain(converted)  # a long double stays one


def _ordered(members: list[Any]) -> list[Any]:
    """A set's members in an order that is the same in every process."""
    if not {str, int}.issuperset(map(type, members)):
        members.sort(key=repr)  # settles what `<` leaves open, such as NaN
    try:
        return sorted(members)
    except (TypeError, ArithmeticError):
        return sorted(members, key=repr)


def _is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` without the import: no value has a type from a module that is not loaded."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
