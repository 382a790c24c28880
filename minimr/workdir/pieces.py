"""Reading committed pieces, and noticing when one is not what was written."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, Protocol

import xxhash

from minimr.errors import JobError
from minimr.text import printable

_BLOCK = 1 << 18  # stays in the processor's cache from reading through hashing to writing


class Piece(Protocol):
    """A local file that a `PieceWriter` wrote."""

    @property
    def path(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def digest(self) -> int: ...


class DamagedPiece(JobError):
    """A piece is gone, or has changed since it was written."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"A piece of the output is missing or damaged: {self.path}"


def blocks(piece: Piece) -> Iterator[memoryview]:
    """The piece's bytes, each block valid until the next. Raises DamagedPiece at the end if they are wrong."""
    buffer = memoryview(bytearray(min(_BLOCK, piece.size + 1)))
    digest, size = xxhash.xxh3_64(), 0
    try:
        with open(piece.path, "rb", buffering=0) as file:
            while count := file.readinto(buffer):
                digest.update(buffer[:count])
                size += count
                yield buffer[:count]
    except FileNotFoundError:
        raise DamagedPiece(piece.path) from None
    if (size, digest.intdigest()) != (piece.size, piece.digest):
        raise DamagedPiece(piece.path)


def verify(piece: Piece) -> None:
    for _ in blocks(piece):
        pass


def intact(piece: Piece) -> bool:
    """Whether the piece is there and holds what was written."""
    try:
        verify(piece)
    except (DamagedPiece, OSError):
        return False
    return True


def stream(pieces: Iterable[Piece], file: BinaryIO) -> None:
    """Copies pieces to standard output. That cannot be taken back, so all are checked first.

    A terminal is shown the characters that it would act on, spelt out.
    """
    pieces = list(pieces)
    for piece in pieces:
        verify(piece)
    chunks: Iterable[Any] = chain.from_iterable(map(blocks, pieces))
    if file.isatty():
        chunks = (printable(text).encode() for text in codecs.iterdecode(chunks, "utf-8", "backslashreplace"))
    try:
        for chunk in chunks:
            while chunk:  # an unbuffered file may take only a part
                chunk = chunk[file.write(chunk) :]
        file.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise JobError(f"cannot write to standard output: {error.strerror or error}") from None
