"""Thousands of seeded schedules of faults. `mayhem.check` runs after every event, and the result is checked here."""

from collections import Counter

import pytest
from master.mayhem import Mayhem

from minimr.master import STRATEGIES, Ledger

SCHEDULES = 500  # of each kind of step


def check_result(cluster):
    master, ledger = cluster.master, cluster.master.ledger
    assert master.error is None
    pieces = [cluster.disk[path] for path in cluster.pieces(master)]
    last = cluster.keys if master.plan.shuffled else cluster.records
    assert [position for positions, _ in pieces for position in positions] == last.positions
    if master.plan.shuffled:
        counted = tuple(row for lo in sorted(ledger.maps) for row in ledger.maps[lo].outcome.counters.items())
        assert [position for position, _ in counted] == cluster.records.positions
        assert all(read == counted for _, read in pieces), "a reduce that saw a replaced run has survived"
    assert sorted(bad.key for commit in ledger.commits() for bad in commit.outcome.skipped) == sorted(cluster.bad)
    assert ledger.skipped == len(cluster.bad)
    assert Ledger(cluster.journal).commits() == ledger.commits()


@pytest.mark.parametrize("skew", [*STRATEGIES, None])
def test_every_record_is_committed_once_and_the_job_ends(skew):
    seen = Counter()
    for seed in range(SCHEDULES):
        cluster = Mayhem(f"{skew} {seed}", skew)
        try:
            cluster.run()
            check_result(cluster)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        cluster.note()
        seen += cluster.seen
    expected = {"worker_deaths", "retries", "backups", "restarts", "Lost", "Kill"}
    expected |= {"merge", "voided"} if skew else set()
    expected |= set() if skew in ("hash", "fine") else {"cuts"}
    assert expected <= seen.keys(), "the schedules no longer reach every mechanism"
