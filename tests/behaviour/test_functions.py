"""What each of a job's functions gets, and what it may give."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import minimr
from minimr import Job, Pairs


def test_words_are_counted(workers, write, wordcount):
    result = wordcount.run(write("a.txt", "to be or\nnot to be\n"), workers=workers)
    assert list(result) == [("be", 2), ("not", 1), ("or", 1), ("to", 2)]


def test_a_map_may_yield_or_return_pairs_or_none(workers, write):
    def map(path, line):
        pairs = [(line, 1), (line, 2)]
        return {"list": pairs, "lazy": iter(pairs), "tuple": tuple(pairs), "items": {line: 3}.items()}.get(line)

    result = Job(map).run(write("a.txt", "list\nnone\nlazy\ntuple\nitems\n"), workers=workers)
    assert list(result) == [(line, n) for line in ("list", "lazy", "tuple") for n in (1, 2)] + [("items", 3)]


def test_with_no_shuffle_records_pass_on_in_input_order(workers, write):
    lines = [str(number * 7919 % 100) for number in range(100)]
    path = write("a.txt", "\n".join(lines))
    assert list(Job().run(path, workers=workers, split_size=16)) == [(path, line) for line in lines]


def test_values_follow_inputs_as_listed_then_files_by_name(workers, write, tmp_path):
    for name in "d/b", "d/a", "d/c/x":
        write(name, f"{name}1\n{name}2\n")
    job = Job(lambda _, line: [(0, line)], lambda key, values: [(key, " ".join(values))])
    result = job.run([write("z", "z"), tmp_path / "d", write("a", "a")], workers=workers, split_size=4)
    assert list(result) == [(0, "z d/a1 d/a2 d/b1 d/b2 d/c/x1 d/c/x2 a")]


def test_values_are_a_sequence(emit):
    def reduce(key, values):
        yield key, (isinstance(values, Sequence), len(values), values[-1], list(values[1:]), sum(values), sum(values))

    assert emit([("k", 1), ("k", 2), ("k", 3)], reduce) == [("k", (True, 3, 3, [2, 3], 6, 6))]


def test_a_reduce_may_give_nothing_or_many_pairs_with_other_keys(emit):
    def reduce(key, values):
        return None if key == 2 else [(-key, value) for value in values]

    assert emit([(3, "c"), (2, "x"), (1, "a"), (1, "b")], reduce) == [(-1, "a"), (-1, "b"), (-3, "c")]


def test_identity_sorts_stably(emit):
    pairs = [(number * 7 % 5, -number) for number in range(40)]
    assert emit(pairs, minimr.identity, split_size=20) == sorted(pairs, key=lambda pair: pair[0])


def test_combine_sees_consecutive_values(emit):
    pairs = [(number % 2, f"{number},") for number in range(60)]
    expected = [(key, "".join(value for _, value in pairs[key::2])) for key in (0, 1)]
    assert emit(pairs, combine="".join, split_size=16) == expected


def test_reduce_follows_combine(emit):
    assert emit([("a", 2)] * 30, lambda key, values: [(sum(values), key)], combine=sum, split_size=16) == [(60, "a")]


def test_a_combine_may_change_its_first_value(emit):
    def merge(counters):
        for other in counters[1:]:
            counters[0].update(other)
        return counters[0]

    assert emit([("k", Counter("ab"))] * 9, combine=merge, split_size=6) == [("k", Counter(a=9, b=9))]


@pytest.mark.parametrize("combine", [sum, min, max])
@pytest.mark.parametrize(
    "values",
    [
        [2**62] * 6,
        [-(2**63), -1, 2**70, 5],
        [1, 2.5, True, 1.0],
        [True, True, False],
        [True],
        [2**53 + 1, float(2**53)],
        [0.0, -0.0],
        [-0.0, 0.0],
        [Decimal("0.1"), Decimal("0.2")],
        [Fraction(1, 3), 1],
        [np.float32(0.5), np.float32(2)],
    ],
)
def test_builtin_combines_give_what_python_gives(emit, combine, values):
    for split_size in 2, 100:
        result = emit([("k", value) for value in values], combine=combine, split_size=split_size)
        assert repr(result) == repr([("k", combine(values))])


@pytest.mark.parametrize("combine", [min, max])
def test_a_nan_wins_min_and_max(emit, combine):
    for values in [1.0, math.nan, 2.0], [1, math.nan, 2], [math.nan, 1.0]:
        assert repr(emit([("k", value) for value in values], combine=combine)) == "[('k', nan)]"


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"combine": len}, "combine=sum"),
        ({"reduce": sum}, "combine=sum"),
        ({"combine": list}, "in reduce"),
        ({"combine": lambda values: (yield)}, "return one value"),
        ({"combine": statistics.mean}, "average"),
        ({"combine": sum, "order_by": abs}, "order_by"),
        ({"map": "words"}, "function"),
        ({"format": minimr.Csv}, r"minimr\.Csv\(\)"),
    ],
)
def test_a_job_that_cannot_be_right_is_refused(arguments, shown):
    with pytest.raises(ValueError, match=shown):
        Job(**arguments)


def test_order_by_is_stable_and_alone_implies_identity(emit):
    pairs = [(number % 3, {"time": -(number % 4), "n": number}) for number in range(60)]
    result = emit(pairs, order_by=lambda value: value["time"], split_size=30)
    assert result == sorted(pairs, key=lambda pair: (pair[0], pair[1]["time"]))


@pytest.mark.parametrize("split_size", [2, 100])
def test_under_order_by_reduce_still_gets_the_first_key_emitted(emit, split_size):
    pairs = [(1.0, "z"), (1, "a"), (True, "m")]
    result = emit(pairs, lambda key, values: [(key, "".join(values))], order_by=str, split_size=split_size)
    assert repr(result) == "[(1.0, 'amz')]"


@pytest.mark.parametrize("skew", ["adaptive", "hash", "dynamic"])
def test_partition_chooses_the_part_and_each_part_is_sorted(workers, tmp_path, skew):
    job = Job(partition=lambda key, n: key % n)
    job.run(Pairs((key, "x") for key in range(19, -1, -1)), tmp_path / "out", workers=workers, reducers=3, skew=skew)
    parts = [path.read_text() for path in sorted((tmp_path / "out").glob("part-*"))]
    assert parts == ["".join(f"{key}\tx\n" for key in range(part, 20, 3)) for part in range(3)]


def test_under_fine_partition_chooses_among_more_parts(emit):
    def partition(key, n):
        assert n == 6
        return n - 1 - key

    pairs = [(key, None) for key in range(6)]
    assert sorted(emit(pairs, partition=partition, skew="fine", reducers=2, partitions_per_reducer=3)) == pairs


def test_counters_add_up_over_maps_reduces_and_steps(workers, write):
    def map(key, value):
        minimr.count("records")
        minimr.count("weight", 0.5)
        yield value, key

    def reduce(key, values):
        minimr.count("values", np.int64(len(values)))
        return minimr.identity(key, values)

    job = Job(map, reduce).then(Job(map))
    result = job.run(write("a.txt", "a\nb\n" * 10), workers=workers, split_size=8)
    assert repr(sorted(result.counters.items())) == "[('records', 40), ('values', 20), ('weight', 20.0)]"


def test_side_data_is_loaded_once_for_each_worker_and_run(workers, write, tmp_path):
    side, loads = tmp_path / "side", tmp_path / "loads"

    @minimr.per_worker
    def table():
        with loads.open("a") as log:
            log.write("x")
        return side.read_text()

    job = Job(lambda _, line: [(table(), 1)], lambda key, values: [(key + table(), len(values))])
    job = job.then(Job(lambda key, value: [(key + table(), value)]))
    for text in "a", "b":
        side.write_text(text)
        loads.write_text("")
        assert list(job.run(write("a.txt", "x\n" * 20), workers=workers, split_size=4)) == [(text * 3, 20)]
        assert loads.read_text() in ("x", "xx")


def test_each_run_captures_variables_afresh(workers):
    factor = 1
    job = Job(lambda key, value: [(key, value * factor)])
    assert list(job.run(Pairs({"a": 2}), workers=workers)) == [("a", 2)]
    factor = 5
    assert list(job.run(Pairs({"a": 2}), workers=workers)) == [("a", 10)]
