"""The codec against Python's own `==` and `<`."""

import datetime as dt
import math
from collections import namedtuple
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, Flag, IntEnum, StrEnum
from fractions import Fraction
from itertools import combinations, pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.shuffle.codec import MAX_DEPTH, BadKey, decode, encode

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)

Point = namedtuple("Point", "x y")
Colour = Enum("Colour", "RED GREEN")
Level = IntEnum("Level", "LOW HIGH")
Letter = StrEnum("Letter", "a b")
Mode = Flag("Mode", "READ WRITE")


@dataclass(frozen=True, order=True)
class Version:
    name: str
    number: int
    note: str = field(default="", compare=False)


texts = st.text("\0\1\2a\xff\ud800\uffff\U0001f600", max_size=4)
near_powers = st.builds(
    lambda sign, power, step: sign * 2**power + step,
    st.sampled_from([1, -1]),
    st.sampled_from([0, 52, 53, 54, 63, 64, 200, 1023, 1024, 1100]),
    st.integers(-2, 2),
)
numbers = st.one_of(
    near_powers,
    st.booleans(),
    st.floats(allow_nan=False),
    st.fractions(),
    st.decimals(-(10**9), 10**9, places=3),
    st.builds(lambda whole, part: whole + Fraction(1, part), near_powers, st.integers(1, 5)),
    st.builds(Fraction, st.integers(-3, 3), near_powers.filter(bool)),
)
offsets = st.sampled_from([dt.timezone(dt.timedelta(minutes=minutes)) for minutes in (0, 60, -330)])
ORDERED = {
    "numbers": numbers,
    "texts": texts,
    "bytes": st.lists(st.sampled_from([0, 1, 2, 255]), max_size=4).map(bytes),
    "dates": st.dates(),
    "datetimes": st.datetimes(),
    "zoned datetimes": st.datetimes(timezones=offsets),
    "times": st.times(),
    "zoned times": st.times(timezones=offsets),
    "spans": st.timedeltas(),
    "ids": st.uuids(),
    "tuples of text": st.lists(texts, max_size=3).map(tuple),
    "tuples of numbers": st.lists(near_powers, max_size=3).map(tuple),
    "dataclasses": st.builds(Version, texts, near_powers, texts),
}
anything = st.recursive(
    st.sampled_from(
        [None, 0, 1, 1.0, True, Decimal(1), 1 + 0j, 1j, "", "a", b"", b"a", *Colour, *Level, *Letter, *Mode]
    ),
    lambda keys: st.lists(keys, max_size=2).map(tuple) | st.frozensets(keys, max_size=2) | st.builds(Point, keys, keys),
    max_leaves=4,
)


@pytest.mark.parametrize("family", ORDERED)
@quick
@given(data=st.data())
def test_encodings_compare_as_their_keys_do(family, data):
    for a, b in combinations(data.draw(st.lists(ORDERED[family], min_size=4, max_size=10)), 2):
        assert (encode(a) == encode(b), encode(a) < encode(b)) == (a == b, a < b), (a, b)


@quick
@given(st.lists(anything, min_size=8, max_size=16))
def test_only_equal_keys_share_an_encoding_and_none_starts_another(keys):
    for a, b in combinations(keys, 2):
        assert encode(a).startswith(encode(b)) == encode(b).startswith(encode(a)) == (a == b), (a, b)


@quick
@given(st.recursive(st.none() | texts | ORDERED["bytes"], lambda keys: st.lists(keys, max_size=3).map(tuple)))
def test_strings_and_their_tuples_are_decoded(key):
    assert decode(encode(key) + b"more") == (key, len(encode(key)))


@quick
@given(st.frozensets(near_powers, max_size=4), st.frozensets(texts, min_size=1, max_size=2))
def test_a_subset_sorts_before_its_supersets(some, more):
    assert encode(some) < encode(some | more)


@pytest.mark.parametrize(
    "equals",
    [
        [1, 1.0, True, Decimal("1.00"), Fraction(1), 1 + 0j, Level.LOW, np.int8(1), np.float16(1), np.True_],
        [0, -0.0, Decimal("-0"), Decimal("0E+99999"), np.float32(-0.0)],
        [2**64 - 1, np.uint64(2**64 - 1), Decimal(2**64 - 1)],
        [10**400, Decimal("1E400"), Fraction(10**400)],
        [math.nan, -math.nan, Decimal("NaN"), np.float32("nan"), np.datetime64("NaT", "s")],
        [-math.inf, Decimal("-Infinity"), np.float32("-inf")],
        ["a", np.str_("a"), Letter.a],
        [(1, 2), Point(1.0, 2)],
        [Version("a", 1, "old"), Version("a", 1.0, "new")],
        [dt.datetime(2020, 1, 2, 3), np.datetime64("2020-01-02T03", "s"), np.datetime64("2020-01-02T03", "ns")],
        [dt.date(2020, 1, 2), np.datetime64("2020-01-02")],
        [dt.timedelta(seconds=-1), np.timedelta64(-1, "s"), np.timedelta64(-(10**9), "ns")],
    ],
    ids=lambda equals: repr(equals[0])[:30],
)
def test_equal_keys_of_different_types_share_an_encoding(equals):
    assert len(set(map(encode, equals))) == 1


def test_numbers_that_round_to_one_float_stay_apart_and_in_order():
    rising = [-math.inf, -(10**400), -(10**399), Decimal("-1E-400"), 0, Decimal("0.1"), 0.1, np.float32(0.1)]
    rising += [float(2**53), 2**53 + 1, 10**399, 10**400, math.inf, math.nan]
    assert all(a < b for a, b in pairwise(map(encode, rising)))


def test_the_repeated_hour_of_autumn_goes_by_instant():
    first = dt.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    second = first.replace(fold=1)
    assert encode(first) == encode(first.astimezone(dt.UTC)) < encode(second) == encode(second.astimezone(dt.UTC))


@pytest.mark.parametrize(("key", "name"), [([1], "list"), ({1}, "set"), (("a", {}), "dict"), (object(), "object")])
def test_other_types_are_refused_by_name(key, name):
    with pytest.raises(BadKey, match=f"type {name}"):
        encode(key)


def test_nesting_and_digits_have_limits():
    key = 1
    for _ in range(MAX_DEPTH):
        key = (key,)
    assert encode(key)
    for too_much in (key,), Decimal("1E999999999"), 1 << 1_000_000:
        with pytest.raises(BadKey, match="more than"):
            encode(too_much)
