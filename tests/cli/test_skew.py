import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "skew.md"
NAMES = ["hash", "fine", "dynamic", "adaptive"]
WORDS = """
import minimr, random, time
def words(path, line):
    for word in line.split():
        yield word, 1
def total(word, ones):
    print("noise")
    time.sleep(0.003 * len(ones))
    yield word, sum(ones)
job = minimr.Job(words, total)
combined = minimr.Job(words, combine=sum)
mapped = minimr.Job(words)
empty = minimr.Job(lambda path, line: None, total)
unsteady = minimr.Job(words, lambda word, ones: [(word, random.random())])
chained = combined.then(minimr.Job(lambda word, count: [(count, 1)] * 10, total)).then(minimr.Job())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("[bold]\x1b[2J " * 30 + "\na b c a\n")
    Path("job.py").write_text(WORDS)


def skew(line, status=0, **env):
    command = [sys.executable, "-m", "minimr", "skew", "--workers", "2", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=os.environ | env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_tables_name_each_strategy_and_show_keys_as_text():
    out = skew("job.py in.txt --repeat 1").stdout
    assert all(re.search(rf"^{name} +\d.*\dx", out, re.MULTILINE) for name in NAMES)
    assert r"'[bold]\x1b[2J'" in out
    assert "\x1b" not in out
    assert "the costliest key" in out
    assert "The results agree" in out
    assert "noise" not in out


def test_json_has_every_run_of_every_point_of_a_sweep():
    study = json.loads(skew("job.py in.txt --json --repeat 2 --reducers 1,3 --partitions-per-reducer 2,4").stdout)
    assert (study["agree"], study["simulated"], study["keys"]) == (True, False, 4)
    heaviest, *others = (key["records"] for key in study["heaviest_keys"])
    assert (heaviest, sorted(others)) == (30, [1, 1, 2])
    points = [(each["reducers"], each["partitions_per_reducer"]) for each in study["comparisons"]]
    assert points == [(1, 2), (1, 4), (3, 2), (3, 4)]
    for comparison in study["comparisons"]:
        assert list(comparison["strategies"]) == NAMES
        assert comparison["strategies"]["hash"]["speedup"] == 1
        for strategy in comparison["strategies"].values():
            assert (len(strategy["runs"]), len(strategy["reducers"])) == (2, comparison["reducers"])
            assert sum(reducer["records"] for reducer in strategy["reducers"]) == 34


def test_simulated_figures_say_so_and_suit_an_ascii_terminal():
    out = skew("job.py:combined in.txt --simulate 100", PYTHONIOENCODING="ascii").stdout
    assert "100 workers, R=100, k=10: SIMULATED" in out
    assert "agree" not in out


def test_figures_are_drawn_for_each_point_and_for_the_sweep():
    skew("job.py in.txt --simulate 2,3 --figures out")
    images = sorted(Path("out").iterdir())
    assert [path.stem.removeprefix("skew-simulated-") for path in images] == ["sweep", "w2-r2-k10", "w3-r3-k10"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in images)


def test_results_that_differ_fail_with_an_example():
    done = skew("job.py:unsteady in.txt --repeat 1 --json", status=1)
    assert json.loads(done.stdout)["agree"] is False
    assert "fine with R=2, k=10 gave the pair ('" in done.stderr


@pytest.mark.parametrize(("flag", "step", "keys"), [("", 2, 3), ("--step 1", 1, 4)])
def test_the_slowest_reduce_of_several_steps_is_studied_unless_another_is_named(flag, step, keys):
    study = json.loads(skew(f"job.py:chained in.txt --repeat 1 --json {flag}").stdout)
    assert (study["step"], study["keys"], study["agree"]) == (step, keys, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("job.py:mapped in.txt", "only maps"),
        ("job.py:empty in.txt", "yield no pairs"),
        ("job.py:chained in.txt --step 3", "a step with a shuffle: 1, 2"),
        ("job.py -", "only once"),
        ("job.py in.txt --workers 0", "number of processes"),
        ("job.py in.txt --reducers 2,0", "not in the range"),
        ("job.py in.txt --figures in.txt/out", "cannot write to"),
    ],
)
def test_what_cannot_be_compared_is_refused(line, message):
    assert message in skew(line, status=2).stderr


def test_the_strategy_in_the_docs_is_compared_with_the_others():
    (source,) = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
    Path("queue_job.py").write_text(source)
    study = json.loads(skew("queue_job.py in.txt --repeat 1 --json").stdout)
    assert study["agree"]
    assert list(study["comparisons"][0]["strategies"]) == [*NAMES, "queue"]
