"""Where the rows of a CSV file start, found from any offset, just as the `csv` module would find them.

A line break ends a row unless it is inside quotes, and only runs of quotes change that. A run of even length changes
nothing. A run of odd length at the start of a field opens quotes or, if they were open, closes them. A run of odd
length anywhere else closes quotes or is a stray in an unquoted field; either way we are outside after it, whatever
came before. So the state at any point is the parity of the quotes since the last such run, which is seldom far back.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from minimr.formats.base import MB, RECORD_LIMIT, Fatal
from minimr.formats.decoding import Decoding
from minimr.formats.sources import Source, Stream
from minimr.formats.text import find, line_chunks, line_end, line_start, read_lines

_LOOK_BACK = (16 << 10, MB, 16 * MB, RECORD_LIMIT + MB)


def in_quotes(data: bytes, delimiter: bytes, before: bool | None = False) -> bool | None:
    """Whether whole lines end inside quotes, given whether they start there. None is "unknown"."""
    if b'"' not in data:
        return before
    if closing := _up_to_last_closing_run(delimiter).match(data):
        return data.count(b'"', closing.end()) % 2 == 1
    return None if before is None else before != data.count(b'"') % 2


@functools.cache
def _up_to_last_closing_run(delimiter: bytes) -> re.Pattern[bytes]:
    return re.compile(rb'.*"(?<=[^"\r\n%s]")(?:"")*+(?!")' % re.escape(delimiter), re.DOTALL)


def split_rows(data: bytes, delimiter: bytes) -> list[bytes]:
    """Split whole rows, keeping their endings."""
    lines = data.splitlines(keepends=True)
    if b'"' not in data:
        return lines
    rows, parts = [], []
    inside: bool | None = False
    for line in lines:
        parts.append(line)
        if not (inside := in_quotes(line, delimiter, inside)):
            rows.append(b"".join(parts))
            parts.clear()
    return rows


@dataclass
class Rows:
    """The rows of one file, which start at `body`. `landmark` is a recent line's start and whether it is in quotes."""

    decoding: Decoding
    delimiter: bytes
    body: int
    landmark: tuple[int, bool] = (0, False)

    def behind(self, offset: int) -> tuple[int, bool]:
        """The nearest landmark from which to scan to an offset."""
        landmark = self.landmark
        return landmark if self.body < landmark[0] <= offset else (self.body, False)

    def chunks(self, source: Source, lo: int, stop: int, size: int) -> Iterator[tuple[int, bytes]]:
        """Yield the rows that start in `[lo, stop)`, about `size` bytes at a time, with the offset of the first."""
        start = self._first(source, lo, stop)
        while data := read_lines(source, start, stop, size):
            self.landmark = start, False
            if in_quotes(data, self.delimiter):
                data = source.read(start, self._finish(source, start, data) - start)
            yield start, data
            start += len(data)

    def _first(self, source: Source, lo: int, stop: int) -> int:
        """Where the first row at or after `lo` starts, or else somewhere at or after `stop`."""
        if lo <= self.body:
            return self.body
        start, inside = self._state(source, lo)
        return (self._close(source, start, stop) or stop) if inside else start

    def _state(self, source: Source, lo: int) -> tuple[int, bool]:
        """Where the first line at or after `lo` starts, and whether that is inside quotes."""
        landmark, there = self.behind(lo)
        # A stream has to pass over everything from the landmark anyway, and cannot look back.
        for distance in () if isinstance(source, Stream) else _LOOK_BACK:
            if lo - distance > landmark:
                start, inside = self._scan(source, line_start(source, self.decoding, lo - distance), lo, None)
                if inside is not None:
                    return start, inside
        start, inside = self._scan(source, landmark, lo, there)
        return start, bool(inside)

    def _scan(self, source: Source, start: int, stop: int, inside: bool | None) -> tuple[int, bool | None]:
        end = quiet_since = start
        for offset, data in line_chunks(source, start, stop, MB):
            if inside is not None:
                self.landmark = offset, inside
            end = offset + len(data)
            inside = in_quotes(data, self.delimiter, inside)
            if b'"' in data:
                quiet_since = end
            elif inside is None and end - quiet_since > RECORD_LIMIT:  # No field may be that long.
                inside = False
        return end, inside

    def _finish(self, source: Source, start: int, data: bytes) -> int:
        """The end of the row that is still open at the end of `data`."""
        end = start + len(data)
        limit = end + RECORD_LIMIT
        if closed := self._close(source, end, limit):
            return closed
        row = start + sum(map(len, split_rows(data, self.delimiter)))
        if source.read(limit, 1):
            raise Fatal(row, f"a quote is not closed within the limit of {RECORD_LIMIT // MB} MB on one row")
        raise Fatal(row, "a quote in this row is never closed")

    def _close(self, source: Source, offset: int, stop: int) -> int | None:
        """From the start of a line inside quotes, the end of its row; None if the quotes are open up to `stop`."""
        while (quote := find(source, b'"', offset, stop)) < stop and source.read(quote, 1):
            offset = line_end(source, quote)
            if not in_quotes(source.read(quote, offset - quote), self.delimiter, True):
                return offset
        return None
