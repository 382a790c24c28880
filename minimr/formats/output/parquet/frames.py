"""How row groups lie in a piece: each as two lengths, its shape, and a whole Parquet file."""

import pickle
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from minimr.formats.output.parquet.shapes import Shape

_LENGTHS = struct.Struct("<QQ")


@dataclass(frozen=True)
class Group:
    """Where in a piece a row group's file is."""

    path: str
    start: int
    size: int
    shape: Shape

    def read(self) -> bytes:
        with open(self.path, "rb") as piece:
            piece.seek(self.start)
            return piece.read(self.size)


def frame(shape: Shape, file: bytes) -> bytes:
    label = pickle.dumps(shape)
    return b"".join([_LENGTHS.pack(len(label), len(file)), label, file])


def groups_in(path: str) -> Iterator[Group]:
    """The groups of a piece whose digest has been checked."""
    with open(path, "rb") as piece:
        while lengths := piece.read(_LENGTHS.size):
            label_size, size = _LENGTHS.unpack(lengths)
            shape = pickle.loads(piece.read(label_size))
            yield Group(path, piece.tell(), size, shape)
            piece.seek(size, 1)
