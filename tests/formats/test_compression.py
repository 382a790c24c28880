import bz2
import gzip
import lzma
import random
import zipfile

import pyarrow as pa
import pytest
from formats.reading import layout_of, records, write

from minimr.errors import UsageError
from minimr.formats import Csv, Files, Fixed, InputError, Jsonl, Lines, close_streams, read, sources

COMPRESS = {
    "gz": lambda data: gzip.compress(data, 1),
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
each_codec = pytest.mark.parametrize("suffix", COMPRESS)


@each_codec
def test_a_line_crosses_the_edge_of_members(tmp_path, suffix):
    path = write(tmp_path, f"a.{suffix}", b"".join(map(COMPRESS[suffix], [b"one\ntw", b"", b"o\r", b"\nthree"])))
    for split_size in (1, 4, 100):
        assert records(path, Lines(), split_size) == ["one", "two", "three"]


@each_codec
def test_an_empty_archive_has_no_lines(tmp_path, suffix):
    write(tmp_path, f"a.{suffix}", b"")
    write(tmp_path, f"b.{suffix.upper()}", COMPRESS[suffix](b""))
    assert records(tmp_path, Lines()) == []


@pytest.mark.parametrize("suffix", ["gz", "xz"])
def test_members_after_zero_padding_are_read(tmp_path, suffix):
    path = write(tmp_path, f"a.{suffix}", (COMPRESS[suffix](b"line\n") + bytes(8)) * 2)
    assert records(path, Lines()) == ["line", "line"]


@each_codec
def test_truncation_anywhere_fails_naming_the_file(tmp_path, suffix):
    member = COMPRESS[suffix](b"one\ntwo\n")
    for kept in range(1, len(member)):
        with pytest.raises(InputError, match=rf"a\.{suffix}, line \d+: .*truncated or damaged"):
            records(write(tmp_path, f"a.{suffix}", member + member[:kept]), Lines(), 3)


@each_codec
def test_a_damaged_later_member_fails_naming_the_file(tmp_path, suffix):
    member = COMPRESS[suffix](b"one\ntwo\n")
    with pytest.raises(InputError, match=rf"a\.{suffix}, line \d+: .*truncated or damaged"):
        records(write(tmp_path, f"a.{suffix}", member + b"?" + member[1:]), Lines())


@pytest.mark.parametrize("format", [Lines(), Lines(numbered=True), Jsonl(), Csv(), Fixed(4)])
@pytest.mark.parametrize("stride", [1, 2])
def test_splits_read_in_order_inflate_the_file_once(tmp_path, monkeypatch, format, stride):
    rows = b'"%s"\n' % (b"x" * 97) * 5000
    path = write(tmp_path, "a.gz", gzip.compress(rows + b'"%s"\n' % (b"y" * 2_999_997) + rows))
    layout, starts, inflate = layout_of(path, format), [], sources.inflate
    monkeypatch.setattr(sources, "inflate", lambda *args: starts.append(1) or inflate(*args))
    segments = [segment for lo, hi, _ in layout.splits(150_000)[::stride] for segment in layout.segments(lo, hi)]
    blocks = [block for segment in segments for block in read(segment, False)]
    close_streams()
    assert len(starts) == 1
    assert blocks[-1].restart > 0


def test_a_stream_far_longer_than_its_head_suggests_is_read_to_its_end(tmp_path):
    data = random.Random(0).randbytes(2_000_000) + bytes(8_000_000)
    path = write(tmp_path, "a.gz", gzip.compress(data, 1))
    assert layout_of(path, Fixed(1000)).size < 3_000_000
    assert b"".join(records(path, Fixed(1000), 700_000, backwards=True)) == data


@pytest.mark.parametrize("format", [Lines(), Files(), Jsonl(), Csv()])
@pytest.mark.parametrize(("name", "remedy"), [("a.tar.gz", "unpack"), ("a.XLSX", "as CSV"), ("a.parquet", "Parquet")])
def test_a_file_that_is_plainly_not_text_is_refused_unless_read_as_bytes(tmp_path, format, name, remedy):
    path = write(tmp_path, name, gzip.compress(b"a.txt" + bytes(507) + b"line\n"))
    with pytest.raises(UsageError, match=f"{name} is not a text file; .*{remedy}"):
        records(path, format)
    assert len(records(path, Files(encoding=None))) == 1


def test_members_of_a_zip_file_are_read_through_its_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "one\ntwo\n")
        archive.writestr("b.txt", "three\n")
    assert records(f"zip://*.txt::{tmp_path}/a.zip", Lines(), 3) == ["one", "two", "three"]
    with pytest.raises(UsageError, match="cannot read the input"):
        records(f"zip://*.txt::{write(tmp_path, 'b.zip', 'text')}", Lines())
