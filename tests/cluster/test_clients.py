"""A client that is killed, and the next run to its output."""

import pytest
from faults.runs import Runs
from faults.trouble import COUNT, SUMS, notes, read_sums, wait_for


@pytest.fixture
def killed(cluster, numbers):
    """The runs of a job on the cluster, the first of which was killed with most of its maps done."""
    with Runs(numbers.parent, cluster.address) as runs:
        process = runs.held("hold", "--no-backups")
        wait_for(lambda: len(spills(cluster)) >= 5)
        process.kill()
        process.wait()
        (runs.folder / "hold").unlink()
        (runs.folder / "log").unlink()
        yield runs


def spills(cluster):
    return [path for node in cluster.alive() for path in node.spills()]


def test_resume_uses_the_spills_on_the_nodes(cluster, killed):
    assert killed.finish("--resume")[0] == 0
    assert read_sums(killed.output) == SUMS
    assert len(notes(killed.folder / "log")) < COUNT
    assert not spills(cluster)


def test_resume_makes_again_what_went_with_a_node(cluster, killed):
    next(node for node in cluster.alive() if node.spills()).destroy()
    assert killed.finish("--resume")[0] == 0
    assert read_sums(killed.output) == SUMS


def test_a_fresh_run_clears_them(cluster, killed):
    assert killed.finish()[0] == 0
    assert read_sums(killed.output) == SUMS
    assert len(set(notes(killed.folder / "log"))) == COUNT
    assert not spills(cluster)
