"""How a stopped attempt proposes to divide what it leaves."""

from typing import Protocol

from minimr.messages import Mark

_SHORTEST_PIECE = 0.05  # seconds


class Records(Protocol):
    """As much of a `Batch` as a cut needs, so that a simulation can make the same cuts."""

    @property
    def total(self) -> float: ...
    def __len__(self) -> int: ...
    def position(self, index: int) -> bytes: ...
    def done(self, index: int) -> float: ...
    def divide(self, index: int, count: int) -> list[Mark]: ...


def pieces_of_rest(batch: Records, index: int, count: int, pace: float) -> tuple[Mark, ...]:
    """Equal pieces; but where records are slow, short pieces first, since the slowness may be only here.

    Each round of `count` pieces is four times as long as the one before, so there are few.
    """
    marks: list[Mark] = []
    left = batch.total - batch.done(index)
    step = max(1, int(_SHORTEST_PIECE / max(pace, 1e-9)))
    while index + step < len(batch) and (size := batch.done(index + step) - batch.done(index)) < left / count / 2:
        marks.append(Mark(batch.position(index), round(size)))
        index += step
        step *= 1 if len(marks) % count else 4
    return (*marks, *batch.divide(index, count))


def even(marks: list[Mark], count: int) -> list[Mark]:
    """Fine marks gathered into about so many pieces of one size."""
    share = sum(mark.size for mark in marks) / count
    pieces = [marks[0]]
    highest, before = marks[0].position, marks[0].size
    for position, size in marks[1:]:
        if position > highest and before + size / 2 > share * len(pieces) and len(pieces) < count:
            pieces.append(Mark(position, size))
        else:
            pieces[-1] = Mark(pieces[-1].position, pieces[-1].size + size)
        highest, before = max(highest, position), before + size
    return pieces
