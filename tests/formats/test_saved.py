from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from formats.reading import keyed, records, write

from minimr.columns import to_column
from minimr.errors import UsageError
from minimr.formats import Saved
from minimr.formats.output import Encoding, PieceWriter
from minimr.formats.output.parquet.splice import splice


def saved(folder, pairs, format, compression=None):
    path = folder / ".".join(filter(None, ["out", format, compression]))
    with PieceWriter(path, Encoding(format, compression)) as writer:
        writer.write(*map(to_column, zip(*pairs, strict=True)))
        writer.close()
    if format == "parquet":
        [chunks] = splice([[str(path)]])
        path.write_bytes(b"".join(chunks))
    return path


@pytest.mark.parametrize("output", [("jsonl",), ("jsonl", "gz"), ("jsonl", "zst"), ("parquet",)], ids=".".join)
def test_pairs_come_back_with_tuple_keys(tmp_path, output):
    pairs = [(("é\n", (n, None if n % 3 else 1.5)), {"n": n, "words": ["a"] * (n % 4)}) for n in range(50)]
    path = saved(tmp_path, [*pairs, (None, None)], *output)
    for split_size in (100, 1 << 20):
        assert keyed(path, Saved(), split_size) == [*pairs, (None, None)]


@pytest.mark.parametrize(
    "values",
    [
        [[("doc", 1), ("other", 2)], [], None, [None]],
        [{"a": (1, 2)}, {"b": (3, 4)}, {}, None],
        [(b"\0", date(2024, 1, 2), Decimal("1.50"), timedelta(seconds=1.5), datetime(2024, 1, 2, tzinfo=UTC))],
    ],
)
def test_parquet_gives_values_back_with_their_types(tmp_path, values):
    pairs = list(enumerate(values))
    assert keyed(saved(tmp_path, pairs, "parquet"), Saved(), 100) == pairs


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_batch_has_the_columns_key_and_value(tmp_path, format):
    assert records(saved(tmp_path, [("a", 1)], format), Saved(), batched=True) == [{"key": "a", "value": 1}]


def test_a_line_that_is_no_pair_is_unreadable(tmp_path):
    good, *bad = records(write(tmp_path, "a.jsonl", '{"key": 1, "value": 2}\n{"id": 1}\n[1, 2]\n'), Saved())
    assert (good, [each.line for each in bad]) == (2, [2, 3])


def test_an_untyped_output_is_refused(tmp_path):
    with pytest.raises(UsageError, match="jsonl and parquet"):
        records(write(tmp_path, "part-00000.tsv.gz", ""), Saved())


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_frozenset_in_a_key_comes_back_as_a_tuple(tmp_path, format):
    assert keyed(saved(tmp_path, [(("a", frozenset([2, 1])), 1)], format), Saved()) == [(("a", (1, 2)), 1)]
