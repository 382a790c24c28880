import gzip

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.reading import keyed, layout_of, located, records
from s3 import s3, s3_server  # noqa: F401

from minimr.errors import UsageError
from minimr.formats import Csv, InputError, Lines, Parquet, list_files, position


@pytest.fixture(params=["s3", "memory", "file"])
def root(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3")
    return f"memory://{tmp_path.name}" if request.param == "memory" else f"file://{tmp_path}"


def put(url, data):
    with fsspec.open(url, "wb") as file:
        file.write(data)


def test_folders_and_globs_are_listed_as_local_ones_are(root):
    for name in ["d/b.txt", "d/a.txt", "d/sub/c.log", "d/[a].txt", "d/_SUCCESS", "d/.git/x.txt", "d2/z.txt"]:
        put(f"{root}/{name}", b"x")

    def names(spec):
        return [file.path.removeprefix(f"{root}/") for file in list_files(f"{root}/{spec}")]

    assert names("d") == names("d/") == names("d/*") == ["d/[a].txt", "d/a.txt", "d/b.txt", "d/sub/c.log"]
    assert names("d/**/*.log") == ["d/sub/c.log"]
    assert names("d/[a].txt") == ["d/[a].txt"]
    assert names("d/_SUCCESS") == ["d/_SUCCESS"]
    with pytest.raises(UsageError, match="matches no file"):
        names("nothing")


def test_each_kind_of_file_is_read_in_splits(root):
    put(f"{root}/d/a.txt", b"one\ntwo\n")
    put(f"{root}/d/b.gz", gzip.compress(b"three"))
    put(f"{root}/d/empty", b"")
    put(f"{root}/a.csv", b'k,v\n1,"a\nb"\n')
    pq.write_table(pa.table({"n": [1, 2, 3]}), sink := pa.BufferOutputStream())
    put(f"{root}/a.parquet", sink.getvalue().to_pybytes())
    a, b = f"{root}/d/a.txt", f"{root}/d/b.gz"
    assert keyed(f"{root}/d", Lines(), 3) == [(a, "one"), (a, "two"), (b, "three")]
    assert records(f"{root}/a.csv", Csv(), 5) == [{"k": "1", "v": "a\nb"}]
    assert records(f"{root}/a.parquet", Parquet(), 200) == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_an_object_replaced_since_it_was_listed_is_refused(s3):  # noqa: F811
    put(f"{s3}/a", b"old")
    [segment] = layout_of(s3, Lines()).segments(position(0, 0), position(1, 0))
    put(f"{s3}/a", b"new")
    with pytest.raises(InputError, match="changed"):
        list(located(segment))


def test_an_unknown_scheme_is_refused():
    with pytest.raises(UsageError, match="nosuch://a"):
        list_files("nosuch://a")
