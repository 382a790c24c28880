"""Values come back from a column with the types that they went in with."""

from collections import namedtuple
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.columns import concat, snapshot, to_column, to_list

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)

Point = namedtuple("Point", "x y")
ATOMS = [
    st.none(),
    st.booleans(),
    st.integers(-(2**63) - 1, 2**63),
    st.floats(),
    st.text("\0aé\ud83d\ude00\U0001f600", max_size=3),
    st.binary(max_size=3),
    st.dates(),
    st.datetimes(),
    st.lists(st.integers(), max_size=2),
]
kinds = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda fields: st.tuples(*fields)) | st.tuples(inner, inner).map(st.one_of)
    ),
    max_leaves=4,
)
lists = kinds.flatmap(lambda kind: st.lists(kind, max_size=10))


@quick
@given(lists, st.integers(0, 9))
def test_any_slice_of_a_column_gives_its_values_back(values, start):
    assert repr(to_list(to_column(values)[start:])) == repr(values[start:])
    assert repr(to_list(to_column([snapshot(value) for value in values]))) == repr(values)


@quick
@given(lists, lists)
def test_columns_of_any_types_can_be_joined(first, second):
    assert repr(to_list(concat([to_column(first), to_column(second)]))) == repr(first + second)


@pytest.mark.parametrize(
    "values",
    [[1, True], [1, 1.0], [1, Decimal(1)], [0.5, np.float64(0.5)], ["a", np.str_("a")], [(1, 2), Point(1, 2)]],
)
def test_equal_values_keep_their_own_types(values):
    assert [*map(type, to_list(to_column(values)))] == [*map(type, values)]
