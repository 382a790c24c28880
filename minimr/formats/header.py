"""The head of a CSV file: its delimiter, its column names and where its rows begin."""

import csv
import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from minimr.formats.base import MB, RECORD_LIMIT, Fatal
from minimr.formats.decoding import Decoding
from minimr.formats.quoting import in_quotes
from minimr.formats.sources import Source
from minimr.formats.tables import listed, missing_columns
from minimr.formats.text import line_start

_DELIMITERS = ",\t;|"
NAME_THE_COLUMNS = "Csv(columns=[...]) reads just the columns named, and finds their header below any title"
_HEAD_ROWS, _HEAD_BYTES = 1000, 4 * MB
_TABLE_ROWS, _TABLE_BYTES = 20, 256 << 10
_DECIMAL = re.compile(r"\s*[+-]?[\d.]+,\d+\s*")
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_EXCEL_HINT = re.compile(rb"sep=([,\t;|])(?:\r\n?|\n)")


@dataclass(frozen=True, slots=True)
class Header:
    """Rows start at `body` and have `width` fields, of which a record takes those at `places`, as `names`.

    Any places beyond the names are the unnamed columns that a spreadsheet leaves at the end, and must be empty.
    """

    delimiter: str
    body: int
    width: int
    places: tuple[int, ...]
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Row:
    """A row of the head, as it reads with one of the delimiters."""

    start: int
    data: bytes
    delimiter: str
    fields: list[str]


def read_header(
    source: Source, decoding: Decoding, delimiter: str | None, columns: Sequence[str] | None, named: bool
) -> Header | None:
    """Find the header or, if the columns are not `named`, number those of the first row. None if there is no row."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * RECORD_LIMIT))
    start = line_start(source, decoding, 0)
    if hint := _EXCEL_HINT.match(source.read(start, 8)):
        start, delimiter = start + hint.end(), delimiter or hint[1].decode()
    head = source.read(start, _HEAD_BYTES)
    readings = [_rows(head, start, decoding, each) for each in delimiter or _DELIMITERS]
    sample = partial(_rows, head[:_TABLE_BYTES], start, decoding)
    row = _having(readings, columns, decoding) if columns else _widest(readings, sample)
    end = row.start + len(row.data) if row else start + len(head)
    if end - start == _HEAD_BYTES:
        raise Fatal(row.start if row else start, f"the first row does not end within {_HEAD_BYTES // MB} MB")
    if row is None:
        return None
    width = len(row.fields)
    if not named:
        return Header(row.delimiter, start, width, tuple(range(width)), tuple(map(str, range(width))))
    _check(row, decoding)
    names = tuple(columns or row.fields)
    while not columns and not names[-1].strip():
        names = names[:-1]
    places = tuple(_place(row, name) for name in columns) if columns else tuple(range(width))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Fatal(row.start, f"the header repeats {listed(repeated)}; {NAME_THE_COLUMNS}")
    return Header(row.delimiter, end, width, places, names)


def _rows(head: bytes, start: int, decoding: Decoding, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that are not empty. Bad bytes pass for now, since we may not need the row that has them."""
    lenient = replace(decoding, errors="replace") if decoding.errors == "strict" else decoding
    begin = end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(head):
            end = line.end()
            yield lenient.text(line[0])

    for fields in csv.reader(lines(), delimiter=delimiter):
        if any(map(str.strip, fields)):
            yield _Row(start + begin, head[begin:end], delimiter, fields)
        begin = end


def _widest(readings: list[Iterator[_Row]], sample: Callable[[str], Iterator[_Row]]) -> _Row | None:
    """The first row, read with the delimiter that gives it the most fields, unless tabs divide all rows evenly."""
    firsts = [next(rows, None) for rows in readings]
    # A row such as ";;" is empty to its own delimiter, and a field to all the others.
    rows = [row for row in firsts if row and (len(row.fields) > 1 or row.fields[0].strip(_DELIMITERS + ' "'))]
    if not rows:
        return firsts[0] if all(firsts) else None
    best, *others = sorted(rows, key=lambda row: -len(row.fields))
    for other in others:
        below = islice(sample(other.delimiter), 1, _TABLE_ROWS)
        if len(best.fields) == 1:  # It shows no delimiter, so any table below would pass for one column.
            if other.delimiter != "," and len(table := list(below)) > 1 and _is_table(table):
                raise Fatal(
                    best.start,
                    f"this may be a title, since {other.delimiter!r} divides the rows below it; {NAME_THE_COLUMNS}, "
                    "and Csv(delimiter=',') reads the file as one column",
                )
        elif len(other.fields) == len(best.fields) or (best.delimiter == "," and _has_decimal_commas(other)):
            choice = f"{best.delimiter!r} or {other.delimiter!r}"
            raise Fatal(best.start, f"the delimiter could be {choice}; say which with Csv(delimiter=...)")
        elif other.delimiter == "\t" and _cuts_no_quotes(other) and _is_table([other, *below]):
            return other
    return best


def _is_table(rows: list[_Row]) -> bool:
    return all(len(row.fields) == len(rows[0].fields) > 1 for row in rows)


def _cuts_no_quotes(row: _Row) -> bool:
    return len(row.fields) > 1 and not any(field.count('"') % 2 for field in row.fields)


def _has_decimal_commas(row: _Row) -> bool:
    """Whether this is a row such as `1,5;2,5`, all of whose commas may belong to numbers."""
    return (
        row.delimiter == ";"
        and all("," not in field or _DECIMAL.fullmatch(field) for field in row.fields)
        and len(row.fields) > 1
    )


def _having(readings: list[Iterator[_Row]], columns: Sequence[str], decoding: Decoding) -> _Row | None:
    """The first row that has all the columns."""
    wanted = set(map(_folded, columns))
    seen = []
    for row in heapq.merge(*(islice(rows, _HEAD_ROWS) for rows in readings), key=lambda row: row.start):
        if wanted.issubset(map(_folded, row.fields)):
            return row
        seen.append(row)
    if not seen:
        return None
    closest = max(seen, key=lambda row: (len(wanted.intersection(map(_folded, row.fields))), len(row.fields) > 1))
    _check(closest, decoding)
    found = set(map(_folded, closest.fields))
    missing = [name for name in columns if _folded(name) not in found]
    raise Fatal(closest.start, missing_columns(missing, closest.fields))


def _check(row: _Row, decoding: Decoding) -> None:
    try:
        decoding.text(row.data)
    except ValueError as error:
        raise Fatal(row.start, str(error)) from None
    if in_quotes(row.data, row.delimiter.encode()):
        raise Fatal(row.start, "a quote in the header is never closed")


def _place(row: _Row, name: str) -> int:
    """Which field a name means: the one spelled just so, or else the one that differs in case or padding."""
    places = [place for place, field in enumerate(row.fields) if field == name]
    places = places or [place for place, field in enumerate(row.fields) if _folded(field) == _folded(name)]
    if len(places) > 1:
        raise Fatal(row.start, f"the header has {len(places)} columns that could be {name!r}")
    return places[0]


def _folded(name: str) -> str:
    return name.strip().casefold()
