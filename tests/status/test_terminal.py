import io
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import minimr
from minimr.status.cursor import ERASE_BELOW
from minimr.status.words import duration, size

SCRIPT = """
import minimr, os, sys, time
def wait(path, line):
    minimr.count("[red]\\x1b[2J\\n")
    print("from a worker")
    while line == "a" and not os.path.exists("go"):
        time.sleep(0.01)
    yield line, 1
minimr.Job(wait, combine=sum).run("in.txt", workers=int(sys.argv[1]))
print(sorted({"rich", "http.server"} & set(sys.modules)))
"""


def on_a_terminal(workers, go_after):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    with subprocess.Popen([sys.executable, "-c", SCRIPT, workers], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
                if go_after in shown:
                    open("go", "w").close()
    return shown.decode()


def test_bars_move_within_a_task_and_give_way_to_prints_and_the_summary():
    shown = on_a_terminal("1", go_after=b"50%")
    assert "━" in shown
    assert f"{ERASE_BELOW}from a worker" in shown
    assert f"{ERASE_BELOW}Done in" in shown
    assert "2 records (6 B) in, 2 pairs" in shown
    assert "[red]\\x1b[2J\\n: 2" in shown


def test_a_job_in_the_calling_process_leaves_the_cursor_to_the_debugger():
    shown = on_a_terminal("0", go_after=b"worker")
    assert "Done in" in shown
    assert "\x1b" not in shown


def test_a_piped_job_is_quiet_and_imports_no_view():
    open("go", "w").close()
    done = subprocess.run([sys.executable, "-c", SCRIPT, "1"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "from a worker\n" * 2)


def test_a_notebook_gets_one_line_that_is_rewritten(monkeypatch, pool):
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", cell)
    minimr.Job(lambda key, value: time.sleep(0.8)).run(minimr.Pairs([(1, 1)]), workers=pool, progress=True)
    assert cell.getvalue().startswith("\rmap ")
    assert cell.getvalue().rpartition("\r")[2].startswith("Done in")
    assert "\x1b" not in cell.getvalue()


@pytest.mark.parametrize(
    ("word", "value", "text"),
    [
        (size, 0, "0 B"),
        (size, 999_600, "1.0 MB"),
        (size, 123_456_789, "123 MB"),
        (duration, 0.256, "0.26 s"),
        (duration, 59.99, "1 min 00 s"),
        (duration, 3725, "1 h 02 min"),
    ],
)
def test_figures_are_rounded_for_reading(word, value, text):
    assert word(value) == text
