"""Whole columns of keys give the bytes that the codec gives one at a time, and come back as they were."""

import datetime as dt
import random
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr import columns
from minimr.shuffle import codec
from minimr.shuffle.keys import KeyEncoder, decode

quick = settings(derandomize=True, deadline=None, database=None, max_examples=30)

texts = st.text("\0\1\2\5aé\U0001f600", max_size=3)
ints = st.integers(-(2**63), 2**63 - 1)
KINDS = {
    "plain text": st.text("abé", max_size=3),
    "text": texts,
    "surrogates": st.text("a\ud83d\ude00\0", max_size=3),
    "bytes": st.lists(st.sampled_from([0, 1, 2, 255]), max_size=4).map(bytes),
    "ints": ints,
    "floats": st.floats(),
    "bools": st.booleans(),
    "dates": st.dates(),
    "nones": st.none(),
    "pairs of text": st.tuples(texts, texts),
    "pairs of plain text": st.tuples(st.text("ab", max_size=2), st.text("ab", max_size=2)),
    "uneven tuples": st.lists(texts, max_size=3).map(tuple),
    "mixed tuples": st.tuples(texts, ints, st.none(), st.tuples(st.floats(), st.binary(max_size=2))),
    "tuples of none": st.tuples(st.none()),
    "mixed": st.none() | texts | st.integers() | st.binary(max_size=2) | st.tuples(texts),
}


def check(keys, given_as=list):
    encoded, originals = KeyEncoder()(given_as(keys))
    assert [key for key, data in zip(keys, encoded.to_pylist(), strict=True) if data != codec.encode(key)] == []
    assert repr(columns.to_list(decode(encoded, originals))) == repr(keys)
    assert repr(columns.to_list(decode(encoded[1:], originals[1:]))) == repr(keys[1:])


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(data=st.data())
def test_a_column_is_encoded_as_its_keys_are_and_comes_back(kind, data):
    keys = data.draw(st.lists(KINDS[kind], min_size=2, max_size=8))
    check(keys)
    check(keys[1:], lambda _: columns.to_column(keys)[1:])


def test_powers_of_two_and_their_neighbours_are_exact():
    steps = [sign * (2**bit + more) for sign in (1, -1) for bit in range(13) for more in (-1, 0, 1)]
    keys = [sign * 2**power + step for sign in (1, -1) for power in range(64) for step in steps]
    check([key for key in keys if -(2**63) <= key < 2**63])


def test_ints_of_every_size_are_exact():
    chance = random.Random(0)
    check([chance.randrange(-(2**power), 2**power) for power in range(64) for _ in range(200)])


@quick
@given(st.lists(st.one_of(*map(KINDS.get, ["text", "bytes", "nones", "uneven tuples"])), min_size=1, max_size=4))
def test_decodable_keys_of_different_types_come_back_from_one_column(keys):
    encoded = columns.binary([codec.encode(key) for key in keys])
    assert columns.to_list(decode(encoded, columns.nothing(len(keys)))) == keys


def test_instants_that_python_calls_equal_are_not_taken_for_each_other():
    first = dt.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    check([first, first.replace(fold=1), (first,), (first.replace(fold=1),)])
