"""Parquet files. Their rows are spread evenly over the file's size, so a split may start inside a row group."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from minimr.formats.base import Block, Extent, InputError, Segment, Unreadable, block_size
from minimr.formats.compression import is_compressed
from minimr.formats.listing import File
from minimr.formats.sources import Cursor, Stored
from minimr.formats.tables import Spread, column_names, dicts, listed, missing_columns

# Sizes on disk say little of sizes in memory where values repeat, so the rows are bounded too.
_MOST_ROWS = 64 << 10
_MOST_OBJECTS = 8 << 10


@dataclass(frozen=True)
class Parquet:
    """`map` gets the path and a dict for each row. Only `columns` are read, if given."""

    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", column_names(self.columns))

    def extent(self, file: File, large: bool) -> Extent:
        if not large:
            return Extent(file.size)
        with _open(file, self.columns) as parquet:
            return Extent(_spread(file, parquet).size)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        return parquet_blocks(segment, self.columns, batched, (lambda batch: batch) if batched else _dicts)

    def line_of(self, file: File, offset: int) -> int:
        return _spread_of(file).row(offset) + 1


def parquet_blocks(
    segment: Segment, columns: Sequence[str] | None, batched: bool, convert: Callable[[Any], Any]
) -> Iterator[Block | Unreadable]:
    """Read a segment, with `convert` making the records of each record batch."""
    if segment.file.label.endswith("/_metadata"):  # A dataset's summary describes the rows of its other files.
        return
    with _open(segment.file, columns) as parquet:
        spread = _spread(segment.file, parquet)

        def blocks(first: int, batch: Any) -> Iterator[Block | Unreadable]:
            stop = first + len(batch)
            try:
                records = convert(batch)
            except (ValueError, OverflowError) as error:  # Such as a date past the year 9999.
                if len(batch) == 1:
                    yield Unreadable(spread.offset(first), f"Python cannot hold a value of this row: {error}")
                else:
                    half = len(batch) // 2
                    yield from blocks(first, batch.slice(0, half))
                    yield from blocks(first + half, batch.slice(half))
            else:
                offsets = functools.partial(spread.offsets, first, stop)
                yield Block(records, spread.offset(first), spread.offset(stop), offsets)

        for first, batch in _batches(parquet, columns, spread.row(segment.lo), spread.row(segment.stop)):
            step = len(batch) if batched else max(_MOST_OBJECTS // max(batch.num_columns, 1), 64)
            for at in range(0, len(batch), step):
                yield from blocks(first + at, batch.slice(at, step))


def _dicts(batch: Any) -> list[dict[str, Any]]:
    from minimr.formats.objects import objects

    return dicts(batch.schema.names, [objects(column) for column in batch.columns])


@contextmanager
def _open(file: File, columns: Sequence[str] | None) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if is_compressed(file.label):
        raise InputError(f"{file.label}: Parquet cannot be read from inside an archive; decompress it first")
    with closing(Stored(file)) as stored:
        try:
            parquet = pq.ParquetFile(
                Cursor(stored),
                buffer_size=block_size(True),
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # As nanoseconds, Spark's 9999-12-31 would wrap round to 1816.
            )
            found = parquet.schema_arrow.names
            if missing := [name for name in columns or () if name not in found]:
                raise InputError(f"{file.label}: {missing_columns(missing, found)}")
            if repeated := [name for name, count in Counter(found).items() if count > 1 and name in (columns or found)]:
                raise InputError(f"{file.label}: it has more than one column {listed(repeated)}")
            yield parquet
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file.label}: it is damaged, or not a Parquet file: {str(error).strip()}") from None


def _spread(file: File, parquet: Any) -> Spread:
    rows = max(parquet.metadata.num_rows, 1)
    return Spread(0, max(file.size, rows), rows)


@functools.lru_cache(maxsize=4)
def _spread_of(file: File) -> Spread:
    with _open(file, None) as parquet:
        return _spread(file, parquet)


def _batches(parquet: Any, columns: Sequence[str] | None, lo: int, hi: int) -> Iterator[tuple[int, Any]]:
    """Yield the rows `[lo, hi)` in batches that are not empty, each with the number of its first row."""
    start = 0
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        first, start = start, start + group.num_rows
        if max(first, lo) >= min(start, hi):
            continue
        rows = min(max(block_size(True) * group.num_rows // max(group.total_byte_size, 1), 1), _MOST_ROWS)
        for batch in parquet.iter_batches(rows, [index], columns and list(columns), use_threads=False):
            skip, stop = max(lo - first, 0), min(hi - first, len(batch))
            if skip < stop:
                yield first + skip, (batch.select(columns) if columns else batch).slice(skip, stop - skip)
            if (first := first + len(batch)) >= hi:
                return
