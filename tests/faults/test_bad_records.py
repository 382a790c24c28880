"""Retries, and records that fail every time."""

import os
import sys

import pytest
from faults.trouble import COUNT, SUMS, first, note, notes, segfault

import minimr

WAYS = {
    "raises": (lambda: 1 / 0, "ZeroDivisionError"),
    "sys.exit": (lambda: sys.exit(0), "SystemExit"),
    "os._exit": (lambda: os._exit(0), "exited with status 0"),
    "segfault": (segfault, "SIGSEGV"),
}


def failing(role, fail):
    """Fails on the number 25 or the key 3, after it has counted and yielded."""

    def mapper(path, line):
        minimr.count("lines")
        yield int(line) % 7, int(line)
        if role == "map" and line == "25":
            fail()

    @minimr.batched
    def batched(path, lines):
        numbers = [int(line) for line in lines.to_pylist()]
        minimr.count("lines", len(numbers))
        yield [number % 7 for number in numbers], numbers
        if 25 in numbers:
            fail()

    def reducer(key, values):
        minimr.count("keys")
        yield key, sum(values)
        if role == "reduce" and key == 3:
            fail()

    return minimr.Job(batched if role == "batched" else mapper, reducer)


@pytest.mark.parametrize("role", ["map", "batched", "reduce"])
@pytest.mark.parametrize("way", WAYS)
def test_a_bad_record_is_skipped_on_request_and_adds_nothing(numbers, pool, role, way):
    fail, words = WAYS[way]
    result = failing(role, fail).run(numbers, workers=pool, max_bad_records=1)
    (bad,) = result.bad_records
    assert words in bad.error
    if role == "reduce":
        assert bad.key == 3
        assert dict(result) == {key: total for key, total in SUMS.items() if key != 3}
        assert result.counters == {"lines": COUNT, "keys": 6}
    else:
        assert (bad.path, bad.line) == (str(numbers), 26)
        assert dict(result) == SUMS | {4: SUMS[4] - 25}
        assert result.counters == {"lines": COUNT - 1, "keys": 7}


@pytest.mark.parametrize(
    ("role", "way"),
    [*(("map", way) for way in WAYS), ("batched", "segfault"), ("reduce", "raises"), ("reduce", "segfault")],
)
def test_a_bad_record_otherwise_fails_the_job_by_name(numbers, pool, role, way):
    fail, words = WAYS[way]
    with pytest.raises(minimr.JobError) as caught:
        failing(role, fail).run(numbers, workers=pool)
    assert ("key 3" if role == "reduce" else "numbers.txt, line 26") in str(caught.value)
    assert words in str(caught.value)
    assert way == "os._exit" or "test_bad_records.py" in str(caught.value)


@pytest.mark.parametrize("allowed", [0, 5])
@pytest.mark.parametrize(
    ("role", "way"), [("map", "raises"), ("batched", "raises"), ("reduce", "raises"), ("map", "segfault")]
)
def test_a_passing_failure_is_retried_and_not_skipped(numbers, marker, pool, role, way, allowed):
    result = failing(role, lambda: first(marker) and WAYS[way][0]()).run(numbers, workers=pool, max_bad_records=allowed)
    assert marker.exists()
    assert (dict(result), result.counters, result.bad_records) == (SUMS, {"lines": COUNT, "keys": 7}, [])


@pytest.mark.parametrize(("message", "tries"), [(lambda: f"bad {object()}", 2), (lambda: os.urandom(8).hex(), 3)])
def test_the_same_error_twice_ends_the_job_and_changing_ones_use_every_attempt(numbers, log, workers, message, tries):
    def fail():
        note(log, "tried")
        raise ValueError(message())

    with pytest.raises(minimr.JobError, match="ValueError"):
        failing("map", fail).run(numbers, workers=workers, attempts=3, backups=False, skew="hash")
    assert len(notes(log)) == tries


def test_several_crashing_records_in_one_split_are_all_skipped(numbers, pool):
    job = minimr.Job(lambda path, line: segfault() if line in ("00", "01", "59") else [(int(line), None)])
    result = job.run(numbers, workers=pool, max_bad_records=3, split_size="1MB", attempts=1)
    assert [key for key, _ in result] == list(range(2, 59))
    assert [bad.line for bad in result.bad_records] == [1, 2, 60]


def test_a_record_that_fails_after_very_many_pairs_adds_none(numbers, workers):
    def mapper(path, line):
        for _ in range(200_000 if line == "25" else 1):
            yield "pairs", 1
        assert line != "25"

    result = minimr.Job(mapper, combine=sum).run(numbers, workers=workers, max_bad_records=1, attempts=1)
    assert dict(result) == {"pairs": COUNT - 1}
    assert [bad.line for bad in result.bad_records] == [26]


def test_lines_that_do_not_parse_are_skipped_or_named(tmp_path, workers):
    (path := tmp_path / "in.jsonl").write_bytes(b'1\n{oops\n2\n"\xff"\n3\n')
    job = minimr.Job(lambda path, number: [("sum", number)], combine=sum, format=minimr.Jsonl())
    result = job.run(path, workers=workers, max_bad_records=2)
    assert (dict(result), [bad.line for bad in result.bad_records]) == ({"sum": 6}, [2, 4])
    with pytest.raises(minimr.JobError, match=r"in.jsonl, line [24]"):
        job.run(path, workers=workers)


@pytest.mark.parametrize("split_size", [30, 1000])
def test_the_limit_is_for_the_whole_job(numbers, workers, split_size):
    step = minimr.Job(lambda path, line: [(int(line), 1 / (int(line) % 30))])
    job = step.then(minimr.Job(lambda number, _: [(number, 1 / (number - 7))]))
    assert len(job.run(numbers, workers=workers, split_size=split_size, max_bad_records=3).bad_records) == 3
    for allowed in (1, 2):
        with pytest.raises(minimr.JobError, match=rf"(?s)(?=.*max_bad_records={allowed})(?=.*ZeroDivisionError)"):
            job.run(numbers, workers=workers, split_size=split_size, max_bad_records=allowed)
