"""Workers that are slow, stopped or stuck, and those that only seem so."""

import os
import signal
import subprocess
import time
from functools import partialmethod

import psutil
import pytest
from faults.trouble import COUNT, SUMS, alive, die, first, note, notes, sleep_in_c, wait_for

import minimr


def summing(before):
    def mapper(path, line):
        before(int(line))
        minimr.count("lines")
        yield int(line) % 7, int(line)

    return minimr.Job(mapper, combine=sum)


def test_one_c_call_of_three_heartbeat_timeouts_is_no_death(numbers, pool):
    job = summing(lambda number: number == 25 and sleep_in_c(3))
    result = job.run(numbers, workers=pool, heartbeat_timeout=1, backups=False)
    assert dict(result) == SUMS
    assert result.report["retries"] == result.report["worker_deaths"] == 0


@pytest.mark.parametrize("backups", [False, True])
def test_a_stopped_worker_is_replaced(numbers, marker, log, pool, backups):
    def stop(number):
        if number == 25 and first(marker):
            note(log, os.getpid())
            die(signal.SIGSTOP)

    result = summing(stop).run(numbers, workers=pool, backups=backups, heartbeat_timeout=600 if backups else 1)
    assert (dict(result), result.counters) == (SUMS, {"lines": COUNT})
    assert result.report["backups" if backups else "worker_deaths"] >= 1
    assert not psutil.pid_exists(int(notes(log)[0]))


@pytest.mark.parametrize("skew", ["hash", "adaptive"])
@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_backup_wins_and_the_loser_is_stopped_with_its_children(numbers, marker, log, pool, phase, skew):
    def hang(now):
        if now and first(marker):
            child = subprocess.Popen(["sleep", "600"])
            note(log, child.pid)
            child.wait()

    def mapper(path, line):
        minimr.count("lines")
        hang(phase == "map" and line == "25")
        yield int(line) % 7, int(line)

    def reducer(key, values):
        minimr.count("keys")
        hang(phase == "reduce" and key == 3)
        yield key, sum(values)

    result = minimr.Job(mapper, reducer).run(numbers, workers=pool, split_size=45, reducers=4, skew=skew)
    assert (dict(result), result.counters) == (SUMS, {"lines": COUNT, "keys": 7})
    assert result.report["backups"] >= 1
    (pid,) = map(int, notes(log))
    wait_for(lambda: not any(alive(process) for process in psutil.process_iter() if process.pid == pid))


def test_task_timeout_retries_a_passing_hang(numbers, marker, pool):
    job = summing(lambda number: number == 25 and first(marker) and time.sleep(600))
    result = job.run(numbers, workers=pool, task_timeout=1, backups=False)
    assert (dict(result), result.counters) == (SUMS, {"lines": COUNT})
    assert result.report["retries"] >= 1


@pytest.mark.parametrize("sleep", [time.sleep, sleep_in_c])
def test_task_timeout_ends_a_map_that_sleeps_for_ever_and_names_the_record(numbers, pool, sleep):
    with pytest.raises(minimr.JobError, match=r"(?s)numbers.txt, line 26.*task_timeout=1 "):
        summing(lambda number: number == 25 and sleep(600)).run(numbers, workers=pool, task_timeout=1, attempts=2)


def test_task_timeout_spares_a_long_task_that_moves(numbers, pool):
    job = summing(lambda number: time.sleep(0.05))
    result = job.run(numbers, workers=pool, task_timeout=1.5, split_size="1MB", skew="hash")
    assert result.report["retries"] == 0


def test_timeouts_do_not_apply_in_the_calling_process(numbers):
    result = summing(lambda number: time.sleep(0.001)).run(
        numbers, workers=0, heartbeat_timeout=1e-9, task_timeout=1e-9
    )
    assert dict(result) == SUMS


def test_a_worker_that_is_stopped_before_its_exec_holds_nobody_up(numbers, monkeypatch):
    stopping = partialmethod(subprocess.Popen.__init__, preexec_fn=lambda: die(signal.SIGSTOP))
    monkeypatch.setattr(subprocess.Popen, "__init__", stopping)
    job = minimr.Job(lambda path, line: [(int(line) % 7, int(line))], combine=sum)
    assert dict(job.run(numbers, workers=1)) == SUMS
