import csv
import gzip
import io

import pytest
from formats.reading import Bad, records, write
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.errors import UsageError
from minimr.formats import Csv, InputError, quoting

NOISE = st.lists(st.sampled_from(['"', '"', '""', ",", ",", "\n", "\n", "\r", "a", "é", "\ufeff", "\0"]), max_size=30)
both_ways = pytest.mark.parametrize("batched", [False, True])


def rows_of(text):
    """What `csv` reads, or None if a quote is still open at the end."""
    *rows, last = csv.reader(io.StringIO(text + "\nend", newline=""))
    return list(filter(any, rows)) if last == ["end"] else None


@both_ways
def test_a_quoted_line_break_and_a_stray_quote_at_every_split_size(tmp_path, batched):
    path = write(tmp_path, "a.csv", b'id,t\n1,"x\n2,y"\n3,z\n4,5" nail\n6,""\n')
    expected = [{"id": "1", "t": "x\n2,y"}, {"id": "3", "t": "z"}, {"id": "4", "t": '5" nail'}, {"id": "6", "t": ""}]
    for split_size in range(1, 40):
        assert records(path, Csv(), split_size, batched) == expected


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    NOISE.map("".join), st.integers(1, 30), st.sampled_from(["lists", "dicts", "batch"]), st.booleans(), st.booleans()
)
def test_any_split_gives_what_csv_gives(tmp_path_factory, body, split_size, shape, backwards, zipped):
    text = "k,v\n" + body
    data = gzip.compress(text.encode()) if zipped else text.encode()
    path = write(tmp_path_factory.getbasetemp(), "fuzz.gz" if zipped else "fuzz", data)
    arguments = path, Csv(header=shape != "lists"), split_size, shape == "batch", backwards
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quoting, "_LOOK_BACK", (2, 8))
        if (rows := rows_of(text)) is None:
            with pytest.raises(InputError, match="never closed"):
                records(*arguments)
            return
        found = [None if isinstance(record, Bad) else record for record in records(*arguments)]
    named = [dict(zip("kv", row, strict=True)) if len(row) == 2 else None for row in rows[1:]]
    assert found == (rows if shape == "lists" else named)


@pytest.mark.parametrize("field", ["plain", "", ",", "a,\n", 'say "x"\r\n' * 3])
def test_splits_far_into_a_file_find_their_rows(tmp_path, field):
    rows = [[field, field or ","] if field != "plain" else [field, str(number)] for number in range(20_000)]
    csv.writer(text := io.StringIO()).writerows([["k", "v"], *rows])
    found = records(write(tmp_path, "a.csv", text.getvalue()), Csv(), 23_456, backwards=True)
    assert [list(row.values()) for row in found] == rows


def test_a_long_stretch_without_quotes_is_outside_them(tmp_path, monkeypatch):
    monkeypatch.setattr(quoting, "_LOOK_BACK", (300,))
    monkeypatch.setattr(quoting, "RECORD_LIMIT", 100)
    path = write(tmp_path, "a.csv", "k,v\n" + ("1,2\n" * 200 + '3,"4\n5"\n') * 3)
    assert records(path, Csv(), 101, backwards=True) == records(path, Csv())


@both_ways
def test_each_file_is_read_under_its_own_header_and_delimiter(tmp_path, batched):
    write(tmp_path, "a.csv", "\ufeffx,y\r\n1,2\r\n")
    write(tmp_path, "b.csv", ";\n\ny;x\n2;1\n;\n \n")
    write(tmp_path, "c.csv", 'x\t"y"\n1\t2')
    write(tmp_path, "d.csv", "sep=|\nx|y\n1|2")
    write(tmp_path, "e.csv", "x,y\n")
    write(tmp_path, "f.csv", "")
    assert records(tmp_path, Csv(), 3, batched) == [{"x": "1", "y": "2"}] * 4


@both_ways
def test_columns_find_the_header_below_a_title_whatever_its_case(tmp_path, batched):
    path = write(tmp_path, "a.csv", 'Prices, 5" and up\n\n ID ;Note;PRICE\n1;x;2,50\n;y;\n;;\n')
    expected = [{"price": "2,50", "id": "1"}, {"price": "", "id": ""}]
    assert records(path, Csv(["price", "id"]), 5, batched) == expected


@both_ways
@pytest.mark.parametrize("text", ["k,v,\n1,2,\n", "k;v;;\n1;2;;\n;;;\n", "k,v, \n1,2, \n"])
def test_empty_unnamed_columns_at_the_end_are_left_out(tmp_path, text, batched):
    assert records(write(tmp_path, "a.csv", text), Csv(), 3, batched) == [{"k": "1", "v": "2"}]


