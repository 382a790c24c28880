from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.master import STRATEGIES, Plan
from minimr.messages import END, START, Mark, partition_at, partition_start

MB = 1 << 20


def strategy(name, reducers, k=10, custom=False):
    partitions = STRATEGIES[name].partitions(reducers, k, custom)
    return STRATEGIES[name](Plan([], True, name, reducers, k, partitions))


def key(number):
    return b"k" + number.to_bytes(4)


def keys(sizes):
    return [Mark(key(number), size) for number, size in enumerate(sizes)]


def partitions(sizes):
    return [Mark(partition_start(number), size) for number, size in enumerate(sizes)]


@pytest.mark.parametrize("name", STRATEGIES)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 4 * MB), max_size=60), st.integers(1, 6), st.integers(1, 4), st.booleans())
def test_ranges_cover_every_key_once_and_never_span_partitions(name, sizes, reducers, k, custom):
    policy = strategy(name, reducers, k, custom)
    count = policy.step.partitions
    samples = sorted(
        Mark((partition_start(size % count) if count else b"") + position, size) for position, size in keys(sizes)
    )
    ranges = sorted(policy.plan(samples))
    assert (ranges[0].lo, ranges[-1].hi) == (START, END)
    assert all(one.lo < one.hi == other.lo for one, other in pairwise(ranges))
    assert sum(each.size for each in ranges) == sum(sizes)
    for each in ranges if count else ():
        inside = {partition_at(position) for position, _ in samples if each.lo <= position < each.hi}
        assert inside <= {partition_at(each.lo)}


def test_hash_gives_each_reducer_its_partition_whatever_the_sizes():
    ranges = strategy("hash", 3).plan(partitions([100, 0, 1]))
    assert [(each.size, each.reducer) for each in ranges] == [(100, 0), (0, 1), (1, 2)]


def test_fine_gives_the_largest_first_to_the_least_loaded():
    ranges = strategy("fine", 2, k=3).plan(partitions([2, 7, 3, 5, 4, 1]))
    assert [(each.size, each.reducer) for each in ranges] == [(7, 0), (5, 1), (4, 1), (3, 0), (2, 1), (1, 0)]


def test_adaptive_cuts_even_data_into_kr_like_ranges_for_any_reducer():
    ranges = strategy("adaptive", 4, k=5).plan(keys([MB] * 1000))
    assert Counter((each.size, each.reducer) for each in ranges) == {(50 * MB, None): 20}


def test_adaptive_gives_small_data_one_range_for_each_reducer():
    assert len(strategy("adaptive", 4).plan(keys([10] * 1000))) == 4


def test_adaptive_starts_heavy_keys_first_and_alone():
    sizes = [MB] * 1000
    sizes[700], sizes[701], sizes[20] = 500 * MB, 300 * MB, 200 * MB
    ranges = strategy("adaptive", 4).plan(keys(sizes))
    alone = [[number for number in range(1000) if each.lo <= key(number) < each.hi] for each in ranges[:3]]
    assert alone == [[700], [701], [20]]
    assert all(each.size for each in ranges)
