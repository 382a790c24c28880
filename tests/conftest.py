import pytest

import minimr
from benchmarks.nodes import LocalNodes


@pytest.fixture(scope="session")
def pool():
    with minimr.Workers(2) as workers:
        yield workers


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    with LocalNodes(tmp_path_factory.mktemp("nodes"), 2) as nodes:
        yield nodes.client


@pytest.fixture(params=["inline", "processes", "dask"])
def workers(request):
    """Each backend in turn, for the tests of behaviour that must hold on all of them."""
    return (
        0
        if request.param == "inline"
        else request.getfixturevalue("pool" if request.param == "processes" else "client")
    )
