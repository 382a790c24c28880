"""The strategies in the real master, on a virtual clock. Keys are all one size unless a test says otherwise."""

from collections import Counter

import pytest

from minimr.master import STRATEGIES, Plan, Rules
from minimr.master.strategies.dynamic import best_moves
from minimr.master.virtual import Cluster, Costs, Item
from minimr.messages import END, START, partition_start


def run(skew, seconds_by_partition, workers=None, **costs):
    reducers = len(seconds_by_partition)
    keys = [
        Item(partition_start(number) + index.to_bytes(4), 100, seconds)
        for number, times in enumerate(seconds_by_partition)
        for index, seconds in enumerate(times)
    ]
    plan = Plan([(START, END, 1)], True, skew, reducers, 1, STRATEGIES[skew].partitions(reducers, 1, True))
    master = Cluster(plan, Costs([Item(START, 1, 0)], keys, **costs), workers or reducers, Rules(backups=False)).run()
    assert sum(commit.outcome.records for commit in master.ledger.pieces()) == len(keys)
    return master


def cut(master):
    return [attempt for attempt in master.history if attempt.fate == "cut"]


@pytest.mark.parametrize(
    ("loads", "moves"),
    [
        ([10, 8, 2, 0], [(0, 3, 5), (1, 2, 3)]),
        ([10, 4, 2, 0], [(0, 3, 5)]),  # the second would end before the first pair does
        ([10, 10, 0, 0], [(0, 3, 5), (1, 2, 5)]),
        ([9, 6, 0], [(0, 2, 4.5)]),
        ([5, 5], []),
    ],
)
def test_dynamic_adds_pairs_while_that_brings_the_end_nearer(loads, moves):
    assert best_moves(dict(enumerate(loads))) == moves


def test_dynamic_stops_everyone_once_when_the_first_reducer_finishes():
    master = run("dynamic", [[0.01] * count for count in (700, 500, 300, 100)])
    assert [attempt.ended for attempt in cut(master)] == pytest.approx([1.0] * 3, abs=0.05)
    assert master.ended == pytest.approx(4, abs=0.15)


def test_dynamic_waits_until_the_last_reducer_has_sorted():
    master = run("dynamic", [[0.01] * 1000, [0.01] * 10], sort_pace=2e-5)
    assert [attempt.ended for attempt in cut(master)] == pytest.approx([2.0], abs=0.05)


def test_dynamic_gives_a_tail_to_one_reducer_only():
    assert run("dynamic", [[0.01] * 800, [], [], []]).ended == pytest.approx(4, abs=0.15)


def test_dynamic_does_not_hold_the_others_up_for_one_long_key_and_pairs_its_reducer_later():
    master = run("dynamic", [[3.0] + [0.01] * 200, [0.01] * 300, [], []])
    resumed = [attempt.started for attempt in master.history if attempt.started > 0.01]
    assert resumed == pytest.approx([0.2, 0.2, 3, 3], abs=0.05)
    assert master.ended == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("skew", ["hash", "fine"])
def test_static_strategies_never_cut(skew):
    master = run(skew, [[0.01] * 300, []])
    assert (cut(master), master.ended) == ([], pytest.approx(3))


def test_adaptive_shares_out_cost_that_size_does_not_show():
    master = run("adaptive", [[0.1] * 160] + [[0.001] * 160] * 7)
    assert master.ended < 1.15 * (16 + 7 * 0.16) / 8


def test_adaptive_leaves_even_work_alone():
    assert not cut(run("adaptive", [[0.01] * 100] * 4))


def test_adaptive_never_runs_more_than_r_reduces_at_once():
    assert run("adaptive", [[0.1] * 40, [0.001] * 40], workers=8).ended >= 2


def test_adaptive_cuts_many_attempts_at_once_when_many_workers_idle():
    master = run("adaptive", [[0.02] * 100] * 50 + [[0.0001] * 100] * 50)
    assert master.ended < 1.25


@pytest.mark.parametrize(("skew", "sharers"), [("adaptive", 8), ("dynamic", 1)])
def test_only_adaptive_shares_a_slow_split(skew, sharers):
    records = [Item(index.to_bytes(4), 10, 0.1) for index in range(64)]
    master = Cluster(Plan([(START, END, 640)], False, skew, 8), Costs(records), 8, Rules(backups=False)).run()
    assert len(Counter(attempt.worker for attempt in master.history)) == sharers
