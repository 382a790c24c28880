"""Snapshots of real masters on a virtual clock."""

import json
import logging
from itertools import pairwise

import pytest
from msgspec.structs import replace

from minimr.master import Plan, Rules
from minimr.master.virtual import Cluster, Costs, Item
from minimr.messages import Commit, Died, Outcome, Tick
from minimr.status.diagnosis import diagnose
from minimr.status.events import Events
from minimr.status.snapshot import Key, Load
from minimr.status.timeline import MOST_SPANS
from minimr.status.totals import Totals
from minimr.status.watch import Watch
from minimr.tasks.stage import Code


class Watched(Cluster):
    def __init__(self, splits, per_split, workers, seconds=0.01, every=1, **rules):
        records = [Item(b"r" + n.to_bytes(4), 100, seconds) for n in range(splits * per_split)]
        keys = [Item(b"k" + n.to_bytes(4), len(records), 0.05) for n in range(100)]
        bounds = [b"r" + (n * per_split).to_bytes(4) for n in range(splits + 1)]
        plan = Plan([(lo, hi, 100 * per_split) for lo, hi in pairwise(bounds)], reducers=workers)
        super().__init__(plan, Costs(records, keys), workers, Rules(**rules))
        self.watch, self.snapshots, self.ticks, self.every = Watch([Code([len], max)], 0.0), [], 0, every

    def tell(self, event):
        super().tell(event)
        self.ticks += isinstance(event, Tick)
        if isinstance(event, Tick) and self.ticks % self.every == 0:
            self.snapshots.append(self.watch.snapshot([self.master]))

    def final(self):
        return self.watch.snapshot([self.run()], "done")


def test_progress_moves_within_a_task_and_foretells_the_end():
    cluster = Watched(splits=2, per_split=1000, workers=2)
    final = cluster.final().steps[0]
    for phase in range(3):
        fractions = [snapshot.steps[0].phases[phase].fraction for snapshot in cluster.snapshots]
        assert all(after >= before - 0.02 for before, after in pairwise(fractions))
        assert len(set(fractions)) > 20
        assert final.phases[phase].fraction == 1
    halfway = next(flow for each in cluster.snapshots if (flow := each.steps[0].phases[0]).fraction > 0.6)
    assert (halfway.done, halfway.active) == (0, 2)
    assert halfway.seconds_left == pytest.approx(4, rel=0.05)
    assert set(final.shards) == {1}


def test_many_tasks_give_a_small_snapshot_that_keeps_every_death():
    cluster = Watched(splits=6000, per_split=1, workers=4, every=50)
    for second in (1, 5, 9):
        cluster.after(second + 0.005, lambda: cluster.replace(Died(min(cluster.efforts), "was killed", killed=True)))
    final = cluster.final()
    (step,) = final.steps
    assert len(step.attempts) <= MOST_SPANS
    assert sum(span.count for span in step.attempts) == len(cluster.master.history)
    assert [span.fate for span in step.attempts].count("died") == final.worker_deaths == final.error_count == 3
    assert [worker.state for worker in final.workers].count("died") == 3
    assert (step.maps, step.input_bytes) == (len(cluster.master.ledger.maps), 600_000)
    assert len(json.dumps(final.as_dict())) < 400_000


def test_cuts_and_backups_are_marked_and_logged(caplog):
    cluster = Watched(splits=8, per_split=50, workers=4, every=50)
    cluster.slowness[0] = 500
    events = Events(cluster.master)
    final = cluster.final()
    with caplog.at_level(logging.INFO, "minimr"):
        events.log_new()
    spans = final.steps[0].attempts
    assert sum(span.backup for span in spans) == final.backups == caplog.text.count("backs up") > 0
    assert sum(span.fate == "cut" for span in spans) == final.cuts == caplog.text.count("cut a")
    assert "maps done" in caplog.text


def test_totals_forget_a_commit_that_is_taken_back():
    def commit(lo, count):
        return Commit("reduce", lo, lo + b"z", Outcome(counters={"n": count}))

    table = {b"a": commit(b"a", 1), b"b": commit(b"b", 10)}
    totals = Totals().following(table, 0)
    del table[b"a"]
    table[b"a"] = commit(b"a", 2)
    assert (totals := totals.following(table, 0)).counters == {"n": 12}
    table[b"b"] = commit(b"b", 20)
    assert totals.following(table, 1).counters == {"n": 22}


@pytest.fixture(scope="module")
def healthy():
    return Watched(splits=4, per_split=10, workers=2, every=1000).final().steps[0]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, None),
        ({"keys": [Key("'the'", 9, 9, 2.0)]}, "One key, 'the', took 40% of the reduce time"),
        ({"keys": [Key("'the'", 9, 9, 0.6)]}, None),
        ({"user_seconds": {"map": 8.0}, "task_seconds": 10.0}, "about 80%, went to your map"),
        ({"user_seconds": {"map": 0.08}, "task_seconds": 0.1}, None),
        ({"skew": "hash", "reducers": [Load(1, 1, 9.0), Load(1, 1, 1.0)]}, "slowest reducer took 9.0 s"),
        ({"spill_bytes": 10**8, "reducers": [Load(10**7, 1, 1.0)]}, "a combiner would shrink"),
        ({"spill_bytes": 10**8, "reducers": [Load(10**7, 1, 1.0)], "combinable": False}, None),
        ({"spill_bytes": 10**8, "reducers": [Load(10**7, 1, 1.0)], "output_records": 10**7}, None),
        ({"wasted_seconds": 5.0, "task_seconds": 5.0}, "50% of the workers' time"),
    ],
)
def test_a_diagnosis_is_given_only_where_the_figures_support_it(healthy, changes, said):
    sentences = diagnose([replace(healthy, **changes)])
    assert [said in sentence for sentence in sentences] == ([True] if said else [])
