import os
import subprocess
import sys
from textwrap import dedent

import pytest

import minimr


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file in the test's folder, and returns its path as a `str`."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def emit(workers, write):
    """Runs a job whose map yields these pairs, one for each line of `in.txt`, and lists the result."""

    def emit(pairs, reduce=None, *, combine=None, order_by=None, partition=None, **settings):
        path = write("in.txt", "".join(f"{number}\n" for number in range(len(pairs))))
        job = minimr.Job(
            lambda _, line: [pairs[int(line)]], reduce, combine=combine, order_by=order_by, partition=partition
        )
        return list(job.run(path, workers=workers, **settings))

    return emit


@pytest.fixture
def wordcount():
    return minimr.Job(lambda _, line: [(word, 1) for word in line.split()], combine=sum)


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's folder, and returns what it printed."""

    def python(*arguments, input="", **environment):
        done = subprocess.run(
            [sys.executable, *map(dedent, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python
