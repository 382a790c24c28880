from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from minimr.study.agreement import Summary, example


@dataclass
class Mean:
    value: float


def differ(one, other):
    return Summary(one).differences(Summary(other))


def test_order_does_not_matter():
    pairs = [(number % 7, number / 3) for number in range(1000)]
    assert not differ(pairs, pairs[::-1])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1),
        (0.1 + 0.2 - 0.3, 0.0),
        ({"a": 1, "b": [0.1 + 0.2]}, {"b": [0.3], "a": 1}),
        ({0, 8}, {8, 0}),
        (np.array([0.1 + 0.2]), np.array([0.3])),
        (Mean(0.1 + 0.2), Mean(0.3)),
        (float("nan"), float("nan")),
        ([10**5000], [10**5000]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_equal_values_and_sums_that_differ_in_their_last_bits_agree(one, other):
    assert not differ([("key", one)], [("key", other)])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1.0, 1.000001),
        (10**18, 10**18 + 1),
        (1, "0x1"),
        ([1, 2], [2, 1]),
        ((1.0, 2.0), (2.0, 1.0)),
        (float("inf"), float("nan")),
        (Mean(1.0), Mean(2.0)),
        (date(2020, 1, 1), date(2020, 1, 2)),
        (Decimal(1), Decimal(2)),
        (np.arange(5000), np.arange(5000) + (np.arange(5000) == 2500)),
    ],
)
def test_other_values_differ(one, other):
    assert differ([("key", one)], [("key", other)])


def test_a_repeated_pair_is_a_difference_and_can_be_found():
    pairs = [(number, "x") for number in range(100)]
    assert example(pairs, differ(pairs, [*pairs, (42, "x")])) == (42, "x")


def test_values_that_change_keys_are_a_difference():
    assert differ([("a", 1.0), ("b", 2.0)], [("a", 2.0), ("b", 1.0)])
