import pytest

import minimr


@pytest.fixture(scope="session")
def pool():
    with minimr.Workers(2) as workers:
        yield workers


@pytest.fixture(params=["inline", "processes"])
def workers(request):
    """Each backend in turn, for the tests of behaviour that must hold on all of them."""
    return 0 if request.param == "inline" else request.getfixturevalue("pool")
