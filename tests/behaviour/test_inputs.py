"""Files, formats, pairs and results as input; joins; steps."""

import bz2
import copy
import gc
import gzip
import json
import lzma
import os
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from s3 import s3, s3_server  # noqa: F401

import minimr
from minimr import Csv, Files, Fixed, Input, Job, JobError, Jsonl, Lines, Pairs

COMPRESS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture
def records(workers):
    def records(inputs, format=None, **settings):
        return [value for _, value in Job(format=format or Lines()).run(inputs, workers=workers, **settings)]

    return records


@pytest.mark.parametrize(
    ("content", "format", "expected"),
    [
        (b"k1\r\nk2\r\nk3", Lines(), ["k1", "k2", "k3"]),
        ("\ufeffa\u2028b\x0c\rc\n\n\ufeffd", Lines(), ["a\u2028b\x0c", "c", "", "\ufeffd"]),
        (b"caf\xe9\n", Lines(errors="replace"), ["caf\ufffd"]),
        ("a\u0a0a\n日本\n".encode("utf-16"), Lines("utf-16"), ["a\u0a0a", "日本"]),
        ("表\nソ\n".encode("shift_jis"), Lines("shift_jis"), ["表", "ソ"]),
        (b"a\nb\n", Files(), ["a\nb\n"]),
        (b"\xff\0", Files(encoding=None), [b"\xff\0"]),
        (b"", Files(), [""]),
        (f'{{"n": {10**30}}}\n\n[NaN]', Jsonl(), [{"n": 10**30}, [float("nan")]]),
        (b'id,t\n1,"x\n2,y"\n3,z"\n', Csv(), [{"id": "1", "t": "x\n2,y"}, {"id": "3", "t": 'z"'}]),
        (b"Report\n ID ;x;Name\n1;2;3\n\n", Csv(["name", "id"]), [{"name": "3", "id": "1"}]),
        (b"1,2\n3,4\n", Csv(header=False), [["1", "2"], ["3", "4"]]),
        (b"ab\ncd\n", Fixed(2), [b"ab", b"\nc", b"d\n"]),
    ],
)
def test_a_format_gives_its_records_split_or_not(records, write, content, format, expected):
    for split_size in 1, 3, "1MB":
        assert repr(records(write("in", content), format, split_size=split_size)) == repr(expected)


def test_numbered_lines_count_from_one_in_each_file(workers, write):
    paths = [write("a", "x\n" * 9), write("b", "y\r\n" * 9)]
    result = Job(format=Lines(numbered=True)).run(paths, workers=workers, split_size=5)
    assert [key for key, _ in result] == [(path, number) for path in paths for number in range(1, 10)]


def test_parquet_gives_dicts_of_the_chosen_columns(records, tmp_path):
    pq.write_table(pa.table({"a": range(9), "b": [None] * 9, "c": ["x"] * 9}), tmp_path / "t.parquet", row_group_size=2)
    found = records(tmp_path / "t.parquet", minimr.Parquet(["a", "b"]), split_size=100)
    assert found == [{"a": number, "b": None} for number in range(9)]


def test_each_csv_file_is_read_under_its_own_header(records, write):
    long = "x" * 1_000_000
    paths = [write("1.csv", f"a,b\n1,{long}"), write("2.csv", "b,a\n3,4\n")]
    assert records(paths, Csv()) == [{"a": "1", "b": long}, {"a": "4", "b": "3"}]


def test_folders_and_globs_skip_hidden_files_and_fuse_no_lines(records, write, tmp_path):
    for name in "a.txt", "b.log", "sub/c.txt", ".hidden", ".git/d.txt", "_SUCCESS":
        write(f"in/{name}", name)
    write("in/aa.txt", "")
    assert records(tmp_path / "in") == ["a.txt", "b.log", "sub/c.txt"]
    assert records(f"{tmp_path}/in/**/*.txt") == ["a.txt", "sub/c.txt"]


def test_many_small_files_share_tasks_and_each_record_knows_its_own(workers, write, tmp_path):
    expected = [(write(f"in/{number:04}", str(number)), str(number)) for number in range(2000)]
    result = Job(None, minimr.identity).run(tmp_path / "in", workers=workers)
    assert list(result) == expected
    assert result.report["steps"][0]["maps"] < 20


