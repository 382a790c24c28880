"""From files to records: listing inputs, cutting them into splits, and reading each format."""

from minimr.formats.base import Block, Format, InputError, Segment, Unreadable
from minimr.formats.files import Files
from minimr.formats.layout import Layout, Span, divide, position
from minimr.formats.lines import Lines
from minimr.formats.listing import File, list_files
from minimr.formats.packed import DamagedInput, Packed, frame, pairs
from minimr.formats.reading import close_streams, line_of, read

__all__ = [
    "Block",
    "DamagedInput",
    "File",
    "Files",
    "Format",
    "InputError",
    "Layout",
    "Lines",
    "Packed",
    "Segment",
    "Span",
    "Unreadable",
    "close_streams",
    "divide",
    "frame",
    "line_of",
    "list_files",
    "pairs",
    "position",
    "read",
]
