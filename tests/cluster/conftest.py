import pytest
from faults.conftest import log, marker, numbers  # noqa: F401

from benchmarks.nodes import LocalNodes


@pytest.fixture(scope="session")
def three_nodes(tmp_path_factory):
    with LocalNodes(tmp_path_factory.mktemp("cluster"), 3) as nodes:
        yield nodes


@pytest.fixture
def cluster(three_nodes):
    """Three live nodes: whatever a test has destroyed or added is put right before the next."""
    for node in three_nodes.alive()[3:]:
        node.destroy()
    for _ in range(3 - len(three_nodes.alive())):
        three_nodes.add()
    three_nodes.wait()
    return three_nodes