@pytest.mark.parametrize("suffix", COMPRESS)
def test_archives_are_read_across_members_and_never_in_part(records, write, suffix):
    data = COMPRESS[suffix](b"one\ntw") + COMPRESS[suffix](b"o\nthree\n")
    assert records(write(f"a.{suffix}", data), split_size=10) == ["one", "two", "three"]
    with pytest.raises(JobError, match=f"cut.{suffix}"):
        records(write(f"cut.{suffix}", data[:-5]), max_bad_records=10)


def test_pairs_come_from_a_dict_or_any_iterable(workers):
    expected = [(number, [number]) for number in range(5000)]
    for pairs in dict(expected), iter(expected):
        assert list(Job().run(Pairs(pairs), workers=workers, split_size="10kB")) == expected
    assert list(Job(combine=sum).run(Pairs([]), workers=workers)) == []


def test_a_result_can_be_read_again_and_fed_to_other_jobs(workers, write, wordcount):
    counts = wordcount.run(write("a", "a b a"), workers=workers)
    for _ in range(2):
        total = Job(combine=sum).run([counts, Pairs({"b": 10}), counts], workers=workers)
        assert (list(total), list(counts)) == ([("a", 4), ("b", 12)], [("a", 2), ("b", 1)])


def test_a_result_keeps_its_files_just_as_long_as_it_is_used(workers, tmp_path):
    pairs = iter(copy.copy(Job().run(Pairs({1: 2}), workers=workers, work_dir=tmp_path)))
    gc.collect()
    assert os.listdir(tmp_path)
    assert list(pairs) == [(1, 2)]
    assert os.listdir(tmp_path) == []


def test_inputs_with_their_own_formats_and_maps_make_a_join(workers, write):
    names = Input(write("n.csv", "id,name\n1,tea\n2,jam\n"), Csv(), lambda _, row: [(int(row["id"]), row["name"])])
    orders = write("o.jsonl", "".join(json.dumps({"id": 1 + n % 2, "n": n}) + "\n" for n in range(4)))
    job = Job(lambda _, order: [(order["id"], order["n"])], lambda _, rows: [(rows[0], list(rows[1:]))], format=Jsonl())
    with warnings.catch_warnings(action="error"):
        assert list(job.run([names, orders], workers=workers, split_size=9)) == [("tea", [0, 2]), ("jam", [1, 3])]


def test_a_join_of_text_with_numbers_gets_a_warning_at_the_callers_line(workers, write):
    path = write("ids", "1\n")
    sides = [Input(path, map=lambda _, line: [(line, "left")]), Input(path, map=lambda _, line: [(int(line), "right")])]
    with pytest.warns(UserWarning, match="key types differ") as caught:
        Job(None, minimr.identity).run(sides, workers=workers)
    assert caught[0].filename == __file__


def test_then_feeds_typed_pairs_through_steps_of_every_kind(workers, write, wordcount):
    swap = Job(lambda word, count: [((-count, count), word)])
    gather = Job(None, lambda key, words: [(key[1], list(words))])
    path = write("a", "c a b a\nd c\n")
    result = wordcount.then(swap.then(gather)).run(path, workers=workers)
    assert list(result) == [(2, ["a", "c"]), (1, ["b", "d"])]
    assert len(result.report["steps"]) == 3
    assert dict(wordcount.run(path, workers=workers))["a"] == 2
    assert list(Job(lambda *_: None).then(gather).then(swap).run(path, workers=workers)) == []


def test_a_job_reads_from_and_writes_to_s3(s3, wordcount):  # noqa: F811
    import s3fs

    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.pipe({f"{s3}/in/a.txt": b"a b\n" * 10, f"{s3}/in/b.txt.gz": gzip.compress(b"b c\n")})
    with minimr.Workers(2) as pool:  # started now, so that they have the server's address
        for output, workers in ("folder", pool), ("one.tsv", 0):
            wordcount.run(f"{s3}/in", f"{s3}/{output}", workers=workers, split_size=16)
    expected = b"a\t10\nb\t11\nc\t1\n"
    assert b"".join(map(store.cat_file, store.glob(f"{s3}/folder/part-*"))) == store.cat(f"{s3}/one.tsv") == expected
    assert store.exists(f"{s3}/folder/_SUCCESS")


def test_pairs_from_a_spent_iterator_are_refused():
    pairs = minimr.Pairs(enumerate("ab"))
    assert list(minimr.Job().run(pairs, workers=0)) == [(0, "a"), (1, "b")]
    with pytest.raises(minimr.JobError, match="has been read before"):
        minimr.Job().run(pairs, workers=0)
