"""Nodes that go, nodes that come, and workers that crash on them."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from faults.trouble import COUNT, SUMS, first, note, notes, segfault, wait_for

import minimr


def here():
    return os.environ["NODE"]


def summing(on_map=lambda number: None, on_reduce=lambda key: None):
    def mapper(path, line):
        on_map(int(line))
        minimr.count("lines")
        yield int(line) % 7, int(line)

    def reducer(key, values):
        on_reduce(key)
        minimr.count("keys")
        yield key, sum(values)

    return minimr.Job(mapper, reducer)


def check(result):
    assert list(result) == sorted(SUMS.items()) or result.report["steps"][0]["skew"] != "adaptive"
    assert (dict(result), result.counters) == (SUMS, {"lines": COUNT, "keys": 7})


def in_background(job, *arguments, **settings):
    return ThreadPoolExecutor(1).submit(job.run, *arguments, **settings)


@pytest.mark.parametrize(("phase", "skew"), [("map", "adaptive"), ("reduce", "adaptive"), ("reduce", "hash")])
def test_a_node_is_killed_and_its_disk_deleted(cluster, numbers, log, marker, phase, skew):
    def on_map(number):
        note(log, f"map {here()}")
        wait_for(lambda: len(set(notes(log))) >= 3)  # so that every node gets to spill
        if phase == "map" and number >= 45:
            hold(number)

    def hold(_):
        note(log, "held")
        wait_for(marker.exists)

    job = summing(on_map, hold) if phase == "reduce" else summing(on_map)
    running = in_background(job, numbers, workers=cluster.client, split_size=15, skew=skew)
    wait_for(lambda: "held" in notes(log))
    wait_for(lambda: next((node for node in cluster.alive() if node.spills()), None)).destroy()
    marker.touch()
    result = running.result()
    check(result)
    assert result.report["worker_deaths"] >= 1
    assert result.report["retries"] >= 1


def test_a_node_that_hangs_is_given_up(cluster, numbers, log, marker):
    def hold(key):
        note(log, here())
        wait_for(marker.exists)

    running = in_background(
        summing(on_reduce=hold), numbers, workers=cluster.client, split_size=15, heartbeat_timeout=3
    )
    wait_for(lambda: notes(log))
    node = next(node for node in cluster.alive() if node.spills())
    root = psutil.Process(node.process.pid)
    for process in [root, *root.children()]:
        process.send_signal(signal.SIGSTOP)
    marker.touch()
    try:
        check(running.result())
    finally:
        node.destroy()


def test_a_node_that_joins_during_a_job_is_put_to_work(cluster, numbers, log):
    old = {node.name for node in cluster.alive()}

    def wait_for_a_newcomer(number):
        note(log, here())
        wait_for(lambda: set(notes(log)) - old)

    running = in_background(summing(wait_for_a_newcomer), numbers, workers=cluster.client, split_size=15)
    wait_for(lambda: notes(log))
    cluster.add()
    check(running.result())


def test_a_job_ends_when_every_node_has_gone(cluster, numbers, log):
    job = summing(lambda number: (note(log, number), time.sleep(600)))
    running = in_background(job, numbers, workers=cluster.client, heartbeat_timeout=3)
    wait_for(lambda: notes(log))
    for node in cluster.alive():
        node.destroy()
    with pytest.raises(minimr.JobError, match="every node has gone"):
        running.result()


def test_a_segfault_costs_no_spills(cluster, numbers, log, marker):
    job = summing(lambda number: note(log, number), lambda key: first(marker) and segfault())
    result = job.run(numbers, workers=cluster.client, split_size=15, backups=False)
    check(result)
    assert (result.report["worker_deaths"], len(notes(log))) == (1, COUNT)


def test_a_record_that_always_crashes_is_skipped_on_request(cluster, numbers):
    result = summing(lambda number: number == 45 and segfault()).run(numbers, workers=cluster.client, max_bad_records=1)
    assert dict(result) == SUMS | {3: SUMS[3] - 45}
    assert [(bad.path, bad.line) for bad in result.bad_records] == [(str(numbers), 46)]


def test_a_stuck_attempt_is_backed_up_on_another_node(cluster, numbers, marker):
    job = summing(lambda number: number == 45 and first(marker) and time.sleep(600))
    result = job.run(numbers, workers=cluster.client, split_size=15, skew="hash")
    check(result)
    assert result.report["backups"] >= 1
