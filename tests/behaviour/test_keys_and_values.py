"""Which keys group, how they sort, and what becomes of values."""

import datetime as dt
import math
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import minimr
from minimr import Job, Pairs

SKEWS = ["adaptive", "hash", "fine", "dynamic"]


@pytest.fixture
def groups(emit):
    """Each key that reduce gets, with the places of the keys in its group."""

    def groups(keys, **settings):
        pairs = [(key, {"place": place}) for place, key in enumerate(keys)]
        return emit(pairs, lambda key, values: [(key, [value["place"] for value in values])], **settings)

    return groups


@pytest.mark.parametrize("split_size", [2, 100])
@pytest.mark.parametrize("skew", SKEWS)
def test_equal_numbers_are_one_key_of_the_first_ones_type(groups, skew, split_size):
    ones = [1.0, 1, True, Decimal(1), np.int64(1)]
    result = groups(ones + [("a", one) for one in reversed(ones)], skew=skew, split_size=split_size, reducers=3)
    assert repr(sorted(result, key=str)) == repr([(("a", np.int64(1)), [5, 6, 7, 8, 9]), (1.0, [0, 1, 2, 3, 4])])


@pytest.mark.parametrize("keys", [[True, 1, 1.0], ["a", np.str_("a")], [np.str_("a"), "a"], [-0.0, 0.0]])
def test_combine_keeps_the_first_key_too(emit, keys):
    for split_size in 2, 100:
        assert repr(emit([(key, 1) for key in keys], combine=sum, split_size=split_size)) == repr(
            [(keys[0], len(keys))]
        )


def test_an_int_is_not_the_float_that_it_rounds_to(groups):
    assert groups([2**53 + 1, float(2**53), 2**53]) == [(2.0**53, [1, 2]), (2**53 + 1, [0])]


def test_all_nans_are_one_key(groups):
    assert repr(groups([math.nan, 1.0, float("nan"), Decimal("NaN")])) == "[(1.0, [1]), (nan, [0, 2, 3])]"


def test_zoned_times_group_by_instant(groups):
    first = dt.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    keys = [first.replace(fold=1), first, first.astimezone(dt.UTC)]
    assert repr(groups(keys)) == repr([(keys[1], [1, 2]), (keys[0], [0])])


def test_keys_that_python_cannot_order_have_a_fixed_order(groups):
    keys = [None, "a", b"a", 1, ("a", None), ("a", 1), UUID(int=1), dt.date.min, dt.time(1), frozenset({1}), ()]
    forwards = groups(keys)
    assert {key: place for key, (place,) in forwards} == {key: place for place, key in enumerate(keys)}
    assert list(dict(groups(keys[::-1], split_size=2))) == list(dict(forwards))


@pytest.mark.parametrize("split_size", [2, 100])
def test_awkward_strings_are_exact_and_sort_as_in_python(groups, split_size):
    keys = ["a\0b", "", "\ud800", "a", "a\0", "\1", "\0", "\U0001f600", "\ud83d\ude00", "\uffff", "é"]
    assert groups(keys, split_size=split_size) == sorted((key, [place]) for place, key in enumerate(keys))


def test_local_classes_come_back_as_themselves(emit):
    Point = namedtuple("Point", "x y")
    Colour = Enum("Colour", "RED GREEN")

    @dataclass(frozen=True)
    class Cell:
        at: Point
        colour: Colour

    things = [Point(1, 2), Colour.RED, Cell(Point(0, 0), Colour.GREEN)]
    result = dict(emit([(thing, thing) for thing in things * 2], lambda key, values: [(key, values[1])], split_size=2))
    assert result == {thing: thing for thing in things}
    assert {(type(key), type(value)) for key, value in result.items()} == {(kind, kind) for kind in map(type, things)}


@pytest.mark.parametrize("reduce", [None, minimr.identity])
def test_values_keep_their_types(emit, reduce):
    values = [1, True, 1.0, None, "x", b"x", bytearray(b"x"), (1, [2]), {3}, 2**80, dt.datetime.max, np.arange(2), ()]
    pairs = list(enumerate(values))
    for split_size in 2, 100:
        assert repr(emit(pairs, reduce, split_size=split_size)) == repr(pairs)


def test_a_function_can_be_a_value(workers):
    job = Job(lambda key, n: [(key, lambda x: x + n)], minimr.identity)
    assert dict(job.run(Pairs({"add": 2}), workers=workers))["add"](3) == 5


@pytest.mark.parametrize("where", ["map", "shuffled map", "reduce"])
def test_a_value_keeps_the_content_it_had_when_yielded(workers, where):
    def grow(key, value):
        items = []
        for number in range(3):
            items.append(number)
            yield number, items
            yield number, (items,)

    job = {"map": Job(grow), "shuffled map": Job(grow, minimr.identity), "reduce": Job(None, grow)}[where]
    values = [value for _, value in job.run(Pairs({0: 0}), workers=workers)]
    assert values == [[0], ([0],), [0, 1], ([0, 1],), [0, 1, 2], ([0, 1, 2],)]


def test_one_list_under_two_keys_is_two_lists(emit):
    def reduce(key, values):
        values[0].append(key)
        yield key, values[0]

    shared = [0]
    assert emit([("a", shared), ("b", shared)], reduce) == [("a", [0, "a"]), ("b", [0, "b"])]
