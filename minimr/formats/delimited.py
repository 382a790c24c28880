"""CSV files. Arrow parses the rows that it can; the `csv` module has the last word on the rest."""

import codecs
import csv
import functools
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from minimr.errors import UsageError
from minimr.formats.base import Block, Extent, Segment, Unreadable, block_size
from minimr.formats.decoding import Decoding
from minimr.formats.header import NAME_THE_COLUMNS, Header, read_header
from minimr.formats.listing import File
from minimr.formats.quoting import Rows, split_rows
from minimr.formats.sources import borrow, byte_extent
from minimr.formats.tables import column_names, dicts
from minimr.formats.text import Syntax, line_number

_LEAST_BLOCK = 256 << 10  # Each call of Arrow's parser costs a hand-over between threads.
_CR_TO_LF = bytes.maketrans(b"\r", b"\n")


@dataclass(frozen=True)
class Csv:
    """`map` gets the path and a dict of strings for each row that is not empty; or a list, if there is no header.

    Unless it is given, the header shows the delimiter. With `columns`, the header is the first row that has them
    all, whatever their letter case or padding, and the dict has just those names.
    """

    columns: Sequence[str] | None = None
    delimiter: str | None = None
    header: bool = True
    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        self._decoding.check()
        object.__setattr__(self, "columns", column_names(self.columns))
        if not isinstance(self.header, bool):
            raise UsageError(f"header must be True or False, not {self.header!r}")
        if self.columns and not self.header:
            raise UsageError("columns are looked up in the header, so they cannot go with header=False")
        if self.delimiter not in (None, *(chr(code) for code in range(1, 128) if code not in b'"\r\n')):
            raise UsageError(
                f"the delimiter must be one ASCII character, not a quote or line break: {self.delimiter!r}"
            )

    @property
    def _decoding(self) -> Decoding:
        return Decoding(self.encoding, self.errors)

    def extent(self, file: File, large: bool) -> Extent:
        return byte_extent(file, self._decoding, large)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        if (planned := plan(segment.file, self)) is None:
            return
        header, rows = planned
        syntax = _Parser(self._decoding, header, self.header).syntax(batched)
        with borrow(segment.file, self._decoding, rows.behind(segment.lo)[0]) as source:
            for start, data in rows.chunks(source, segment.lo, segment.stop, max(block_size(batched), _LEAST_BLOCK)):
                yield from syntax.blocks(source, start, data)

    def line_of(self, file: File, offset: int) -> int:
        return line_number(file, self._decoding, offset)


@functools.lru_cache(maxsize=4)
def plan(file: File, format: Csv) -> tuple[Header, Rows] | None:
    """What this process knows of a file, kept from one split to the next. None if it has no rows."""
    decoding = format._decoding
    with borrow(file, decoding) as source:
        header = read_header(source, decoding, format.delimiter, format.columns, format.header)
    if header is None:
        return None
    return header, Rows(decoding, header.delimiter.encode(), header.body)


@dataclass(frozen=True, slots=True)
class _Parser:
    """Turns whole rows into records, or raises ValueError."""

    decoding: Decoding
    header: Header
    named: bool

    def syntax(self, batched: bool) -> Syntax:
        rows = functools.partial(split_rows, delimiter=self.header.delimiter.encode())
        if batched or self.named:
            return Syntax(self.batch if batched else self.dicts, rows, lambda row: not self.table_rows(row))
        return Syntax(self.lists, rows, lambda row: not self.lists(row))

    def lists(self, data: bytes) -> list[list[str]]:
        reader = csv.reader(io.StringIO(self.decoding.text(data), newline=""), delimiter=self.header.delimiter)
        return list(filter(any, reader))

    def table_rows(self, data: bytes) -> list[list[str]]:
        """The rows, less any line of spaces where there should be several fields."""
        rows = self.lists(data)
        return rows if self.header.width == 1 else [row for row in rows if len(row) > 1 or row[0].strip(" \t")]

    def dicts(self, data: bytes) -> list[dict[str, str]]:
        try:
            columns = [column.to_pylist() for column in self._arrow(data)]
        except ValueError:
            columns = self._columns(data)
        return dicts(self.header.names, columns)

    def batch(self, data: bytes) -> Any:
        import pyarrow as pa

        from minimr.columns import TEXT, binary

        try:
            columns = self._arrow(data)
        except ValueError:
            columns = [binary([field.encode() for field in column]).view(TEXT) for column in self._columns(data)]
        return pa.RecordBatch.from_arrays(columns, self.header.names)

    def _columns(self, data: bytes) -> list[list[str]]:
        rows, width = self.table_rows(data), self.header.width
        for row in rows:
            if len(row) != width:
                model = "the header" if self.named else "the first row"
                hint = f"; {NAME_THE_COLUMNS}" if self.named and width == 1 else ""
                raise ValueError(f"the row has {len(row)} field{'s' * (len(row) > 1)}, but {model} has {width}{hint}")
        columns = [[row[place] for row in rows] for place in self.header.places]
        if any(field.strip() for column in columns[len(self.header.names) :] for field in column):
            raise ValueError(f"the row has a value in a column that the header does not name; {NAME_THE_COLUMNS}")
        return columns[: len(self.header.names)]

    def _arrow(self, data: bytes) -> list[Any]:
        """The wanted columns, if the rows are all as wide as the header and surely none is empty."""
        import pyarrow as pa
        from pyarrow import csv as arrow

        data = self.decoding.utf8(data)
        if data.startswith(codecs.BOM_UTF8):
            data = b"\n" + data  # Here it is part of a field, and Arrow would drop it.
        names = list(map(str, range(self.header.width)))
        wanted = [names[place] for place in self.header.places]
        table = arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow.ParseOptions(delimiter=self.header.delimiter, newlines_in_values=True),
            arrow.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(wanted, pa.large_string()), include_columns=wanted
            ),
        )
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        if not len(table) or (not any(map(_is_filled, columns)) and self._may_have_empty_rows(data)):
            raise ValueError("there are empty rows")
        if any(column.buffers()[2].size for column in columns[len(self.header.names) :]):
            raise ValueError("an unnamed column is not empty")
        return columns[: len(self.header.names)]

    def _may_have_empty_rows(self, data: bytes) -> bool:
        bare = b"\n" + data.translate(_CR_TO_LF, b'"') + b"\n"
        empty = self.header.delimiter.encode() * (self.header.width - 1)
        return b"\n" + empty + b"\n" in bare


def _is_filled(column: Any) -> bool:
    """Whether no string in the column is empty."""
    from minimr.columns import parts

    bounds, _ = parts(column)
    return bool((bounds[1:] > bounds[:-1]).all())
