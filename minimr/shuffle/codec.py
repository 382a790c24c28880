"""One key as bytes that are equal when Python calls the keys equal, and that sort as the keys do.

An encoding is a tag and a body, and none is the start of another, so encodings can be laid end to
end: that gives tuples, partition prefixes and secondary sort. The tags' order is the fixed order
of the types that Python cannot compare.
"""

import dataclasses
import datetime as dt
import math
import numbers
import struct
from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from functools import cache, partial
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from minimr.pickling import class_token

CLOSE = b"\0"  # ends a string or a tuple, and so sorts before anything longer
NONE, NUMBER, COMPLEX, TEXT, BYTES, DATE, DATETIME, TIME, ZONED_TIME, DELTA, ID, ENUM, TUPLE, SET, RECORD = (
    bytes([tag]) for tag in range(2, 17)
)
ZONED = b"\xf8"  # in no UTF-8 text, so that looking for it seldom gives a false alarm

EXACT, INEXACT = b"\0", b"\1"
ESCAPES = ((b"\1", b"\1\2"), (b"\0", b"\1\1"))  # keep CLOSE out of strings, and their order as it is
MAX_DEPTH = 100
MAX_DIGITS = 10_000

_SIGN, _ALL = 1 << 63, (1 << 64) - 1
_FLIP = bytes(reversed(range(256)))
_MICROSECOND = dt.timedelta(microseconds=1)
_Encoder: TypeAlias = Callable[[Any, int], bytes]


class BadKey(Exception):
    """Something was yielded that cannot be a key."""


def encode(key: Any, depth: int = 0) -> bytes:
    return _encoder(type(key))(key, depth)  # type: ignore[arg-type]


def decode(data: bytes, at: int = 0) -> tuple[Any, int]:
    """The key that starts at `at`, and where it ends. Only None, str, bytes and tuples of those come back."""
    tag, at = data[at : at + 1], at + 1
    if tag == NONE:
        return None, at
    if tag == TUPLE:
        members = []
        while data[at]:
            member, at = decode(data, at)
            members.append(member)
        return tuple(members), at + 1
    end = data.index(CLOSE, at)
    body = data[at:end]
    for plain, escaped in reversed(ESCAPES):
        body = body.replace(escaped, plain)
    return (body.decode(errors="surrogatepass") if tag == TEXT else body), end + 1


def kind_of(key: Any) -> str:
    """A name that keys share if they could be equal: "number", "str", "(str, number)"."""
    if isinstance(key, tuple):
        return f"({', '.join(map(kind_of, key))})"
    return {NUMBER: "number", TEXT: "str", BYTES: "bytes"}.get(encode(key)[:1], type(key).__name__)


def record_head(kind: type) -> bytes:
    """What a dataclass's fields follow. Instances of two classes are never equal."""
    return RECORD + _string(class_token(kind).encode())


@cache
def _encoder(kind: type) -> _Encoder:
    for bases, encoder in _ENCODERS:
        if issubclass(kind, bases):
            return encoder
    options = getattr(kind, "__dataclass_params__", None)
    if options and options.frozen and options.eq:
        names = [field.name for field in dataclasses.fields(kind) if field.compare]
        return partial(_record, record_head(kind), names)
    hint = "a dataclass must be frozen" if options else "use a tuple for a list and a frozenset for a set"
    raise BadKey(
        f"a key cannot be of type {kind.__name__}. Keys are None, numbers, str, bytes, dates and times, UUIDs, "
        f"Enums, and tuples, frozensets and frozen dataclasses of those; {hint}"
    )


def _string(data: bytes) -> bytes:
    for plain, escaped in ESCAPES:
        data = data.replace(plain, escaped)
    return data + CLOSE


def _members(members: Iterable[Any], depth: int) -> list[bytes]:
    if depth == MAX_DEPTH:
        raise BadKey(f"a key is nested more than {MAX_DEPTH} deep")
    return [encode(member, depth + 1) for member in members]


def _record(head: bytes, names: list[str], key: Any, depth: int) -> bytes:
    return head + b"".join(_members([getattr(key, name) for name in names], depth))


def _set(key: frozenset[Any], depth: int) -> bytes:
    """The size comes first, which puts a subset before its supersets."""
    return SET + len(key).to_bytes(4) + b"".join(sorted(_members(key, depth)))


def _enum(key: Enum, depth: int) -> bytes:
    return ENUM + _string(class_token(type(key)).encode()) + encode(key.value if isinstance(key, Flag) else key.name)


def _float(value: float) -> bytes:
    """Eight bytes that sort as floats do, with one zero, and one NaN above infinity."""
    if value != value:
        return _ALL.to_bytes(8)
    bits = int.from_bytes(struct.pack(">d", value + 0.0))
    return (bits ^ (_ALL if bits & _SIGN else _SIGN)).to_bytes(8)


