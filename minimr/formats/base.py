"""What every input format is asked, and what it answers."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from minimr.errors import JobError
from minimr.formats.listing import File

MB = 1 << 20
RECORD_LIMIT = 256 * MB


def block_size(batched: bool) -> int:
    """How much input makes a block: Python objects should stay in the CPU's cache, Arrow kernels want long runs."""
    return MB if batched else 64 << 10


class InputError(JobError):
    """An input cannot be read, and skipping a record would not help."""


class Fatal(Exception):
    """An `InputError` in the making: it has the offset, and `formats.read` adds the file and the line."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(offset, cause)
        self.offset = offset
        self.cause = cause


class Extent(NamedTuple):
    """About how many offsets a file has, and whether work should be cut inside it."""

    size: int
    divisible: bool = True


class Segment(Struct, frozen=True, gc=False):
    """The records of one file that start in `[lo, hi)`; a `hi` of None is the file's end."""

    file: File
    format: "Format"
    source: int
    index: int
    lo: int
    hi: int | None
    size: int
    divisible: bool = True

    @property
    def stop(self) -> int:
        """`hi` as a number."""
        return sys.maxsize if self.hi is None else self.hi


class Block(Struct, frozen=True):
    """Consecutive records, at least one: all those that start in `[start, end)`.

    `records` is a list, or when batched an Arrow array or record batch. Without `keys`, the key of each is the
    file's label. `restart` is the seconds that another worker would need to get here.
    """

    records: Any
    start: int
    end: int
    offsets: Callable[[], list[int]]
    keys: list[Any] | None = None
    restart: float = 0.0


class Unreadable(Struct, frozen=True):
    """One record that does not decode or parse."""

    offset: int
    cause: str


@runtime_checkable
class Format(Protocol):
    """A way to find records in a file. Each has an offset of its own, and any offset may bound a segment."""

    def extent(self, file: File, large: bool) -> Extent:
        """Size up a file. Only a `large` one is worth opening for that."""

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        """Yield the segment's records in order."""

    def line_of(self, file: File, offset: int) -> int:
        """The number, from 1, of the line or record at an offset."""
