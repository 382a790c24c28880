"""Progress on standard error, in the form that suits where that goes."""

import logging
import sys
from collections.abc import Iterable
from contextlib import suppress

from minimr.status.cursor import ERASE_BELOW, below_cursor, has_cursor
from minimr.status.snapshot import Snapshot
from minimr.status.summary import progress_line
from minimr.text import printable


def say(lines: Iterable[str]) -> None:
    _write("".join(printable(line) + "\n" for line in lines))


def _write(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):  # a job outlives its terminal
            sys.stderr.write(text)
            sys.stderr.flush()


class Lines:
    """A line now and then, for a log or a debugger."""

    delay, interval = 2.0, 10.0

    def show(self, snapshot: Snapshot) -> None:
        say([progress_line(snapshot)])

    def close(self, snapshot: Snapshot) -> None:
        """The lines stay."""


class NotebookLine:
    """A notebook can rewrite its last line, and no more."""

    delay = interval = 0.5

    def __init__(self) -> None:
        self._width = 0

    def show(self, snapshot: Snapshot) -> None:
        line = progress_line(snapshot)
        self._width = max(self._width, len(line))
        _write(f"\r{line:{self._width}}")

    def close(self, snapshot: Snapshot) -> None:
        if self._width:
            _write(f"\r{'':{self._width}}\r")


class Bars:
    """Bars for a terminal, which give way to the summary."""

    delay, interval = 0.5, 0.25  # a short job need not import rich, and a long one has started its workers by then

    def __init__(self) -> None:
        self._drawn = False
        logging.getLogger("minimr").addFilter(self._erase)

    def show(self, snapshot: Snapshot) -> None:
        from minimr.status.bars import render

        _write(below_cursor(render(snapshot)))
        self._drawn = True

    def close(self, snapshot: Snapshot) -> None:
        logging.getLogger("minimr").removeFilter(self._erase)
        self._erase()

    def _erase(self, record: object = None) -> bool:
        if self._drawn:
            _write(ERASE_BELOW)
        return True


def progress_view(concurrent: bool) -> Lines | NotebookLine | Bars:
    """A job in the calling process leaves the cursor alone, since its functions may stop in a debugger."""
    if type(sys.stderr).__module__.startswith("ipykernel."):
        return NotebookLine()
    return Bars() if concurrent and has_cursor(sys.stderr) else Lines()
