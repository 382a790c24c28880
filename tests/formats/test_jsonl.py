import json

import pytest
from formats.reading import Bad, records, write

from minimr.formats import Jsonl


def test_each_line_gives_what_json_loads_gives(tmp_path):
    lines = [
        '{"a": [1, 2.5]}',
        "1" * 30,
        "NaN",
        "1e999",
        '"\\ud800"',
        '"\u2028é"',
        "null",
        "-0",
        '{"a":1,"a":2} ',
        "1E2",
    ]
    path = write(tmp_path, "a.jsonl", "\ufeff" + "\r\n\n \t\n".join(lines))
    for split_size in (1, 7, 1000):
        assert repr(records(path, Jsonl(), split_size)) == repr(list(map(json.loads, lines)))


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": ', "broken JSON at column 7"),
        (b'{"a": 1} {"a": 1}', "broken JSON at column 10"),
        (b'{"a": "\xff"}', "--encoding"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["cut", "two", "byte", "deep"],
)
def test_a_broken_line_is_told_and_the_rest_are_read(tmp_path, batched, line, cause):
    first, bad, last = records(write(tmp_path, "a", b'{"a": 1}\n\n%s\n{"a": 2}' % line), Jsonl(), batched=batched)
    assert (first, bad.line, last) == ({"a": 1}, 3, {"a": 2})
    assert cause in bad.cause


@pytest.mark.parametrize("batched", [False, True])
def test_an_object_over_two_lines_is_two_broken_ones(tmp_path, batched):
    assert [bad.line for bad in records(write(tmp_path, "a", '{"a":\n1}\n'), Jsonl(), batched=batched)] == [1, 2]


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_read(tmp_path, encoding):
    assert records(write(tmp_path, "a", '"Ã©"\n'.encode(encoding)), Jsonl(encoding), 2) == ["Ã©"]


@pytest.mark.parametrize(
    "values",
    [["2024-01-02", "2024-01-03"], [[{"at": "2024-01-02 03:04:05"}]], [1, "one", [1]], [0.5, 2**53 + 1], [1e300, None]],
)
def test_a_batch_changes_no_value(tmp_path, values):
    rows = [{"a": value} for value in values]
    assert records(write(tmp_path, "a", "\r\n\n".join(map(json.dumps, rows))), Jsonl(), batched=True) == rows


@pytest.mark.parametrize("line", ['{"a": %s}' % ("1" * 30), "[1]"])
def test_what_a_batch_cannot_hold_is_unreadable(tmp_path, line):
    [bad] = records(write(tmp_path, "a", line), Jsonl(), batched=True)
    assert isinstance(bad, Bad)
