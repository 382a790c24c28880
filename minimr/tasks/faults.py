"""How an attempt fails, in words that point at the user's data and code and not at ours."""

import errno
import os
import reprlib
from traceback import StackSummary, TracebackException
from typing import Any, NamedTuple

from minimr.errors import Terminated
from minimr.messages import Cause

USER_ERRORS = (Exception, SystemExit, GeneratorExit)
OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

_LONGEST_LINE = 2000
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 120


class Fault(Exception):
    """Ends an attempt, with all that its `Failed` message needs."""

    def __init__(self, cause: Cause, error: str, position: bytes | None = None) -> None:
        super().__init__(error)
        self.cause, self.error, self.position = cause, error, position


class BadPair(Exception):
    """A function gave something other than pairs that can be stored. That is a bug, never a bad record."""


class Place(NamedTuple):
    """An input record, a pair that an earlier step made, or a reduce's key."""

    path: str | None = None
    line: int | None = None
    key: Any = None

    def __str__(self) -> str:
        if self.path is None:
            return f"key {brief(self.key)}"
        if self.key is None:
            return f"{self.path}, line {self.line}"
        return f"{self.path}, pair {self.line}, key {brief(self.key)}"


def brief(value: Any) -> str:
    return _brief.repr(value)


def not_a_pair(thing: Any) -> BadPair:
    return BadPair(
        f"expected a (key, value) pair but got the {type(thing).__name__} {brief(thing)}. "
        "Write `yield key, value`, or return a list of pairs: `return [(key, value)]`"
    )


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_unavoidable(error: BaseException) -> bool:
    """Whether an error that came out of the user's code has nothing to do with the record at hand."""
    return isinstance(error, Terminated) or is_disk_full(error)


def explain(error: BaseException) -> str:
    """A traceback with only the user's frames."""
    report = TracebackException.from_exception(error)
    unvisited = [report]
    while unvisited:
        link = unvisited.pop()
        link.stack = StackSummary.from_list(
            [frame for frame in link.stack if not frame.filename.startswith(OUR_FOLDER)]
        )
        unvisited += filter(None, [link.__cause__, link.__context__, *(link.exceptions or ())])
    lines = "".join(report.format()).rstrip().split("\n")
    return "\n".join(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in lines)
