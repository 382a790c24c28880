import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import minimr


def make_job():
    def helper(seconds):
        time.sleep(seconds)

    def outer(seconds, path, line):
        helper(seconds)
        yield line, 1

    def total(key, values):
        time.sleep(0.05)
        yield key, sum(values)

    return minimr.Job(partial(outer, 0.1), total)


def check(report):
    spent = {entry["function"].rpartition(".")[2]: entry for entry in report["profile"]}
    assert set(spent) == {"helper", "outer", "total"}
    assert [spent[name]["role"] for name in ("helper", "outer", "total")] == ["map", "map", "reduce"]
    assert spent["outer"]["total"] >= spent["helper"]["own"] > 0.1 > spent["outer"]["own"]
    assert sum(entry["own"] for entry in spent.values()) <= sum(step["task_seconds"] for step in report["steps"]) + 0.05


def test_a_profile_adds_up_the_users_functions_alone(workers, capsys):
    alarm = signal.getsignal(signal.SIGALRM)
    check(make_job().run("in.txt", workers=workers, profile=True, backups=False).report)
    assert "helper (test_sampler.py:" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGALRM) == alarm


def test_a_profile_can_be_taken_off_the_main_thread():
    with ThreadPoolExecutor() as thread:
        check(thread.submit(make_job().run, "in.txt", workers=0, profile=True).result().report)


@pytest.mark.parametrize("role", ["map", "reduce"])
def test_a_slow_function_is_named_without_a_profile(pool, role):
    job = minimr.Job(**{role: lambda key, value: time.sleep(0.7)})
    report = job.run(minimr.Pairs([("k", 1)]), workers=pool, backups=False).report
    assert report["profile"] is None
    assert f"went to your {role} function" in report["diagnosis"][0]
    assert any("One key, 'k'" in sentence for sentence in report["diagnosis"]) == (role == "reduce")
