"""How bars and prints share a terminal.

Workers print straight to it, so nobody could move the bars out of their way in time. The bars are
therefore drawn below the cursor, which stays where it was, and a print first erases what lies below.
"""

import io
import os
from collections.abc import Sequence
from typing import Any, TextIO

ERASE_BELOW = "\x1b[J"
_DOWN, _SAVE, _RESTORE = "\x1bD", "\x1b7", "\x1b8"


def has_cursor(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def below_cursor(lines: Sequence[str]) -> str:
    room = f"{_DOWN * len(lines)}\x1b[{len(lines)}A"  # any scrolling must come before the cursor is saved
    return room + _SAVE + ERASE_BELOW + "".join(f"\n{line}" for line in lines) + _RESTORE


def erasing(terminal: TextIO) -> TextIO:
    """A stream to the same terminal, whose every write erases the bars."""
    raw = _Erasing(terminal.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), terminal.encoding, terminal.errors, line_buffering=True)


class _Erasing(io.FileIO):
    def write(self, data: Any, /) -> int:
        return max(super().write(ERASE_BELOW.encode() + data) - len(ERASE_BELOW), 0)
