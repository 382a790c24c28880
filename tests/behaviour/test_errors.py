"""A failure names the place and the cause, with the user's traceback and none of ours."""

import os
import threading

import pytest

import minimr
from minimr import Job, JobError, Pairs


@pytest.fixture
def failure(workers, write):
    """The message of a job that fails on the lines a, b and c of `in.txt`."""

    def failure(job, inputs=None, **settings):
        with pytest.raises(JobError) as caught:
            job.run(inputs or write("in.txt", "a\nb\nc\n"), workers=workers, **settings)
        assert os.path.dirname(minimr.__file__) + os.sep not in str(caught.value)
        return str(caught.value)

    return failure


def shows(message, *parts):
    assert [part for part in parts if part not in message] == [], message


@pytest.mark.parametrize("split_size", [2, 100])
def test_a_failing_map_shows_file_line_cause_and_traceback(failure, split_size):
    def lookup(path, line):
        yield line, {"a": 1, "b": 2}[line]

    message = failure(Job(lookup, combine=sum), split_size=split_size)
    shows(message, "in.txt, line 3", "KeyError: 'c'", "in lookup", "test_errors.py", "yield line,")


@pytest.mark.parametrize("role", ["reduce", "combine", "order_by", "partition"])
def test_any_other_failing_function_shows_its_key_or_record(failure, role):
    def picky(first, *rest):
        if "b" in first:
            raise ValueError("no b, please")
        return {"reduce": [], "combine": "x"}.get(role, 0)

    message = failure(Job(lambda _, line: [(line, line)] * 2, **{role: picky}))
    shows(message, "ValueError: no b, please", "in picky")
    assert "key 'b'" in message or "in.txt, line 2" in message


def test_a_failure_in_a_later_step_or_in_pairs_shows_the_key(failure):
    divide = Job(lambda key, value: [(key, 1 / value)])
    shows(failure(divide, Pairs({"one": 1, "nought": 0})), "ZeroDivisionError", "'nought'")
    shows(failure(Job(lambda _, line: [(line, line != "b")]).then(divide)), "ZeroDivisionError", "'b'")


@pytest.mark.parametrize("role", ["map", "generator", "reduce", "combine", "order_by", "partition"])
def test_an_escaping_stop_iteration_fails_the_job(failure, role):
    def stop(*arguments):
        return next(iter(()))

    def generator(key, value):
        yield stop()

    shows(failure(Job(generator) if role == "generator" else Job(**{role: stop})), "StopIteration")


@pytest.mark.parametrize(
    "returned", [("US", "NY"), ["ab"], "ab", [(1, 2, 3)], [1], 7, {"ab": 1}, [{"a": 1, "b": 2}], [b"ab"]], ids=repr
)
def test_what_is_not_a_pair_is_explained(failure, returned):
    shows(failure(Job(lambda _, line: returned if line == "b" else None)), "(key, value)", "in.txt, line 2")
    shows(failure(Job(lambda _, line: [(line, 1)], lambda *_: returned)), "(key, value)", "key '")


def test_a_string_is_no_pair_even_after_a_pair_with_its_last_letter(failure):
    shows(failure(Job(lambda *_: [("a", "b"), "ab"], combine=max)), "(key, value)")


@pytest.mark.parametrize(("key", "name"), [(["x"], "list"), (object(), "object"), (("x", {}), "dict")])
def test_a_key_of_another_type_is_named_with_its_record(failure, key, name):
    job = Job(lambda _, line: [(key if line == "b" else line, 1)], combine=sum)
    shows(failure(job), f"type {name}", "in.txt, line 2")


@pytest.mark.parametrize("depth", [101, 5_000])
def test_a_deeply_nested_key_is_refused(failure, depth):
    def nest(path, line):
        key = line
        for _ in range(depth if line == "b" else 0):
            key = (key,)
        yield key, 1

    shows(failure(Job(nest, combine=sum)), "nested more than 100", "in.txt, line 2")


def test_a_key_too_deep_for_python_to_hash_is_refused_without_a_crash(pool):
    def nest(key, depth):
        for _ in range(depth):
            key = (key,)
        yield key, 1

    with pytest.raises(JobError, match="nested more than 100"):
        Job(nest, combine=sum).run(Pairs({"a": 300_000}), workers=pool)


@pytest.mark.parametrize("part", [-1, 2, 0.5, None, "0"])
def test_a_partition_out_of_range_is_refused(failure, part):
    shows(
        failure(Job(partition=lambda key, n: part), reducers=2),
        "partition",
        repr(part) if type(part) is int else type(part).__name__,
    )


