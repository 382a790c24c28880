"""Whole files, each as one record."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from minimr.formats.base import MB, Block, Extent, InputError, Segment, Unreadable
from minimr.formats.decoding import Decoding
from minimr.formats.listing import File
from minimr.formats.sources import Source, borrow, byte_extent
from minimr.formats.tables import byte_array
from minimr.formats.text import count_breaks

FILE_LIMIT = 2048 * MB
_SURELY_FITS = 64 * MB


@dataclass(frozen=True)
class Files:
    """`map` gets the path and the whole text, as `open()` reads it; or the bytes, if `encoding` is None."""

    encoding: str | None = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        if self.encoding is not None:
            Decoding(self.encoding, self.errors).check()

    def extent(self, file: File, large: bool) -> Extent:
        if self.encoding is not None:
            Decoding(self.encoding, self.errors).check_name(file.label)
        return Extent(byte_extent(file, None, large=False).size, divisible=False)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        if segment.lo > 0 or segment.hi == 0:
            return
        with borrow(segment.file) as source:
            data = _content(source, segment.file)
        try:
            records = self._records(data, batched)
        except ValueError as error:
            yield Unreadable(0, str(error))
        else:
            del data
            yield Block(records, 0, max(segment.size, 1), lambda: [0])

    def line_of(self, file: File, offset: int) -> int:
        return 1

    def _records(self, data: bytes, batched: bool) -> Any:
        if self.encoding is None:
            return byte_array(data, (0, len(data))) if batched else [data]
        text = _decode(data, Decoding(self.encoding, self.errors))
        if not batched:
            return [text]
        data = text.encode()
        return byte_array(data, (0, len(data)), text=True)


def _content(source: Source, file: File) -> bytes:
    if source.size is None and len(data := source.read(0, _SURELY_FITS)) < _SURELY_FITS:
        return data
    source.release(FILE_LIMIT)  # Look for the end before holding it all.
    if source.read(FILE_LIMIT, 1):
        raise InputError(f"{file.label}: Files() reads at most {FILE_LIMIT // MB} MB as one record; use Lines()")
    return source.read(0, FILE_LIMIT)


def _decode(data: bytes, decoding: Decoding) -> str:
    try:
        text = data.decode(decoding.encoding, decoding.errors)
    except UnicodeDecodeError as error:
        line = 1 + count_breaks(error.object[: error.start].decode(decoding.encoding, "replace").encode())
        raise ValueError(decoding.complaint(f"byte 0x{error.object[error.start]:02x} on line {line}")) from None
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)
