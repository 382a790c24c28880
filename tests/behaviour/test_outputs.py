"""What a job leaves on disk, and what its result says."""

import csv
import gzip
import json
import os

import pyarrow.parquet as pq
import pytest

import minimr
from minimr import Job, JobError, Pairs

PAIRS = Pairs([(("b", 2), "=1+1"), (("a", 1), "x\ty")])
SORT = Job(None, minimr.identity)


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("out.tsv", [["a", "1", "x\ty"], ["b", "2", "=1+1"]]),
        ("out.csv", [["a", "1", "x\ty"], ["b", "2", "'=1+1"]]),
        ("out.jsonl", [{"key": ["a", 1], "value": "x\ty"}, {"key": ["b", 2], "value": "=1+1"}]),
        ("out.txt", ["x\ty\n", "=1+1\n"]),
        ("out.txt.gz", ["x\ty\n", "=1+1\n"]),
    ],
)
def test_a_known_suffix_makes_one_file_and_nothing_else(workers, tmp_path, name, expected):
    SORT.run(PAIRS, tmp_path / name, workers=workers, reducers=3)
    readers = {"tsv": lambda f: csv.reader(f, "excel-tab"), "csv": csv.reader, "jsonl": lambda f: map(json.loads, f)}
    with (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "rt", newline="") as file:
        assert list(readers.get(name.split(".")[1], iter)(file)) == expected
    assert os.listdir(tmp_path) == [name]


def test_a_folder_has_parts_in_key_order_and_a_marker(workers, tmp_path):
    SORT.run(Pairs((n * 7 % 3000, b"") for n in range(3000)), tmp_path / "out", workers=workers, reducers=3)
    files = contents(tmp_path / "out")
    assert list(files) == ["_SUCCESS", "part-00000.tsv", "part-00001.tsv", "part-00002.tsv"]
    assert [int(line.split()[0]) for line in b"".join(files.values()).splitlines()] == list(range(3000))


@pytest.mark.parametrize("name", ["out", "out.{}"])
@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_saved_reads_an_output_back(workers, tmp_path, format, name):
    output = tmp_path / name.format(format)
    result = SORT.run(PAIRS, output, workers=workers, output_format=format)
    assert list(Job(format=minimr.Saved()).run(output, workers=workers)) == sorted(PAIRS.pairs)
    with pytest.raises(JobError, match="Saved"):
        list(result)


def test_parquet_parts_share_one_schema(workers, tmp_path):
    job = Job(partition=lambda key, n: key)
    job.run(Pairs({0: None, 1: "x"}), tmp_path / "out", workers=workers, reducers=3, output_format="parquet")
    assert len({pq.read_schema(path) for path in (tmp_path / "out").glob("part-*")}) == 1
    assert pq.read_table(tmp_path / "out").to_pydict() == {"key": [0, 1], "value": [None, "x"]}


@pytest.mark.parametrize("reduce", [None, minimr.identity])
@pytest.mark.parametrize("content", ["", "line\n"])
def test_no_pairs_make_a_valid_empty_output(workers, write, tmp_path, content, reduce):
    for name in "out", "out.tsv.gz", "out.parquet":
        Job(lambda *_: None, reduce).run(write("in", content), tmp_path / name, workers=workers)
    assert list(Job().run(tmp_path / "out", workers=workers)) == []
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()) == b""
    assert pq.read_table(tmp_path / "out.parquet").num_rows == 0


@pytest.mark.parametrize("name", ["out.json", "out.xlsx", "out.gz"])
def test_a_name_that_means_another_file_is_refused(tmp_path, name):
    with pytest.raises(JobError, match=r"\.jsonl"):
        SORT.run(PAIRS, tmp_path / name, workers=0)
    assert os.listdir(tmp_path) == []


def test_an_output_is_replaced_only_on_request_and_on_success(workers, tmp_path):
    output = tmp_path / "out"
    SORT.run(PAIRS, output, workers=workers, reducers=4)
    before = contents(output)
    with pytest.raises(JobError, match="overwrite"):
        SORT.run(Pairs({1: 2}), output, workers=workers)
    with pytest.raises(JobError, match="ZeroDivisionError"):
        Job(None, lambda key, _: [(key, 1 / key)]).run(Pairs({-1: 0, 0: 0}), output, workers=workers, overwrite=True)
    assert contents(output) == before
    SORT.run(Pairs({1: 2}), output, workers=workers, reducers=1, overwrite=True)
    assert contents(output) == {"_SUCCESS": b"", "part-00000.tsv": b"1\t2\n"}
    assert os.listdir(tmp_path) == ["out"]


def test_neither_an_input_nor_a_strangers_folder_is_overwritten(write, tmp_path):
    notes = write("mine/notes.txt", "keep")
    for inputs, output in (notes, notes), (notes, tmp_path / "mine"), (PAIRS, tmp_path / "mine"):
        with pytest.raises(JobError):
            Job().run(inputs, output, workers=0, overwrite=True)
    assert contents(tmp_path / "mine") == {"notes.txt": b"keep"}


def test_the_report_is_ready_for_json(workers):
    report = SORT.run(Pairs(enumerate(range(100))), workers=workers, reducers=3).report
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert report.keys() >= {"seconds", "worker_deaths", "retries", "backups"}
    (step,) = report["steps"]
    assert step["map_seconds"] + step["reduce_seconds"] <= report["seconds"]
    assert [reducer.keys() >= {"records", "bytes", "seconds"} for reducer in step["reducers"]] == [True] * 3
    assert sum(reducer["records"] for reducer in step["reducers"]) == 100


def test_skipped_records_and_keys_are_listed_and_add_nothing(workers, write):
    def map(path, number):
        minimr.count("read")
        yield number, 1
        assert number != 2

    def reduce(number, values):
        yield number, len(values)
        assert number != 3

    path = write("in", "1\n2\n{\n3\n4\n")
    result = Job(map, reduce, format=minimr.Jsonl()).run(path, workers=workers, max_bad_records=3)
    assert (list(result), result.counters) == ([(1, 1), (4, 1)], {"read": 3})
    places = [(bad.path, bad.line, bad.key) for bad in result.bad_records]
    assert places == [(path, 2, None), (path, 3, None), (None, None, 3)]