@both_ways
@pytest.mark.parametrize("text", ["Prices,\nk,v\n", "k,v,,\n1,2,,note\n"])
def test_a_value_under_no_name_is_never_dropped(tmp_path, text, batched):
    [bad] = records(write(tmp_path, "a.csv", text), Csv(), batched=batched)
    assert bad.line == 2
    assert "does not name; Csv(columns=" in bad.cause


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('a\t"[""x"", 2, 3]"\nb\t[]\n', [["a", '["x", 2, 3]'], ["b", "[]"]]),
        ("name\tsize (w, h, d)\na\t1,2,3\n", [["name", "size (w, h, d)"], ["a", "1,2,3"]]),
        ('k,"a\tb",c\n', [["k", "a\tb", "c"]]),
        ("k,a\tb,c\n1,2,3\n", [["k", "a\tb", "c"], ["1", "2", "3"]]),
        (";;\n;;\n", []),
    ],
)
def test_the_rows_below_settle_what_the_first_leaves_open(tmp_path, text, rows):
    assert records(write(tmp_path, "a", text), Csv(header=False)) == rows


def test_one_column_may_hold_other_delimiters(tmp_path):
    assert records(write(tmp_path, "a.csv", "k\na;b\nc\n"), Csv()) == [{"k": "a;b"}, {"k": "c"}]
    for format in (Csv(delimiter=","), Csv(["k"])):
        assert records(write(tmp_path, "a.csv", "k\na;b\nc;d\n"), format) == [{"k": "a;b"}, {"k": "c;d"}]


def test_without_a_header_a_batch_has_numbered_columns(tmp_path):
    path = write(tmp_path, "a.csv", "a;b\n1;2\n")
    assert records(path, Csv(header=False)) == [["a", "b"], ["1", "2"]]
    assert records(path, Csv(header=False), batched=True) == [{"0": "a", "1": "b"}, {"0": "1", "1": "2"}]


@both_ways
def test_a_field_of_a_megabyte_is_read(tmp_path, batched):
    field = "words\n" * 200_000
    path = write(tmp_path, "a.csv", f'k,v\n1,"{field}"\n2\n')
    good, bad = records(path, Csv(), 300_000, batched)
    assert (good, bad.line) == ({"k": "1", "v": field}, 200_003)


@both_ways
def test_a_ragged_row_is_told_with_its_line(tmp_path, batched):
    path = write(tmp_path, "a.csv", 'k,v\n1,"a\nb"\n2,3,4\n5,6\n')
    assert records(path, Csv(["k"]), batched=batched) == [
        {"k": "1"},
        Bad(4, "the row has 3 fields, but the header has 2"),
        {"k": "5"},
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis"])
def test_other_encodings_split_exactly(tmp_path, encoding):
    path = write(
        tmp_path, "a.csv", '名|値\nポ|"ソ\n表"\n'.encode(encoding)
    )  # In Shift JIS, ポ ends in the byte of "|".
    for split_size in (1, 4, 100):
        assert records(path, Csv(encoding=encoding), split_size) == [{"名": "ポ", "値": "ソ\n表"}]


@pytest.mark.parametrize(
    ("data", "format", "message"),
    [
        (b"Title\nid;cost\n1;2\n", Csv(["id", "price"]), "line 2: no column 'price'; found 'id', 'cost'"),
        (b"id,cost\n1,2\n", Csv(["price"]), "line 1: no column 'price'; found 'id', 'cost'"),
        (b'k,v\n1,2\n3,"4\n5,6\n', Csv(), "line 3: a quote in this row is never closed"),
        (b'k,"v\n1,2\n', Csv(), "line 1: a quote in the header is never closed"),
        (b"k,k\n1,2\n", Csv(), "line 1: the header repeats 'k'"),
        (b"ID,Id\n1,2\n", Csv(["id"]), "line 1: the header has 2 columns that could be 'id'"),
        (b"Prices\n\nk;v\n1;2\n", Csv(), "line 1: this may be a title, since ';' divides the rows"),
        (b"Prices\n1\t2\n3\t4\n", Csv(header=False), "line 1: this may be a title"),
        (b"1,5;2,5\n", Csv(header=False), "line 1: the delimiter could be ',' or ';'"),
        (b"a,b;c\n", Csv(), "line 1: the delimiter could be ',' or ';'"),
        (b"k,\xe9\n", Csv(), "line 1: byte 0xe9 .*--encoding"),
        ("k,v\n".encode("utf-16"), Csv(["k"]), "line 1: byte 0xff .*--encoding"),
    ],
)
def test_what_cannot_be_skipped_names_file_line_and_cause(tmp_path, data, format, message):
    with pytest.raises(InputError, match=f"a.csv, {message}"):
        records(write(tmp_path, "a.csv", data), format, 4)


@pytest.mark.parametrize(
    "options",
    [{"columns": "id"}, {"columns": []}, {"columns": ["a"], "header": False}, {"delimiter": "::"}, {"header": 0}],
)
def test_wrong_arguments_are_refused(options):
    with pytest.raises(UsageError):
        Csv(**options)
