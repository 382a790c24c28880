"""Where pairs go: to the shuffle, or to a piece of the output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from minimr import columns
from minimr.columns import PICKLED, Column
from minimr.formats.output import Encoding, PieceWriter
from minimr.messages import Piece
from minimr.shuffle.codec import encode
from minimr.tasks.collector import Sink


@contextmanager
def piece_sink(path: str, encoding: Encoding) -> Iterator[tuple[Sink, Callable[[], Piece]]]:
    """A sink that writes a piece, and the function that finishes it."""
    records = 0

    def write(keys: list[Any] | Column, values: Column) -> int:
        nonlocal records
        column = columns.to_column(keys) if isinstance(keys, list) else keys
        if column.type == PICKLED and isinstance(keys, list):
            for key in keys:  # keys are not frozen as they are yielded, so they must be of a kind that cannot change
                encode(key)
        writer.write(column, values)
        records += len(values)
        return int(column.nbytes + values.nbytes)

    def finish() -> Piece:
        written = writer.close()
        return Piece(path, "", written.size, written.digest, records)

    with PieceWriter(path, encoding) as writer:
        yield write, finish