def test_an_order_that_is_no_key_is_refused(failure):
    shows(failure(Job(order_by=lambda value: {})), "order_by", "dict")


def test_values_that_sum_cannot_add_show_their_key(failure):
    shows(failure(Job(lambda _, line: [(line, "x" if line == "b" else 1)], combine=sum)), "TypeError", "key 'b'")


def test_an_exception_that_cannot_be_unpickled_is_still_shown(failure):
    class Awkward(Exception):
        def __init__(self, code, lock):
            super().__init__(f"code {code}")
            self.lock = lock

    def map(path, line):
        raise Awkward(7, threading.Lock())

    shows(failure(Job(map)), "Awkward: code 7")


def test_an_unpicklable_value_is_named_with_its_record(failure):
    job = Job(lambda _, line: [(line, threading.Lock() if line == "b" else 1)], minimr.identity)
    shows(failure(job), "lock", "pickle", "in.txt, line 2")


def test_an_unpicklable_variable_is_named_and_the_pool_lives_on(pool):
    guard = threading.Lock()
    with pytest.raises(JobError, match="guard"):
        Job(lambda key, value: [(key, guard.locked())]).run(Pairs({1: 2}), workers=pool)
    assert list(Job().run(Pairs({1: 2}), workers=pool)) == [(1, 2)]


@pytest.mark.parametrize(
    ("name", "content", "format", "parts"),
    [
        ("a.txt", b"ok\nok\ncaf\xe9\n", minimr.Lines(), ["line 3", "--encoding", "--errors"]),
        ("a.jsonl", '{}\n\n{"a":\n', minimr.Jsonl(), ["line 3", "JSON"]),
        ("a.csv", "a,b\n1,2\n1,2,3\n", minimr.Csv(), ["line 3", "fields"]),
        ("a.csv", "north,south\n1,2\n", minimr.Csv(["east"]), ["east", "north", "south"]),
        ("a.bin", b"0123456789", minimr.Fixed(4), ["bytes"]),
        ("a.parquet", b"not parquet", minimr.Parquet(), []),
    ],
)
def test_bad_input_shows_file_line_and_cause(failure, write, name, content, format, parts):
    shows(failure(Job(format=format), write(name, content), split_size=4), name, *parts)


def test_a_value_that_the_output_cannot_hold_shows_its_key(failure, tmp_path):
    job = Job(lambda _, line: [(line, object() if line == "b" else 1)])
    shows(failure(job, output=tmp_path / "out.jsonl"), "'b'", "object")
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize(
    ("inputs", "shown"),
    [
        ("no-such-file", "no-such-file"),
        ("no-such-*.txt", "no-such-*.txt"),
        ({"a": 1}, "Pairs"),
        ([("a", 1)], "Pairs"),
        (Pairs([("a", 1), "ab"]), "item 2"),
        (minimr.Input([]), "empty"),
    ],
)
def test_wrong_inputs_are_explained(failure, inputs, shown):
    shows(failure(Job(), inputs), shown)


def test_pairs_that_raise_show_the_item_and_traceback(failure):
    def rows():
        yield 1, 2
        raise OSError("the database is down")

    shows(failure(Job(), Pairs(rows())), "item 2 of Pairs", "in rows", "OSError: the database is down")


def test_side_data_that_cannot_be_loaded_is_no_bad_record(failure, tmp_path):
    table = minimr.per_worker((tmp_path / "missing.csv").read_text)
    shows(failure(Job(lambda _, line: [(line, table())]), max_bad_records=5), "missing.csv", "per_worker")


def test_a_path_glob_that_matches_nothing_is_an_error(failure, tmp_path):
    shows(failure(Job(), tmp_path.glob("*.none")), "empty")


def test_wrong_inputs_and_side_data_are_refused_as_they_are_made():
    with pytest.raises(JobError, match="Pairs takes"):
        Pairs("in.txt")
    with pytest.raises(JobError, match="must be a function"):
        minimr.Input("in.txt", map="words")
    with pytest.raises(JobError, match="must be a function"):
        minimr.per_worker({"already": "loaded"})
    with pytest.raises(JobError, match="format must be"):
        minimr.Input("in.txt", str.split)


@pytest.mark.parametrize("setting", [{"skew": "even"}, {"reducers": 0}, {"memory": "lots"}, {"compression": "rar"}])
def test_a_wrong_setting_is_named(failure, setting):
    shows(failure(Job(), **setting), *setting)
