"""What a worker is told about the step that it works on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from minimr.formats import Segment
from minimr.formats.output import Encoding
from minimr.messages import Shape, Task

Function: TypeAlias = Callable[..., Any]


class Code(NamedTuple):
    """The user's functions for one step."""

    maps: Sequence[Function | None]  # one for each source
    reduce: Function | None = None
    combine: Function | None = None
    order_by: Function | None = None
    partition: Function | None = None

    @property
    def shuffled(self) -> bool:
        return any(function is not None for function in self[1:])


class Stage(NamedTuple):
    number: int  # of the step, from 0
    shape: Shape
    encoding: Encoding  # of its pieces
    compression: str | None  # of its runs
    spill_folder: str
    piece_folder: str
    max_bad_records: int
    node: str = ""


class Assignment(NamedTuple):
    task: Task
    segments: Sequence[Segment] = ()  # a map's input
