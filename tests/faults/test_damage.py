"""Committed files that are lost or damaged while the job runs."""

import os
import random
from contextlib import closing

import pytest
from faults.trouble import COUNT, SUMS, files, first, flip, note, notes, read_sums

import minimr
from minimr.driver.journal import StepJournal

DAMAGE = {"deleted": os.unlink, "emptied": lambda path: os.truncate(path, 0), "flipped": flip}


@pytest.mark.parametrize("damage", DAMAGE)
def test_only_the_map_of_a_damaged_spill_runs_again(numbers, tmp_path, marker, log, damage):
    def mapper(path, line):
        note(log, line)
        minimr.count("lines")
        if line == "59" and first(marker):
            DAMAGE[damage](files(tmp_path, ".spill")[0])
        yield int(line) % 7, int(line)

    job = minimr.Job(mapper, combine=sum)
    result = job.run(numbers, workers=1, split_size=30, work_dir=tmp_path)
    assert (dict(result), result.counters) == (SUMS, {"lines": COUNT})
    assert list(map(int, notes(log))) == [*range(COUNT), *range(10)]


def test_a_spill_cut_at_the_edge_of_a_page_is_noticed(numbers, tmp_path, marker):
    def mapper(path, line):
        if line == "59" and first(marker):
            with closing(StepJournal(files(tmp_path, ".journal")[0])) as journal:
                (run,) = journal.entries[0].outcome.runs
            os.truncate(run.path, run.index_at)
        yield int(line) % 7, int(line)

    result = minimr.Job(mapper, combine=sum).run(numbers, workers=0, split_size=30, work_dir=tmp_path)
    assert dict(result) == SUMS
    assert result.report["retries"] >= 1


@pytest.mark.parametrize("skew", ["hash", "fine", "dynamic", "adaptive"])
def test_random_keys_come_out_once_though_a_run_is_lost_after_a_reducer_has_finished(numbers, tmp_path, marker, skew):
    def mapper(path, line):
        key = random.SystemRandom().randrange(1000)
        minimr.count("keys", key)
        yield key, int(line)

    def reducer(key, values):
        if len(files(tmp_path, ".piece")) > 1 and first(marker):
            files(tmp_path, ".spill")[0].unlink()
        return [(key, value) for value in values]

    job = minimr.Job(mapper, reducer)
    result = job.run(numbers, workers=1, split_size=60, reducers=5, skew=skew, work_dir=tmp_path)
    assert result.report["retries"] >= 1
    assert sorted(value for _, value in result) == list(range(COUNT))
    assert result.counters == {"keys": sum(key for key, _ in result)}


def test_a_lost_merge_is_made_again_from_its_maps(numbers, tmp_path, marker, pool):
    def reducer(key, values):
        if first(marker):
            next(path for path in files(tmp_path, ".spill") if path.name.startswith("merge")).unlink()
        yield key, list(values)

    job = minimr.Job(lambda path, line: [(int(line) % 7, int(line))], reducer)
    result = job.run(numbers, workers=pool, split_size=3, memory="2MB", reducers=7, work_dir=tmp_path)
    assert dict(result) == {key: list(range(key, COUNT, 7)) for key in range(7)}
    assert result.report["retries"] > 1


def test_spills_that_are_always_lost_end_the_job(numbers, tmp_path):
    def mapper(path, line):
        for spill in files(tmp_path, ".spill"):
            spill.unlink()
        yield line, 1

    with pytest.raises(minimr.JobError, match="keep being lost"):
        minimr.Job(mapper, combine=sum).run(numbers, workers=0, split_size=90, work_dir=tmp_path)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("step", ["step-1", "step-2"])
def test_a_damaged_piece_of_any_step_is_made_again(numbers, tmp_path, marker, damage, step):
    def spread(path, line):
        minimr.count("lines")
        yield int(line), None

    def remainder(number, _):
        if step == "step-1" and first(marker):
            DAMAGE[damage](files(tmp_path, ".piece")[-1])
        minimr.count("numbers")
        yield number % 7, number

    def total(key, values):
        pieces = [path for path in files(tmp_path, ".piece") if path.parent.name == step]
        if len(pieces) > 1 and first(marker):
            DAMAGE[damage](pieces[0])
        yield key, sum(values)

    job = minimr.Job(spread, minimr.identity).then(minimr.Job(remainder, total))
    result = job.run(numbers, tmp_path / "out.tsv", workers=0, reducers=3)
    assert (read_sums(tmp_path / "out.tsv"), result.counters) == (SUMS, {"lines": COUNT, "numbers": COUNT})
    assert result.report["retries"] >= 1
    assert not files(tmp_path, ".journal")
