"""Cleaning up after an object, in the process that made it."""

import os
import weakref
from collections.abc import Callable


def when_dropped(owner: object, clean: Callable[[], object]) -> Callable[[], object]:
    """Call `clean` once: when `owner` goes, at exit, or when the returned function is called."""
    return weakref.finalize(owner, _in_process, os.getpid(), clean)


def _in_process(pid: int, clean: Callable[[], object]) -> None:
    if os.getpid() == pid:  # a forked child has a copy of the owner, but what it owns is still the parent's
        clean()
