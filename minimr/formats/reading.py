"""Reading a segment, whatever its format."""

from collections.abc import Iterator

from minimr.formats import delimited, sources, text
from minimr.formats.base import Block, Fatal, InputError, Segment, Unreadable


def read(segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
    """Yield a segment's records in order, or raise `InputError` at a fault that cannot be skipped."""
    try:
        yield from segment.format.read(segment, batched)
    except Fatal as fault:
        raise InputError(f"{segment.file.label}, line {line_of(segment, fault.offset)}: {fault.cause}") from None


def line_of(segment: Segment, offset: int) -> int:
    """The number, from 1, of the line or record at an offset."""
    return segment.format.line_of(segment.file, offset)


def close_streams() -> None:
    """Drop the open files and the landmarks that this process keeps from one split to the next."""
    sources.close_idle()
    delimited.plan.cache_clear()
    text.known_lines.cache_clear()
