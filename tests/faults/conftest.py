import pytest
from faults.trouble import COUNT


@pytest.fixture
def numbers(tmp_path):
    """The number n is on line n + 1, and every line has three bytes."""
    path = tmp_path / "numbers.txt"
    path.write_text("".join(f"{number:02}\n" for number in range(COUNT)))
    return path


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"
