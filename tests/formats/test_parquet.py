import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.reading import layout_of, records, write

from minimr.formats import InputError, Parquet


def saved(folder, table, **options):
    pq.write_table(pa.table(table), folder / "a.parquet", **options)
    return folder / "a.parquet"


@pytest.mark.parametrize("batched", [False, True])
def test_splits_may_cut_row_groups_anywhere(tmp_path, batched):
    rows = [{"n": n, "word": f"w{n % 7}" if n % 5 else None, "list": [n]} for n in range(100)]
    path = saved(tmp_path, pa.Table.from_pylist(rows), row_group_size=30)
    for split_size in (37, 1000, 1 << 20):
        assert records(path, Parquet(), split_size, batched) == rows
    assert records(path, Parquet(["word"]), 1000, batched) == [{"word": row["word"]} for row in rows]


def test_more_rows_than_bytes_still_split_evenly(tmp_path):
    path = saved(tmp_path, {"same": [1] * 30_000})
    assert len(layout_of(path, Parquet()).splits(10_000)) == 3
    assert records(path, Parquet(), 10_000) == [{"same": 1}] * 30_000


def test_a_file_without_rows_has_no_records(tmp_path):
    assert records(saved(tmp_path, {"a": pa.array([], pa.int64())}), Parquet(), 50) == []


def test_times_come_as_python_types_without_pandas(tmp_path):
    moment = datetime(2024, 1, 2, 3, 4, 5, 6)
    row = {"at": moment, "zoned": moment.replace(tzinfo=UTC), "day": moment.date(), "price": Decimal("1.50")}
    kinds = [pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.date32(), pa.decimal128(5, 2)]
    path = saved(tmp_path, pa.Table.from_pylist([row], pa.schema(zip(row, kinds, strict=True))))
    assert records(path, Parquet()) == [row]
    write(tmp_path, "a.csv", "k,v\n1,\n,\n")
    write(tmp_path, "a.jsonl", '{"at": "2024-01-02", "x": 1e300}')
    code = """if True:
        import sys
        from minimr.formats import *
        for name, format in ("a.parquet", Parquet()), ("a.csv", Csv()), ("a.jsonl", Jsonl()), ("a.csv", Lines()):
            [segment] = Layout([(*list_files(name), format, 0)], 1).segments(position(0, 0), position(1, 0))
            assert [*read(segment, False)] and [*read(segment, True)]
            assert "pandas" not in sys.modules, format
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_nanoseconds_are_not_dropped(tmp_path):
    [row] = records(saved(tmp_path, {"at": pa.array([1001], pa.timestamp("ns"))}), Parquet())
    assert (row["at"].microsecond, row["at"].nanosecond) == (1, 1)


def test_a_value_that_python_cannot_hold_spoils_only_its_row(tmp_path):
    first, bad, last = records(saved(tmp_path, {"day": pa.array([0, 10**8, 1], pa.date32())}), Parquet())
    assert (first, bad.line, last) == ({"day": date(1970, 1, 1)}, 2, {"day": date(1970, 1, 2)})


def test_columns_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than one column 'a'"):
        records(saved(tmp_path, pa.table([[1], [2]], names=["a", "a"])), Parquet())


def test_a_missing_column_lists_those_found(tmp_path):
    with pytest.raises(InputError, match=r"a\.parquet: no column 'c'; found 'a', 'b'"):
        records(saved(tmp_path, {"a": [1], "b": [2]}), Parquet(["a", "c"]))


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:4] + bytes(99) + data[103:]]
)
def test_a_damaged_file_is_named(tmp_path, damage):
    path = saved(tmp_path, {"a": range(1000)})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.parquet: it is damaged, or not a Parquet file"):
        records(path, Parquet())


def test_the_timestamps_of_spark_keep_their_century(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 2, microsecond=3)]
    pq.write_table(pa.table({"t": times}), tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert records(tmp_path, Parquet()) == [{"t": each} for each in times]


def test_the_summary_files_of_a_dataset_add_no_rows(tmp_path):
    table, footers = pa.table({"a": [1, 2]}), []
    pq.write_to_dataset(table, tmp_path, metadata_collector=footers)
    pq.write_metadata(table.schema, tmp_path / "_common_metadata")
    pq.write_metadata(table.schema, tmp_path / "_metadata", metadata_collector=footers)
    assert records(tmp_path, Parquet()) == table.to_pylist()


def test_a_dot_in_a_name_brings_no_nested_column_along(tmp_path):
    pq.write_table(pa.table({"a.b": [1], "a": [{"b": 2}]}), tmp_path / "a")
    assert records(tmp_path, Parquet(["a.b"])) == [{"a.b": 1}]
