import os
import subprocess
import sys
from textwrap import dedent

import pytest

WORKER = """
import pickle, sys
from minimr.pickling import freeze
from minimr.shipping import unpack
while sys.stdin.buffer.peek(1):
    parcel, values = pickle.load(sys.stdin.buffer)
    function = unpack(parcel)
    pickle.dump(freeze(function(*map(pickle.loads, values))), sys.stdout.buffer)
    sys.stdout.flush()
"""
PRELUDE = f"""
def start_worker():
    import os, pickle, subprocess, sys
    from minimr.shipping import pack
    env = dict(os.environ, OMP_NUM_THREADS="1", PYTHONHASHSEED="0")
    worker = subprocess.Popen([sys.executable, "-c", {WORKER!r}], stdin=-1, stdout=-1, env=env, cwd="/")
    def call(function, *frozen):
        pickle.dump((pack(function), frozen), worker.stdin)
        worker.stdin.flush()
        return pickle.loads(pickle.load(worker.stdout))
    return call
"""


@pytest.fixture
def script(tmp_path):
    """Runs source as a script beside some modules, and returns what it prints.

    `start_worker()` gives it a function that calls another, with frozen arguments, in one warm worker process.
    """

    def run(source, modules=None, seed=1):
        for name, text in {"script.py": PRELUDE + dedent(source), **(modules or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(dedent(text))
        env = dict(os.environ, PYTHONHASHSEED=str(seed), PYTHONDONTWRITEBYTECODE="1")
        done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
