"""A master that is interrupted, killed or out of disk, and the run that goes on from it."""

import os
import signal
import sys
import time

import psutil
import pytest
from faults.runs import Runs
from faults.trouble import COUNT, SUMS, alive, files, flip, note, notes, read_sums, wait_for

import minimr


@pytest.fixture
def runs(tmp_path, numbers):
    with Runs(tmp_path) as runs:
        yield runs


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signalled_master_leaves_no_process_or_output_and_is_resumed(runs, tmp_path, log, number, status):
    how = "hold" if number == signal.SIGKILL and sys.platform != "linux" else "hold in C"
    process = runs.held(how)
    (worker,) = psutil.Process(process.pid).children()
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    said = process.communicate(timeout=30)[1]
    wait_for(lambda: not alive(worker))
    assert process.returncode == status
    assert not runs.output.exists()
    if number != signal.SIGKILL:
        assert all(words in said for words in (runs.scratch()[0].name, "MB", "--resume"))
        assert "Traceback" not in said

    (tmp_path / how).unlink()
    log.unlink()
    assert runs.finish("--resume", "--workers", "2", "--no-backups")[0] == 0
    assert read_sums(runs.output) == SUMS
    assert sorted(map(int, notes(log))) == list(range(40, COUNT))
    assert not runs.scratch()


def test_a_job_that_is_stopped_and_continued_retries_nothing(runs, tmp_path, log):
    process = runs.held("hold", "--heartbeat-timeout", "1", "--task-timeout", "2.5")
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(3)
    os.killpg(process.pid, signal.SIGCONT)
    time.sleep(0.2)
    (tmp_path / "hold").unlink()
    process.communicate()
    assert read_sums(runs.output) == SUMS
    assert len(notes(log)) == COUNT


def test_a_second_run_to_one_output_is_refused_and_leaves_the_first_alone(runs, tmp_path, log):
    process = runs.held("hold")
    for flags in ([], ["--resume"]):
        status, said = runs.finish(*flags)
        assert status == 2
        assert "Another run" in said
    (tmp_path / "hold").unlink()
    process.communicate()
    assert read_sums(runs.output) == SUMS
    assert len(notes(log)) == COUNT


def test_a_killed_run_refuses_other_parameters_and_a_fresh_run_reclaims_its_scratch(runs, tmp_path):
    process = runs.held("hold")
    process.kill()
    process.communicate()
    (tmp_path / "hold").unlink()
    status, said = runs.finish("--resume", "-p", "factor=2")
    assert status == 2
    assert "code or parameters changed" in said
    assert runs.finish("-p", "factor=2")[0] == 0
    assert read_sums(runs.output) == {key: 2 * total for key, total in SUMS.items()}
    assert not runs.scratch()


def two_steps(log, broken):
    """It fails in whichever function is named in the file `broken`, at the last record or key."""

    def visit(name, last):
        note(log, name)
        if last and name in notes(broken):
            raise ConnectionError
        minimr.count(name)

    def spread(path, line):
        visit("map 1", line == "59")
        yield int(line), None

    def same(number, values):
        visit("reduce 1", number == 59)
        yield number, None

    def remainder(number, _):
        visit("map 2", number == 59)
        yield number % 7, number

    def total(key, values):
        visit("reduce 2", key == 6)
        yield key, sum(values)

    return minimr.Job(spread, same).then(minimr.Job(remainder, total))


CALLS = {"map 1": COUNT, "reduce 1": COUNT, "map 2": COUNT, "reduce 2": 7}


@pytest.fixture
def fail_in(numbers, tmp_path, log, marker):
    def run(name, workers=0, **settings):
        note(marker, name)
        with pytest.raises(minimr.JobError, match=r"(?s)ConnectionError.*MB.*resume=True"):
            two_steps(log, marker).run(
                numbers, tmp_path / "out.tsv", workers=workers, split_size=30, reducers=3, **settings
            )
        marker.unlink()
        log.unlink()
        return two_steps(log, marker)

    return run


@pytest.mark.parametrize("name", CALLS)
def test_resume_repeats_no_finished_phase_of_any_step(numbers, tmp_path, log, fail_in, workers, name):
    result = fail_in(name, workers).run(numbers, tmp_path / "out.tsv", workers=workers, reducers=3, resume=True)
    assert (read_sums(tmp_path / "out.tsv"), result.counters) == (SUMS, CALLS)
    assert notes(log)[0] == name
    assert not set(notes(log)) & set(list(CALLS)[: list(CALLS).index(name)])


@pytest.mark.parametrize("damage", [os.unlink, flip])
@pytest.mark.parametrize("suffix", [".spill", ".piece", "step-1.journal", "step-2.journal"])
@pytest.mark.parametrize("name", ["map 2", "reduce 2"])
def test_resume_makes_up_for_whatever_was_damaged_meanwhile(numbers, tmp_path, fail_in, name, suffix, damage):
    job = fail_in(name)
    assert files(tmp_path, suffix)
    for path in files(tmp_path, suffix):
        damage(path)
    result = job.run(numbers, tmp_path / "out.tsv", workers=0, reducers=3, resume=True)
    assert (read_sums(tmp_path / "out.tsv"), result.counters) == (SUMS, CALLS)


def test_resume_refuses_changes_and_keeps_the_work(numbers, tmp_path, log, marker, fail_in):
    job, output = fail_in("map 2"), tmp_path / "out.tsv"
    settings = {"workers": 0, "reducers": 3, "resume": True}
    with pytest.raises(minimr.JobError, match="code or parameters changed"):
        two_steps(tmp_path / "other", marker).run(numbers, output, **settings)
    with pytest.raises(minimr.JobError, match=r"skew.* changed"):
        job.run(numbers, output, skew="hash", **settings)
    with pytest.raises(minimr.JobError, match="inputs changed"):
        job.run([numbers, numbers], output, **settings)
    assert job.run(numbers, output, **settings).counters == CALLS
    assert "map 1" not in notes(log)


def test_resume_refuses_an_input_rewritten_at_the_same_size(numbers, tmp_path, fail_in):
    job = fail_in("map 2")
    numbers.write_text(numbers.read_text().replace("07", "08"))
    with pytest.raises(minimr.JobError, match="inputs changed"):
        job.run(numbers, tmp_path / "out.tsv", workers=0, reducers=3, resume=True)
