"""One JSON value on each line."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from minimr.formats.base import Block, Extent, Segment, Unreadable, block_size
from minimr.formats.decoding import Decoding
from minimr.formats.listing import File
from minimr.formats.sources import byte_extent
from minimr.formats.text import Syntax, count_breaks, line_blocks, line_number

_EXACT_IN_FLOATS = 2**53


@dataclass(frozen=True)
class Jsonl:
    """`map` gets the path and what `json.loads` gives for each line that is not blank."""

    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        self._decoding.check()

    @property
    def _decoding(self) -> Decoding:
        return Decoding(self.encoding, self.errors)

    def extent(self, file: File, large: bool) -> Extent:
        return byte_extent(file, self._decoding, large)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        syntax = Syntax(functools.partial(_batch if batched else loads, self._decoding), is_blank=bytes.isspace)
        return line_blocks(segment, self._decoding, syntax, block_size(batched))

    def line_of(self, file: File, offset: int) -> int:
        return line_number(file, self._decoding, offset)


def loads(decoding: Decoding, data: bytes) -> list[Any]:
    """The value of each line that is not blank."""
    import msgspec

    try:
        lines = (data if decoding.is_utf8 else decoding.utf8(data)).splitlines()
        return list(map(msgspec.json.Decoder().decode, filter(None, lines)))
    except (msgspec.DecodeError, ValueError, RecursionError):
        # `json` takes more, such as NaN, and words its errors as users know them.
        return [_loads(decoding.text(line)) for line in data.splitlines() if line.strip()]


def _loads(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        hint = "; Jsonl() needs a whole value on each line" if line.rstrip().endswith(("[", "{", ",")) else ""
        raise ValueError(f"broken JSON at column {error.colno}: {error.msg.removesuffix(' at')}{hint}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _batch(decoding: Decoding, data: bytes) -> Any:
    """The objects as a record batch."""
    if data.isspace():
        return []
    try:
        return _exact_batch(decoding.utf8(data))
    except ValueError as error:
        if len(lines := data.splitlines()) == 1 and not isinstance(loads(decoding, lines[0])[0], dict):
            raise ValueError("a batched map needs a JSON object on each line") from None
        raise ValueError(f"a record batch cannot hold this line, so it needs a per-record map: {error}") from None


def _exact_batch(data: bytes) -> Any:
    # Arrow reads objects wherever they start and end, and would pass two on a line, or one over two.
    lines = count_breaks(data) + (not data.endswith((b"\n", b"\r")))
    if not _one_object_a_line(data, lines):
        data = b"\n".join(filter(None, map(bytes.strip, data.splitlines())))
        lines = count_breaks(data) + 1
    if not _one_object_a_line(data, lines) or len(batch := _without_dates(data)) != lines:
        raise ValueError("it is not one object")
    # Arrow makes a float of any int that stands among floats, or has more than 64 bits.
    if huge := {number for column in batch.columns for number in _huge_floats(column)}:
        for digits in re.findall(rb"[:,\[]\s*(-?\d{16,})(?=\s*[,\]}])", data):
            if float(digits) in huge and float(digits) != int(digits):
                raise ValueError(f"{int(digits)} would be rounded")
    return batch


def _without_dates(data: bytes) -> Any:
    """Parse, keeping as text the strings that Arrow would take for dates. The first line shows most of them."""
    import pyarrow as pa

    first = _arrow_json(data.partition(b"\n")[0]).schema
    batch = _arrow_json(
        data, pa.schema([(each.name, pa.string()) for each in first if pa.types.is_timestamp(each.type)])
    )
    found = pa.struct(batch.schema)
    if (wanted := _dates_as_text(found)) != found:
        batch = _arrow_json(data, pa.schema(wanted))
    return batch.select(list(dict.fromkeys(first.names + batch.schema.names)))


def _dates_as_text(kind: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _dates_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _one_object_a_line(data: bytes, lines: int) -> bool:
    return data.startswith(b"{") and data.count(b"}\n{") == lines - 1


def _arrow_json(data: bytes, schema: Any = None) -> Any:
    import pyarrow as pa
    from pyarrow import json as arrow

    options = arrow.ReadOptions(use_threads=False, block_size=len(data) + 1), arrow.ParseOptions(schema)
    return arrow.read_json(pa.BufferReader(data), *options).to_batches()[0]


def _huge_floats(column: Any) -> list[float]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_struct(column.type):
        return [number for field in column.flatten() for number in _huge_floats(field)]
    if pa.types.is_list(column.type):
        return _huge_floats(column.flatten())
    if pa.types.is_floating(column.type) and (pc.max(pc.abs(column)).as_py() or 0) >= _EXACT_IN_FLOATS:
        return [number for number in column.to_pylist() if number and abs(number) >= _EXACT_IN_FLOATS]
    return []
