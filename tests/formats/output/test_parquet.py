import dataclasses
import itertools
import math
import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.formats.output import Unwritable
from minimr.formats.output.parquet import thrift


@dataclasses.dataclass
class Visit:
    page: str
    hits: int


def values_in(path):
    return pq.read_table(path)["value"].to_pylist(maps_as_pydicts="strict")


def cuts(values):
    """The values as pairs: in one batch, a batch each, a piece each and a part each."""
    pairs = list(enumerate(values))
    return [[[[pairs]]], [[[[pair] for pair in pairs]]], [[[[pair]] for pair in pairs]], [[[[pair]]] for pair in pairs]]


@pytest.mark.parametrize(
    "value",
    [
        *[True, -5, math.inf, "é\0", b"\xff", date.min, time(1, 2, 3, 4), datetime.max, timedelta(-1, 2, 3)],
        *[Decimal("-1.25"), 2**64, datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=2)))],
        *[[], [[1, None], []], {}, {"a": 1, "b": ["x"]}, {1: "a"}, {"0": 1}, {"a": 1, "A": 2}],
    ],
)
def test_values_come_back_equal_beside_none(write, value):
    assert values_in(write("parquet", [(0, None), (1, value), (2, None)])) == [None, value, None]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ((1, ("a", None)), {"0": 1, "1": {"0": "a", "1": None}}),
        (Visit("/", 2), {"page": "/", "hits": 2}),
        ({3, 1}, [1, 3]),
        (np.arange(2), [0, 1]),
        (uuid.UUID(int=1), str(uuid.UUID(int=1))),
    ],
)
def test_other_values_are_stored_as_documented(write, value, stored):
    assert values_in(write("parquet", [(0, value)])) == [stored]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None, 1], pa.int64()),
        ([1, 0.5], pa.float64()),
        ([1, Decimal("0.25"), 2**70], pa.decimal128(38, 2)),
        ([[], [None], ["a"]], pa.large_list(pa.large_string())),
        ([{"b": 1, "a": None}, {"a": "x", "b": 2}], pa.struct({"a": pa.large_string(), "b": pa.int64()})),
        ([{"a": 1}, {"b": 2}, {}], pa.map_(pa.large_string(), pa.int64())),
        ([{}, {1: True}], pa.map_(pa.int64(), pa.bool_())),
    ],
    ids=str,
)
def test_all_parts_have_one_schema_whatever_the_order_or_cut(save, values, kind):
    for order in (values, values[::-1]):
        for parts in cuts(order):
            folder = save("out", [], *parts, output_format="parquet")
            assert all(pq.read_schema(part).field("value").type == kind for part in folder.glob("part-*"))
            assert values_in(folder) == order


leaves = st.sampled_from(
    [st.integers(-9, 9), st.integers(-9, 9) | st.floats(-9, 9), st.text("ab", max_size=2), st.dates()]
)
kinds = st.recursive(
    leaves,
    lambda inner: st.one_of(
        inner.map(lambda kind: st.none() | kind),
        inner.map(lambda kind: st.lists(kind, max_size=2)),
        inner.map(lambda kind: st.dictionaries(st.sampled_from("ab"), kind)),
        st.tuples(inner, inner).map(lambda fields: st.tuples(*fields)),
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(kinds.flatmap(lambda kind: st.lists(kind, min_size=2, max_size=4)))
def test_the_cut_changes_neither_schema_nor_values(save, values):
    whole, *others = (save("out.parquet", *parts) for parts in cuts(values)[:3])
    for other in others:
        assert pq.read_schema(other) == pq.read_schema(whole)
        assert values_in(other) == values_in(whole)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (1, "a", "str where another value has int"),
        (1, True, "bool where another value has int"),
        ([1], ["a"], "str where another value has int"),
        ((1, 2), (1, 2, 3), "a tuple of 3 where another value has a tuple of 2"),
        (date.min, datetime.min, "datetime where another value has date"),
        (datetime.min, datetime(2020, 1, 1, tzinfo=UTC), "zoned datetime"),
        ({"a": 1, "b": "x"}, {"a": 1}, "same str keys"),
        (0.5, 2**53 + 1, "no float equals it"),
        (Decimal("0.001"), 10**36, "38 digits"),
        (None, Decimal("NaN"), "cannot be NaN"),
        (None, "\udc80", "lone surrogate"),
        (None, (), "empty tuples"),
        (None, {None: 1}, "None as a key"),
        (None, time(1, tzinfo=UTC), "no zone"),
        (None, 1j, "type complex"),
    ],
)
def test_a_conflict_names_its_key_wherever_it_shows(save, first, second, cause):
    for parts in cuts([first, None, second]):
        with pytest.raises(Unwritable, match=f"key 2 as parquet: .*{cause}"):
            save("out", *parts, output_format="parquet")


def test_spliced_row_groups_keep_their_pages_and_statistics(save):
    pairs = [((f"{number:0200}", number), number % 7) for number in range(40_000)]
    edges = [0, 1, *range(25_000, 40_001, 1000)]
    path = save("out.parquet", [[pairs[start:stop]] for start, stop in itertools.pairwise(edges)])
    assert pq.read_metadata(path).num_rows == len(pairs)
    assert pq.read_metadata(path).num_row_groups > len(edges) - 1
    assert [(tuple(row["key"].values()), row["value"]) for row in pq.read_table(path).to_pylist()] == pairs
    query = f"""select count(*), sum(value) from '{path}' where key."1" >= 39000"""
    assert duckdb.sql(query).fetchall() == [(1000, sum(value for _, value in pairs[39_000:]))]


def test_no_pairs_make_a_readable_file(save):
    path = save("out.parquet")
    assert pq.read_table(path).to_pydict() == {"key": [], "value": []}
    assert duckdb.sql(f"select key, value from '{path}'").fetchall() == []


def test_a_footer_is_written_back_byte_for_byte(tmp_path):
    pq.write_table(pa.table({str(n): [n, None, -n] for n in range(20)}), tmp_path / "file", row_group_size=1)
    data = (tmp_path / "file").read_bytes()
    footer = data[-8 - int.from_bytes(data[-8:-4], "little") : -8]
    assert thrift.dumps(thrift.loads(footer)) == footer
