"""Workers that are killed."""

import os
import signal
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Connection

import psutil
import pytest
from faults.trouble import COUNT, SUMS, alive, die, first, note, notes, wait_for

import minimr


def remainders(path, line):
    minimr.count("lines")
    yield int(line) % 7, int(line)


def total(key, values):
    minimr.count("keys")
    yield key, sum(values)


def assert_exact(result, deaths):
    assert dict(result) == SUMS
    assert result.counters == {"lines": COUNT, "keys": 7}
    assert result.report["worker_deaths"] == deaths


@pytest.mark.parametrize("skew", ["hash", "fine", "dynamic", "adaptive"])
def test_a_kill_in_a_map_and_another_in_a_reduce_change_nothing(numbers, tmp_path, pool, skew):
    def mapper(path, line):
        yield from remainders(path, line)
        if line == "25" and first(tmp_path / "map"):
            die()

    def reducer(key, values):
        yield from total(key, values)
        if key == 3 and first(tmp_path / "reduce"):
            die(signal.SIGTERM)

    result = minimr.Job(mapper, reducer).run(numbers, workers=pool, split_size=30, skew=skew, backups=False)
    assert_exact(result, deaths=2)
    assert result.report["retries"] == 2


def test_a_kill_when_idle_changes_nothing(numbers):
    with minimr.Workers(1) as pool:
        (pid,) = dict(minimr.Job(lambda path, line: [(os.getpid(), 1)]).run(numbers, workers=pool))
        os.kill(pid, signal.SIGKILL)
        assert dict(minimr.Job(remainders, total).run(numbers, workers=pool, attempts=1)) == SUMS


@pytest.mark.parametrize("share", [0, 0.5], ids=["between writing and reporting", "in mid-message"])
def test_a_kill_while_reporting_changes_nothing(numbers, marker, pool, share):
    def mapper(path, line):
        send = Connection._send

        def send_some(self, data):
            if b"Done" in bytes(data):
                send(self, data[: int(len(data) * share)])
                die()
            send(self, data)

        if first(marker):
            Connection._send = send_some
        return remainders(path, line)

    assert_exact(minimr.Job(mapper, total).run(numbers, workers=pool, split_size=30, backups=False), deaths=1)


def test_the_job_outlives_all_but_one_of_its_workers_killed_at_once(numbers, log, marker):
    def mapper(path, line):
        if not marker.exists():
            note(log, os.getpid())
            wait_for(marker.exists)
        return remainders(path, line)

    def massacre():
        wait_for(lambda: len(notes(log)) == 4)
        for pid in notes(log)[1:]:
            os.kill(int(pid), signal.SIGKILL)
        marker.touch()

    killer = threading.Thread(target=massacre)
    killer.start()
    result = minimr.Job(mapper, total).run(numbers, workers=4, split_size=30, backups=False)
    killer.join()
    assert_exact(result, deaths=3)


def test_a_task_that_is_always_killed_is_put_down_to_memory_and_blames_no_record(numbers, log, pool):
    def mapper(path, line):
        if line == "25":
            note(log, line)
            die()

    with pytest.raises(minimr.JobError, match=r"(?s)each of 2 attempts.*SIGKILL.*out of memory.*`memory` or `workers`"):
        minimr.Job(mapper).run(numbers, workers=pool, attempts=2, max_bad_records=5, backups=False, skew="hash")
    assert len(notes(log)) == 2


def test_a_death_is_seen_though_the_worker_left_a_child(numbers, marker, log, pool):
    def mapper(path, line):
        if first(marker):
            if not (child := os.fork()):
                time.sleep(150)
                os._exit(0)
            note(log, child)
            die()
        return remainders(path, line)

    result = minimr.Job(mapper, total).run(numbers, workers=pool, backups=False, heartbeat_timeout=600)
    child = psutil.Process(int(notes(log)[0]))
    assert alive(child)
    child.kill()
    assert_exact(result, deaths=1)


def test_workers_that_cannot_start_end_the_job(numbers, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", os.devnull)
    with pytest.raises(minimr.JobError, match="worker processes cannot start"):
        minimr.Job(remainders).run(numbers, workers=1)


LEAKS = """
import os, sys, threading, time, psutil, minimr

def run(function):
    try:
        minimr.Job(function, combine=sum).run(sys.argv[1], sys.argv[2], workers=2, attempts=2, overwrite=True)
    except minimr.JobError:
        pass

def held():
    time.sleep(0.2)
    return psutil.Process().num_fds(), threading.active_count(), psutil.Process().children()

before = held()
run(lambda path, line: os.kill(os.getpid(), 9))
run(lambda path, line: 1 / 0)
run(lambda path, line: [(line, 1)])
assert held() == before, (held(), before)
"""


def test_jobs_leave_no_process_thread_descriptor_or_scratch(numbers, tmp_path):
    subprocess.run([sys.executable, "-c", LEAKS, numbers, tmp_path / "out.tsv"], check=True)
    assert sorted(os.listdir(tmp_path)) == ["numbers.txt", "out.tsv"]


@pytest.mark.parametrize("error", [minimr.JobError, KeyboardInterrupt])
def test_a_warm_pool_is_whole_after_a_job_that_failed_or_was_interrupted(numbers, tmp_path, log, error):
    master = os.getpid()

    def stumble(path, line):
        if line == "00":
            note(log, os.getpid())
            time.sleep(600)
        wait_for(lambda: notes(log))
        if error is minimr.JobError:
            raise ValueError
        os.kill(master, signal.SIGINT)
        time.sleep(600)

    def meet(path, line):
        note(tmp_path / "met", os.getpid())
        wait_for(lambda: len(set(notes(tmp_path / "met"))) == 2)
        return remainders(path, line)

    with minimr.Workers(2) as pool:
        with pytest.raises(error):
            minimr.Job(stumble).run(numbers, workers=pool, skew="hash", backups=False)
        assert not psutil.pid_exists(int(notes(log)[0]))
        assert_exact(minimr.Job(meet, total).run(numbers, workers=pool, backups=False), deaths=0)