def _rational(value: int | Fraction) -> bytes:
    """The float at or below the number, then whatever remains, exactly."""
    try:
        floor = float(value)
    except OverflowError:
        if max(abs(value.numerator), value.denominator).bit_length() > 7 * MAX_DIGITS:
            raise BadKey(f"a number in a key has more than {MAX_DIGITS:,} digits") from None
        floor = math.inf if value > 0 else -math.inf
    if floor == value:
        return NUMBER + _float(floor) + EXACT
    if floor > value:
        floor = math.nextafter(floor, -math.inf)
    remainder = Fraction(-1, value) if floor == -math.inf else value - Fraction(floor)
    return NUMBER + _float(floor) + INEXACT + _continued_fraction(*remainder.as_integer_ratio())


def _continued_fraction(above: int, below: int) -> bytes:
    """A greater term makes a greater number at even places and a smaller at odd ones. The last is infinite."""
    terms = []
    while below:
        term, above, below = above // below, below, above % below
        width = max(2, (term.bit_length() + 7) // 8)
        terms.append(width.to_bytes(2) + term.to_bytes(width))
    terms.append(b"\xff\xff")
    return b"".join(term.translate(_FLIP) if place % 2 else term for place, term in enumerate(terms))


def _real(key: Any, depth: int = 0) -> bytes:
    if isinstance(key, Decimal) and key.is_finite() and key and abs(key.adjusted()) > MAX_DIGITS:
        raise BadKey(f"a number in a key has more than {MAX_DIGITS:,} digits")
    try:
        return _rational(Fraction(*key.as_integer_ratio()))
    except OverflowError:
        return NUMBER + _float(float(key)) + EXACT
    except ValueError:
        return NUMBER + _float(math.nan) + EXACT


def _complex(key: complex, depth: int) -> bytes:
    return COMPLEX + _real(key.real) + _real(key.imag) if key.imag else _real(key.real)


def _span(span: dt.timedelta, nanoseconds: int = 0) -> bytes:
    return (span // _MICROSECOND * 1000 + nanoseconds + (1 << 79)).to_bytes(10)


def _datetime(key: dt.datetime, depth: int, nanoseconds: int = 0) -> bytes:
    if key != key:  # pandas' NaT
        return encode(math.nan)
    clock = dt.datetime.combine(key.date(), key.time()) - dt.datetime.min
    nanoseconds = getattr(key, "nanosecond", nanoseconds)
    offset = key.utcoffset()
    return DATETIME + _span(clock, nanoseconds) if offset is None else ZONED + _span(clock - offset, nanoseconds)


def _time(key: dt.time, depth: int) -> bytes:
    clock = dt.timedelta(hours=key.hour, minutes=key.minute, seconds=key.second, microseconds=key.microsecond)
    offset = key.utcoffset()
    return TIME + _span(clock) if offset is None else ZONED_TIME + _span(clock - offset)


def _numpy_time(key: Any, depth: int) -> bytes:
    if np.isnat(key):
        return encode(math.nan)
    if np.datetime_data(key.dtype)[0] == "ns":
        span, nanoseconds = dt.timedelta(microseconds=key.item() // 1000), key.item() % 1000
        if isinstance(key, np.timedelta64):
            return DELTA + _span(span, nanoseconds)
        return _datetime(dt.datetime(1970, 1, 1) + span, depth, nanoseconds)
    if isinstance(key.item(), int):
        raise BadKey(f"a key of type {key.dtype} has no equal among Python's dates and times")
    return encode(key.item())


# The first match counts, so an IntEnum is an int, and a datetime is not a date.
_ENCODERS: list[tuple[type | tuple[type, ...], _Encoder]] = [
    (type(None), lambda key, _: NONE),
    (str, lambda key, _: TEXT + _string(str.encode(key, errors="surrogatepass"))),
    (bytes, lambda key, _: BYTES + _string(key)),
    (tuple, lambda key, depth: TUPLE + b"".join(_members(key, depth)) + CLOSE),
    ((np.datetime64, np.timedelta64), _numpy_time),
    ((numbers.Integral, np.bool_), lambda key, _: _rational(int(key))),
    (float, lambda key, _: NUMBER + _float(key) + EXACT),
    ((Decimal, Fraction, np.floating), _real),
    ((complex, np.complexfloating), _complex),
    (dt.datetime, _datetime),
    (dt.date, lambda key, _: DATE + key.toordinal().to_bytes(4)),
    (dt.time, _time),
    (dt.timedelta, lambda key, _: DELTA + _span(key, getattr(key, "nanoseconds", 0))),
    (UUID, lambda key, _: ID + key.bytes),
    (frozenset, _set),
    (Enum, _enum),
]
