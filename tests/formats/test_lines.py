import gzip
import os
import subprocess
import sys
import tracemalloc

import pytest
from formats.reading import Bad, keyed, layout_of, located, records, write
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.errors import UsageError
from minimr.formats import Csv, Files, InputError, Lines, base, lines, position

TEXTS = st.text("ab\n\r é日\u2028\x0c\x85\ufeff\0ソ", max_size=30)
ENCODINGS = ["utf-8", "utf-8-sig", "latin-1", "cp1252", "utf-16", "utf-32-be", "shift_jis", "iso2022_jp", "cp037"]


def opened(path, encoding, errors="strict"):
    with open(path, encoding=encoding.removesuffix("-sig"), errors=errors) as file:
        text = file.read().removeprefix("\ufeff")
    return text.removesuffix("\n").split("\n") if text else []


@pytest.mark.parametrize("batched", [False, True])
def test_crlf_at_every_split_and_block_size(tmp_path, monkeypatch, batched):
    path = write(tmp_path, "a", b"k1\r\nk2\r\nk3")
    for block_size in range(1, 12):
        monkeypatch.setattr(lines, "block_size", lambda batched, size=block_size: size)
        for split_size in range(1, 12):
            assert records(path, Lines(), split_size, batched) == ["k1", "k2", "k3"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, st.sampled_from(ENCODINGS), st.integers(1, 40), st.booleans(), st.booleans(), st.booleans())
def test_any_split_gives_what_open_gives(tmp_path_factory, text, encoding, split_size, batched, backwards, zipped):
    folder, data = tmp_path_factory.getbasetemp(), text.encode(encoding, "ignore")
    expected = opened(path := write(folder, "fuzz", data), encoding)
    if zipped:
        path = write(folder, "fuzz.gz", gzip.compress(data))
    numbered = [((path, number), line) for number, line in enumerate(expected, 1)]
    assert keyed(path, Lines(encoding, numbered=True), split_size, batched, backwards) == numbered


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\r", b"\xff", b"\x83", b"\xe6", b"\x97"]), max_size=20).map(b"".join),
    st.sampled_from(["utf-8", "cp1252", "shift_jis", "gb18030"]),
    st.sampled_from(["replace", "surrogateescape", "backslashreplace"]),
    st.integers(1, 20),
)
def test_error_handlers_give_what_open_gives(tmp_path_factory, data, encoding, errors, split_size):
    path = write(tmp_path_factory.getbasetemp(), "fuzz", data)
    assert records(path, Lines(encoding, errors), split_size) == opened(path, encoding, errors)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis"])
def test_a_bad_byte_spoils_only_its_line_and_names_the_remedies(tmp_path, encoding, batched):
    path = write(tmp_path, "a", b"fine\n" * 20_000 + b"bad \x83 byte\r\nlast")
    *good, (_, bad), last = keyed(path, Lines(encoding, numbered=True), 30_000, batched)
    assert (len(good), bad.line, last) == (20_000, 20_001, ((path, 20_002), "last"))
    assert all(word in bad.cause for word in ("0x83", encoding, "--encoding", "--errors"))


def test_thousands_of_bad_lines_each_know_their_number(tmp_path):
    path = write(tmp_path, "a.gz", gzip.compress((b"ok" * 50 + b"\r\n\xff\r\n") * 3000))
    assert [bad.line for bad in records(path, Lines(), 100_000) if isinstance(bad, Bad)] == list(range(2, 6001, 2))


def test_utf16_without_a_bom_is_refused_as_open_refuses_it(tmp_path):
    with pytest.raises(InputError, match=r"a, line 1: .*BOM.*--encoding"):
        records(write(tmp_path, "a", "text".encode("utf-16-le")), Lines("utf-16"))


def test_a_long_line_is_read_whole(tmp_path):
    expected = ["a", "b" * 3_000_000, "c"]
    assert records(write(tmp_path, "a", "\n".join(expected)), Lines(), 500_000) == expected


@pytest.mark.parametrize(("format", "head"), [(Lines(), b"a\nb\n"), (Csv(), b'a\nb\n"c\n')])
def test_a_record_past_the_limit_is_refused_without_being_held(tmp_path, format, head):
    os.truncate(path := write(tmp_path, "a", head), base.RECORD_LIMIT + 2 * base.MB)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"a, line [34]: .*256 MB"):
            records(path, format)
        assert tracemalloc.get_traced_memory()[1] < 32 * base.MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("change", "cause"), [(os.remove, "vanished"), (lambda path: os.utime(path, (1, 1)), "changed")]
)
def test_a_file_must_stay_as_it_was_listed(tmp_path, change, cause):
    path = write(tmp_path, "a", "text")
    [segment] = layout_of(path, Lines()).segments(position(0, 0), position(1, 0))
    change(path)
    with pytest.raises(InputError, match=f"{path}: .*{cause}"):
        list(located(segment))


@pytest.mark.parametrize("format", [Lines, Files, Csv])
@pytest.mark.parametrize("options", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"errors": "shrug"}])
def test_unknown_encodings_and_handlers_are_refused_at_once(format, options):
    with pytest.raises(UsageError):
        format(**options)


def test_planning_a_text_job_imports_nothing_heavy(tmp_path):
    code = """if True:
        import sys
        from minimr.formats import Layout, Lines, list_files
        Layout([(file, Lines(), 0) for file in list_files(sys.argv[1])], 2).splits(10)
        assert not {"numpy", "pyarrow", "fsspec"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code, write(tmp_path, "a.gz", gzip.compress(b"text"))], check=True)
