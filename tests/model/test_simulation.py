from dataclasses import replace

import numpy as np
import pytest

from minimr.model import Parameters, ideal_seconds, simulate
from minimr.model.balancing import best_pairing, largest_first
from minimr.model.instances import partition_sizes

# From an independent implementation: hard static, hard dynamic, easy static, easy dynamic.
REFERENCE = [
    ({}, [2.013, 1.136, 1.012, 1.011]),
    ({"m": 10}, [1.294, 1.057, 1.003, 1.006]),
    ({"r": 2}, [1.519, 1.121, 1.000, 1.000]),
    ({"C": 1e-6}, [2.003, 1.069, 1.010, 1.006]),
    ({"a_red": 1e-4}, [1.990, 1.941, 1.012, 1.011]),
]


@pytest.mark.parametrize(("changes", "expected"), REFERENCE, ids=[str(changes) for changes, _ in REFERENCE])
def test_speedups_agree_with_an_independent_implementation(changes, expected):
    runs = [simulate(Parameters(**changes), instance) for instance in ("hard", "easy")]
    speedups = [times.speedup(method) for times in runs for method in ("static", "dynamic")]
    assert speedups == pytest.approx(expected, abs=0.005)


def test_equation_1_at_the_defaults_is_4099_75_seconds():
    assert ideal_seconds(Parameters()) == pytest.approx(4099.75, abs=0.005)


@pytest.mark.parametrize(("m", "r"), [(1000, 100), (100, 100), (7, 100), (13, 5), (1, 10), (10, 1), (1, 1)])
@pytest.mark.parametrize("width", [1, 3, 100])
def test_the_simulation_equals_equation_1_on_equal_loads(m, r, width):
    times = simulate(Parameters(m=m, r=r, l=width, delta=0, keys=1000), "hard")
    assert times.baseline == pytest.approx(times.ideal, rel=1e-12)


def test_one_partition_per_reducer_adds_only_the_masters_planning():
    p = Parameters(m=5, r=4, k=1, keys=1000, a_master=1)
    times = simulate(p, "hard")
    assert times.static - times.baseline == pytest.approx(4 * 5 + 4 * 2 + 4 * 2)


def test_the_dynamic_method_gains_nothing_when_reducing_is_free():
    times = simulate(Parameters(a_red=0, keys=1000), "hard")
    assert times.dynamic == times.baseline


def test_the_seed_decides_the_instance():
    p = Parameters(keys=1000)
    first, other, again = (simulate(replace(p, seed=seed), "easy") for seed in (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("instance", ["hard", "easy"])
def test_partitions_hold_all_of_the_map_output(instance):
    sizes = partition_sizes(Parameters(keys=1003), instance, 7)
    assert len(sizes) == 7
    assert sizes.sum() == pytest.approx(1e11)


def test_a_hard_instance_gives_the_heaviest_keys_to_the_first_partitions():
    shares = partition_sizes(Parameters(), "hard", 4) / 1e11
    assert shares == pytest.approx(np.array([7, 5, 3, 1]) / 16, abs=0.002)


def test_the_largest_partition_goes_to_the_least_loaded_reducer():
    assert largest_first(np.array([2.0, 3, 2, 3, 2]), 2).tolist() == [7, 5]


@pytest.mark.parametrize(
    ("backlog", "changes", "pairs", "seconds"),
    [
        ([12, 0], {"C": 0}, 1, 6),
        ([12, 0], {"C": 1}, 1, 8),
        ([12, 4], {"C": 0}, 1, 8),
        ([12, 1, 1, 0], {"C": 0}, 1, 6),
        ([12, 10, 0], {"C": 0}, 1, 10),
        ([12, 10, 0, 0], {"C": 1}, 2, 8),
        ([12, 10, 0, 0], {"C": 1, "l": 1}, 2, 9),
        ([12, 8.5, 0, 0], {"C": 1, "l": 1}, 1, 8.5),
        ([5, 5], {"C": 0}, 0, 5),
    ],
)
def test_pairs_are_added_while_the_job_ends_sooner(backlog, changes, pairs, seconds):
    pairing = best_pairing(Parameters(a_red=1, **changes), np.array(backlog, float))
    assert (pairing.pairs, pairing.seconds) == (pairs, pytest.approx(seconds))
