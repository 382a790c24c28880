import time

import pytest

import minimr
from minimr.study.costs import Timed, profile_of
from minimr.study.findings import Point
from minimr.study.replay import replay

PAIRS = minimr.Pairs([(f"key {number}", "x") for number in range(3000) for _ in range(1 + number % 5)])


def timed(reduce):
    return [minimr.Job(reduce=Timed(reduce)).run(PAIRS, workers=0) for _ in range(2)]


def one_slow_key(key, values):
    yield key, len(values)
    if key == "key 1234":
        time.sleep(0.2)


@pytest.fixture(scope="module")
def results():
    return timed(one_slow_key)


def test_a_key_is_timed_to_the_end_of_its_generator(results):
    profile = profile_of(*results, work=1.0)
    assert (profile.count, profile.heaviest[0][:2]) == (3000, ("key 1234", 5))
    assert profile.heaviest[0].seconds >= 0.2
    assert profile.total == pytest.approx(1.0)


def test_a_key_that_was_slow_in_only_one_run_is_not_heavy(results):
    steady, _ = timed(lambda key, values: None)
    assert profile_of(results[0], steady, work=1.0).heaviest[0].seconds < 0.1


def test_many_keys_are_thinned_but_keep_their_totals_and_their_heavy_ones(results):
    whole, thin = profile_of(*results, 1.0), profile_of(*results, 1.0, most=100)
    assert len(thin.keys) <= 100
    assert whole.heaviest[0] in thin.keys
    assert thin.total == pytest.approx(whole.total)
    assert sum(key.records for key in thin.keys) == 9000


@pytest.mark.parametrize("reduce", [None, minimr.identity])
def test_without_a_function_to_time_the_largest_keys_are_the_heaviest(reduce):
    assert [key.records for key in profile_of(*timed(reduce), 1.0).heaviest] == [5] * 5


@pytest.mark.parametrize("partition", [None, lambda key, n: len(key) % n])
def test_a_replay_has_the_partitions_of_a_real_run(results, partition):
    job = minimr.Job(reduce=minimr.identity, partition=partition)
    real = job.run(PAIRS, workers=0, skew="hash", reducers=7).report["steps"][0]
    replayed = replay(profile_of(*results, 1.0), "hash", Point(7, 7, 10), partition)
    assert [each["records"] for each in replayed["reducers"]] == [each["records"] for each in real["reducers"]]


@pytest.mark.parametrize("skew", ["hash", "fine", "dynamic", "adaptive"])
def test_a_replay_does_all_the_work_and_cannot_beat_the_costliest_key(results, skew):
    profile = profile_of(*results, 1.0)
    replayed = replay(profile, skew, Point(30, 30, 4))
    assert sum(each["records"] for each in replayed["reducers"]) == 9000
    assert replayed["reduce_seconds"] >= profile.heaviest[0].seconds


def test_a_partition_that_fails_for_the_simulated_reducers_is_a_clear_error(results):
    with pytest.raises(minimr.JobError, match=r"partition\(key, 3\) must give 0 to 2"):
        replay(profile_of(*results, 1.0), "hash", Point(3, 3, 1), lambda key, n: 5)
