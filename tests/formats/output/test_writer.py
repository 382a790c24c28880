import errno
import gzip
import os
import subprocess
import sys
import tracemalloc

import pyarrow as pa
import pytest
import xxhash

from minimr.columns import to_column
from minimr.formats.output import Encoding, PieceWriter, Written
from minimr.formats.packed import pairs


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True).stdout


def test_a_piece_reports_its_size_and_digest(tmp_path):
    with PieceWriter(tmp_path / "piece", Encoding("tsv")) as writer:
        writer.write(to_column([]), to_column([]))
        writer.write(to_column(range(50_000)), to_column(["x"] * 50_000))
        written = writer.close()
    data = (tmp_path / "piece").read_bytes()
    assert data == b"".join(b"%d\tx\n" % number for number in range(50_000))
    assert written == Written(len(data), xxhash.xxh3_64_intdigest(data))


@pytest.mark.parametrize(
    ("suffix", "inflate"),
    [("gz", gzip.decompress), ("zst", lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read())],
)
def test_compressed_pieces_concatenate_and_none_is_still_valid(save, suffix, inflate):
    folder = save("out", [[[("a", 1)], [("b", 2)]], [], [[("c", 3)]]], [[]], output_format=f"tsv.{suffix}")
    full, empty = (path.read_bytes() for path in sorted(folder.glob(f"part-*.tsv.{suffix}")))
    assert inflate(full) == b"a\t1\nb\t2\nc\t3\n"
    assert empty and inflate(empty) == b""


def test_packed_pieces_keep_their_types(tmp_path):
    with PieceWriter(tmp_path / "piece", Encoding("packed")) as writer:
        writer.write(to_column([("a", 1), ("b", 2)]), to_column([{1}, 1j]))
        writer.close()
    assert list(pairs(tmp_path / "piece")) == [(("a", 1), {1}), (("b", 2), 1j)]


def test_writing_a_piece_again_leaves_its_published_twin_alone(tmp_path):
    (tmp_path / "out").write_text("old")
    os.link(tmp_path / "out", tmp_path / "piece")
    PieceWriter(tmp_path / "piece", Encoding("tsv")).close()
    assert (tmp_path / "out").read_text() == "old"


def test_a_large_batch_is_formatted_in_little_memory(tmp_path):
    keys, values = to_column(['"' * 1000] * 20_000), to_column([1] * 20_000)
    with PieceWriter(tmp_path / "piece", Encoding("tsv")) as writer:
        tracemalloc.start()
        writer.write(keys, values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize("rows", [100, 100_000], ids=["on close", "on write"])
def test_a_write_that_the_system_refuses_raises_oserror(tmp_path, rows):
    code = """if True:
        import resource, sys
        from minimr.columns import to_column
        from minimr.formats.output import Encoding, PieceWriter
        column = to_column(range(int(sys.argv[2])))
        try:
            with PieceWriter(sys.argv[1], Encoding("tsv")) as writer:
                resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
                writer.write(column, column)
                writer.close()
        except OSError as error:
            print(error.errno)
    """
    assert int(python(code, tmp_path / "piece", str(rows))) == errno.EFBIG


def test_workers_write_without_pandas_and_the_master_publishes_without_arrow(tmp_path):
    worker = """if True:
        import datetime, decimal, sys
        from minimr.columns import to_column
        from minimr.formats.output import Encoding, PieceWriter
        row = ('"', 1, 0.5, None, True, b"b", datetime.date.min)
        odd = [{"a": [None, datetime.datetime.now(datetime.UTC)], "b": {1: decimal.Decimal(1)}}, None]
        for name in ["tsv", "jsonl", "parquet"]:
            writer = PieceWriter(f"{sys.argv[1]}/{name}", Encoding(name))
            writer.write(to_column([row, row]), to_column(odd))
            print(name, *vars(writer.close()).values())
        assert "pandas" not in sys.modules
    """
    master = """if True:
        import sys, types
        from minimr.formats.output import parse_target
        from minimr.workdir import WorkDir, check_output, publish
        for name, size, digest in map(str.split, sys.argv[2].splitlines()):
            piece = types.SimpleNamespace(path=f"{sys.argv[1]}/{name}", size=int(size), digest=int(digest))
            target = parse_target(f"{piece.path}-out", name)
            check_output(target, [], False)
            publish([[piece, piece], []], target, WorkDir.open(target, None, False), False)
        print({"numpy", "pyarrow", "fsspec"} & set(sys.modules))
    """
    assert python(master, tmp_path, python(worker, tmp_path)) == "set()\n"
