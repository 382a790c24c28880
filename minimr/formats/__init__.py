"""From files to records: listing inputs, cutting them into splits, and reading each format."""

from minimr.formats.base import Block, Format, InputError, Segment, Unreadable
from minimr.formats.delimited import Csv
from minimr.formats.files import Files
from minimr.formats.fixed import Fixed
from minimr.formats.jsonl import Jsonl
from minimr.formats.layout import Layout, Span, divide, position
from minimr.formats.lines import Lines
from minimr.formats.listing import File, list_files
from minimr.formats.packed import DamagedInput, Packed, frame, pairs
from minimr.formats.parquet import Parquet
from minimr.formats.reading import close_streams, line_of, read
from minimr.formats.saved import Saved

__all__ = [
    "Block",
    "Csv",
    "DamagedInput",
    "File",
    "Files",
    "Fixed",
    "Format",
    "InputError",
    "Jsonl",
    "Layout",
    "Lines",
    "Packed",
    "Parquet",
    "Saved",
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
