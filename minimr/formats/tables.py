"""What the formats with columns or Arrow batches share."""

import functools
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from minimr.errors import UsageError

_MOST_LISTED = 50


def column_names(columns: Iterable[str] | None) -> tuple[str, ...] | None:
    """Check a format's `columns`, and make them hashable."""
    if columns is None:
        return None
    names = tuple(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else ()
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise UsageError(f"columns must be a list of distinct names, such as ['id', 'price'], not {columns!r}")
    return names


def missing_columns(missing: Sequence[str], found: Sequence[str]) -> str:
    return f"no column {listed(missing)}; found {listed(found)}"


def listed(names: Sequence[str]) -> str:
    """Names for a message, quoted so that nothing in them acts on a terminal."""
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(repr(name[:100]) for name in names[:_MOST_LISTED]) + more


def byte_array(data: bytes, bounds: Iterable[int], text: bool = False) -> Any:
    """The pieces of `data` between consecutive bounds, as an Arrow array of bytes or of text."""
    import pyarrow as pa

    offsets = array("q", bounds)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string() if text else pa.large_binary(), len(offsets) - 1, buffers)


@dataclass(frozen=True, slots=True)
class Spread:
    """Rows that have no bytes of their own, spread evenly over `size` offsets from `start`; `size >= rows > 0`."""

    start: int
    size: int
    rows: int

    def offset(self, row: int) -> int:
        return self.start + row * self.size // self.rows

    def offsets(self, first: int, stop: int) -> list[int]:
        return [self.offset(row) for row in range(first, stop)]

    def row(self, offset: int) -> int:
        """The first row at or after an offset; `rows` if there is none."""
        return min(max(-((self.start - offset) * self.rows // self.size), 0), self.rows)


def dicts(names: Sequence[str], columns: Sequence[list[Any]]) -> list[dict[str, Any]]:
    """Turn columns, at least one, into a dict for each row."""
    return _dict_maker(len(names))(names, zip(*columns, strict=True))


@functools.cache
def _dict_maker(width: int) -> Callable[[Sequence[str], Iterable[tuple[Any, ...]]], list[dict[str, Any]]]:
    """Compile a dict display of this width, which is twice as fast as `dict(zip(...))`. No input is in the code."""
    keys, values = ("".join(f"{letter}{i}," for i in range(width)) for letter in "kv")
    display = ",".join(f"k{i}:v{i}" for i in range(width))
    return eval(f"lambda names, rows: [{{{display}}} for {keys} in [names] for {values} in rows]")  # type: ignore[no-any-return]
