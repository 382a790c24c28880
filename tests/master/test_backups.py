"""Who gets a backup, on the virtual clock, where no noise can blur it."""

from dataclasses import replace

import pytest

from minimr.master import STRATEGIES, Plan, Rules
from minimr.master.virtual import Cluster, Costs, Item
from minimr.messages import partition_start


def maps(seconds, workers, skew="hash", backups=True, kind=Cluster):
    """A step with no shuffle, given the seconds of each record of each task."""
    records = [
        Item(task.to_bytes(2) + bytes([index]), 100, cost)
        for task, costs in enumerate(seconds)
        for index, cost in enumerate(costs)
    ]
    splits = [(task.to_bytes(2), (task + 1).to_bytes(2), 100 * len(costs)) for task, costs in enumerate(seconds)]
    return kind(Plan(splits, shuffled=False, skew=skew), Costs(records, tick=0.05), workers, Rules(backups=backups))


@pytest.mark.parametrize(("tasks", "workers"), [(4, 4), (16, 8), (4000, 2000)])
@pytest.mark.parametrize("records", [1, 10])
def test_one_slow_worker_gets_one_backup_that_halves_the_time(tasks, workers, records):
    def run(backups):
        cluster = maps([[0.5 / records] * records] * tasks, workers, backups=backups)
        cluster.slowness[0] = 10
        return cluster.run()

    helped, alone = run(True), run(False)
    assert (helped.tally["backups"], alone.tally["backups"]) == (1, 0)
    assert helped.ended < alone.ended / 2
    assert helped.history[0].fate == "cancelled"


@pytest.mark.parametrize("skew", STRATEGIES)
@pytest.mark.parametrize(
    "seconds",
    [[[0.001], [0.1]], [[0.1] * 2, [0.1] * 100], [[1.0] * 5] * 5, [[0.1] * 20, [0.25] * 20]],
    ids=["tiny", "unequal", "a last round", "somewhat slower data"],
)
def test_healthy_maps_get_no_backup(seconds, skew):
    assert not maps(seconds, 4, skew).run().tally["backups"]


def test_a_worker_that_has_always_been_slow_still_gets_a_backup():
    cluster = maps([[0.1]] * 120, 2, "adaptive")
    cluster.slowness[0] = 100
    master = cluster.run()
    assert master.tally["backups"] == 1
    assert master.ended < 14


def test_slow_data_is_cut_rather_than_backed_up():
    master = maps([[0.01] * 100] * 4 + [[0.1] * 100] * 4, 8, "adaptive").run()
    assert master.tally["cuts"]
    assert not master.tally["backups"]


def test_a_late_worker_may_take_as_long_over_its_first_import_as_the_others_did():
    class Importing(Cluster):
        def start(self, worker, task):
            first = all(attempt.worker != worker for attempt in self.master.history[: task.attempt])
            super().start(worker, task)
            if first:
                self.efforts[worker] = replace(self.efforts[worker], restart=2.0)
                self.expect(self.efforts[worker])

    cluster = maps([[0.01]] * 20, 1, kind=Importing)
    cluster.after(1.9, cluster.join)
    assert not cluster.run().tally["backups"]


@pytest.mark.parametrize("count", [1, 200], ids=["one heavy key", "many keys"])
def test_a_large_hash_partition_gets_no_backup(count):
    keys = [Item(partition_start(number) + b"k", 1000, 0.1) for number in range(3)]
    keys += [Item(partition_start(3) + bytes([number]), 200_000 // count, 20 / count) for number in range(count)]
    plan = Plan([(b"a", b"b", 1)], skew="hash", reducers=4, partitions=4)
    assert not Cluster(plan, Costs([Item(b"a", 1, 0.1)], keys), 4).run().tally["backups"]
