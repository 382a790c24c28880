"""Single transitions that random schedules seldom reach, or cannot judge."""

from minimr.master import Master, Plan, Rules
from minimr.messages import Died, Failed, Heartbeat, Joined, Kill, Progress, Start, Tick


def one_task(workers, **rules):
    master = Master(Plan([(b"a", b"z", 100)], shuffled=False, skew="hash"), Rules(**rules))
    for worker in range(workers):
        master.handle(Joined(worker), 0)
    return master


def kill_running(master, begun):
    (attempt,) = master.running.values()
    if begun:
        master.handle(Heartbeat(attempt.worker, Progress(attempt.id, 0, 0)), 0)
    master.handle(Died(attempt.worker, "was killed by SIGKILL", killed=True), 0)


def test_work_handed_from_one_dead_worker_to_the_next_keeps_its_attempts():
    master = one_task(18)
    for _ in range(16):
        kill_running(master, begun=False)
    assert master.error is None


def test_workers_that_are_always_killed_while_loading_the_job_end_it():
    master = one_task(2)
    for worker in range(2, 8):
        kill_running(master, begun=False)
        master.handle(Joined(worker), 0)
    assert "out of memory" in master.error


def test_a_record_that_failed_once_is_not_blamed_for_attempts_that_kills_used_up():
    master = one_task(4, attempts=3, max_bad_records=1)
    kill_running(master, begun=True)
    kill_running(master, begun=True)
    master.handle(Failed(2, 2, "raised", "map failed:\nTimeoutError", b"m"), 0)
    assert "TimeoutError" in master.error


def test_a_silent_worker_is_killed_once_and_its_work_retried_when_it_is_dead():
    master = one_task(2, backups=False)
    assert master.handle(Tick(), 29) == []
    assert master.handle(Tick(), 31) == [Kill(0)]
    assert master.handle(Tick(), 32) == []
    (start,) = master.handle(Died(0, "was killed by SIGKILL", killed=True), 33)
    assert isinstance(start, Start)
    assert start.worker == 1
