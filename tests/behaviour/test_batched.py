"""Maps that take and give whole columns."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import minimr
from minimr import Job, JobError, Pairs, batched

DAYS = [dt.date(1969, 1, 1), dt.date(2020, 1, 1)]
TIMES = [dt.datetime(1969, 1, 1), dt.datetime(2020, 1, 1)]
COLUMNS = {
    "list": (lambda: [1, "a"], [1, "a"]),
    "list of tuples": (lambda: [("a", 1), ("b", 2)], [("a", 1), ("b", 2)]),
    "numpy ints": (lambda: np.array([-1, 2], np.int8), [-1, 2]),
    "numpy unsigned": (lambda: np.array([1, 2**64 - 1], np.uint64), [1, 2**64 - 1]),
    "numpy big-endian": (lambda: np.array([1, 2], ">i4"), [1, 2]),
    "numpy strided": (lambda: np.arange(4.0)[::2], [0.0, 2.0]),
    "numpy halves": (lambda: np.array([0.5, 2], np.float16), [0.5, 2.0]),
    "numpy bools": (lambda: np.array([False, True]), [False, True]),
    "numpy text": (lambda: np.array(["a", "é"]), ["a", "é"]),
    "numpy objects": (lambda: np.array([None, "a"]), [None, "a"]),
    "arrow slice": (lambda: pa.array(["x", "a", "b\0", "y"])[1:3], ["a", "b\0"]),
    "arrow bools": (lambda: pa.array([True, False, True])[1:], [False, True]),
    "arrow nulls": (lambda: pa.array([None, 1]), [None, 1]),
    "arrow chunks": (lambda: pa.chunked_array([[1], [], [2]], pa.int32()), [1, 2]),
    "arrow dictionary": (lambda: pa.array(["a", "b"]).dictionary_encode(), ["a", "b"]),
    "arrow views": (lambda: pa.array(["a", "b" * 20], pa.string_view()), ["a", "b" * 20]),
    "arrow fixed bytes": (lambda: pa.array([b"xx", b"\0\1", b"ab"], pa.binary(2))[1:], [b"\0\1", b"ab"]),
    "arrow dates": (lambda: pa.array(DAYS), DAYS),
    "arrow times": (lambda: pa.array(TIMES), TIMES),
    "tuple of columns": (lambda: (pa.array(["a", "b"]), np.arange(2), None), [("a", 0, None), ("b", 1, None)]),
}


@pytest.fixture
def yielding(workers, write):
    def yielding(pair, **functions):
        return list(Job(batched(lambda *_: [pair]), **functions).run(write("in.txt", "x"), workers=workers))

    return yielding


@pytest.mark.parametrize("kind", COLUMNS)
def test_any_column_gives_plain_keys_and_values(yielding, kind):
    make, items = COLUMNS[kind]
    expected = repr(list(zip(items, items, strict=True)))
    assert repr(yielding((make(), make()))) == repr(yielding((make(), make()), reduce=minimr.identity)) == expected


def test_a_scalar_stands_for_every_row_and_two_are_one_pair(yielding):
    assert yielding((["a", "b", "a"], 1), combine=sum) == [("a", 2), ("b", 1)]
    assert yielding(("ab", np.arange(2))) == [("ab", 0), ("ab", 1)]
    assert yielding((("a", 1), pa.scalar(2))) == [(("a", 1), 2)]
    assert yielding((pa.array([], pa.string()), 1), combine=sum) == yielding(([], [])) == []


def test_wrong_columns_are_explained(yielding):
    with pytest.raises(JobError, match=r"(?s)in\.txt.*different lengths|different lengths.*in\.txt"):
        yielding(([1, 2], np.arange(3)))
    with pytest.raises(JobError, match="type list"):
        yielding((pa.array([[1]]), 1), combine=sum)


def test_an_array_keeps_the_content_it_had_when_yielded(workers, write):
    def reuse(path, batch):
        numbers = np.zeros(2, np.int64)
        for _ in range(2):
            numbers += 1
            yield numbers, numbers

    assert list(Job(batched(reuse), combine=sum).run(write("in", "x"), workers=workers)) == [(1, 2), (2, 4)]


def test_batched_and_plain_maps_agree_and_can_be_mixed(workers, write, wordcount):
    words = batched(lambda path, lines: [(pc.list_flatten(pc.utf8_split_whitespace(lines)), 1)])
    path = write("in", "\ufeffé b\r\nb c\n" * 20)
    result = wordcount.run([minimr.Input(path, map=words), path], workers=workers, split_size=50)
    assert list(result) == [(word, 2 * count) for word, count in wordcount.run(path, workers=workers)]


@pytest.mark.parametrize(
    ("format", "content", "expected"),
    [
        (minimr.Lines(), "a\nb", ["a", "b"]),
        (minimr.Files(), "a\nb", ["a\nb"]),
        (minimr.Fixed(2), "abcd", [b"ab", b"cd"]),
        (minimr.Csv(), "n,t\n01,\n", [{"n": "01", "t": ""}]),
        (minimr.Jsonl(), '{"n": 1}\n\n{"n": 2}', [{"n": 1}, {"n": 2}]),
    ],
)
def test_a_batch_has_records_of_one_file(workers, write, format, content, expected):
    paths = [write("a", content), write("b", content)]
    result = Job(batched(lambda path, batch: [(path, batch.to_pylist())]), format=format).run(paths, workers=workers)
    assert list(result) == [(path, record) for path in paths for record in expected]


def test_a_table_comes_as_a_record_batch(workers, tmp_path):
    pq.write_table(pa.table({"k": ["a", "b"] * 5, "n": range(10)}), tmp_path / "t.parquet", row_group_size=3)
    job = Job(batched(lambda path, rows: [(rows["k"], rows["n"])]), combine=max, format=minimr.Parquet())
    assert list(job.run(tmp_path / "t.parquet", workers=workers, split_size=100)) == [("a", 8), ("b", 9)]


def test_a_batch_of_pairs_is_their_values(workers):
    total = Job(batched(lambda path, values: [("total", values)]), combine=sum)
    for job in total, Job().then(total):
        assert list(job.run(Pairs(enumerate(range(100))), workers=workers)) == [("total", 4950)]


def test_a_column_of_two_rows_is_not_taken_for_a_pair(write):
    with pytest.raises(minimr.JobError, match=r"expected a \(key, value\) pair"):
        Job(batched(lambda path, lines: (lines, lines))).run(write("in.txt", "a\nb\n"), workers=0)
