import collections
import dataclasses
import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.pickling import class_token, freeze


def thaw(value):
    return pickle.loads(freeze(value))


def make_class():
    @dataclasses.dataclass
    class Point:
        x: object

    return Point


scalars = st.none() | st.integers() | st.text() | st.binary() | st.dates() | st.fractions()
values = st.recursive(scalars, lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(scalars, v), max_leaves=8)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(values)
def test_values_come_back_equal(value):
    assert thaw(value) == value


def test_a_value_is_frozen_as_it_was_whatever_came_before():
    value, frozen = [], []
    for item in ("a", "b" * 200_000, list(range(100_000)), "c"):
        value[:] = [item]
        frozen.append(freeze(value))
    assert [pickle.loads(data) for data in frozen] == [["a"], ["b" * 200_000], [list(range(100_000))], ["c"]]


def test_a_local_class_costs_a_token_and_outlives_its_function():
    frozen = freeze(make_class()(1))
    gc.collect()
    assert len(frozen) < 200
    assert pickle.loads(frozen).x == 1


def test_classes_of_one_name_stay_apart():
    first, second = make_class(), make_class()
    assert [type(value) for value in thaw([first(1), second(1)])] == [first, second]
    assert class_token(first) != class_token(second)


def test_an_importable_class_is_known_by_its_name():
    assert (class_token(Fraction), class_token(int)) == ("fractions:Fraction", "builtins:int")


def test_what_only_cloudpickle_takes_is_taken():
    point = make_class()
    counts, kind, keys, module = thaw([collections.defaultdict(lambda: point(0)), type(None), {1: 2}.keys(), gc])
    assert (counts["new"], kind, list(keys), module) == (point(0), type(None), [1], gc)


def test_a_failure_names_the_type_and_spoils_no_later_value():
    with pytest.raises(TypeError, match="lock"):
        freeze(["x" * 100_000, threading.Lock()])
    assert thaw(["x"]) == ["x"]


def test_freezing_inside_freezing_and_in_threads_is_safe():
    @dataclasses.dataclass
    class Nested:
        inner: list

        def __reduce__(self):
            return pickle.loads, (freeze(self.inner),)

    with ThreadPoolExecutor(4) as threads:
        thawed = list(threads.map(lambda n: thaw([n, Nested([n])]), range(3000)))
    assert thawed == [[n, [n]] for n in range(3000)]
