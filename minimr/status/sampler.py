"""Where an attempt's time goes in the user's functions, found by looking at its stack now and then.

Another thread can only look when it is given the interpreter, which favours the calls that let go of it.
With a worker's short switch interval that is good enough for a diagnosis. A profile uses a timer's signal
instead, wherever one can be had.
"""

import functools
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import CodeType, FrameType

from msgspec.structs import replace

from minimr.messages import Done, Failed, Spent
from minimr.status.functions import body_of
from minimr.tasks.attempt import Attempt
from minimr.tasks.faults import OUR_FOLDER
from minimr.text import printable

_INTERVAL = 0.002  # seconds
_MOST_FUNCTIONS = 100
_LIBRARIES = (OUR_FOLDER, os.path.dirname(os.__file__) + os.sep, "<frozen ", "<string>")


class Sampler:
    """Runs an attempt, and adds what it saw to the outcome. Without `profile`, it sees only what `peek` shows it."""

    def __init__(self, attempt: Attempt, profile: bool) -> None:
        self._attempt, self._profile = attempt, profile
        code = attempt.code
        functions = [("map", each) for each in code.maps] + list(zip(code._fields[1:], code[1:], strict=True))
        self._roles = {body: role for role, function in functions if (body := body_of(function))}
        self._files = {body.co_filename for body in self._roles if not body.co_filename.startswith(OUR_FOLDER)}
        self._stacks: defaultdict[tuple[CodeType, ...], float] = defaultdict(float)  # outermost first
        self._thread, self._looked = threading.get_ident(), time.monotonic()

    def run(self) -> Done | Failed:
        can_signal = threading.current_thread() is threading.main_thread() and not signal.getsignal(signal.SIGALRM)
        with nullcontext() if not self._profile else self._timer() if can_signal else self._watcher():
            report = self._attempt.run()
        if isinstance(report, Failed) or not self._stacks:
            return report
        return replace(report, outcome=replace(report.outcome, spent=self._totals()))

    def peek(self) -> None:
        """Look from another thread, unless a profile is being taken."""
        if not self._profile:
            self._note(sys._current_frames().get(self._thread))

    @contextmanager
    def _timer(self) -> Iterator[None]:
        def ring(number: int, frame: FrameType | None) -> None:
            self._note(frame)

        signal.signal(signal.SIGALRM, ring)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, _INTERVAL / 2, _INTERVAL)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            if signal.getsignal(signal.SIGALRM) is ring:  # the user's code may have put in its own
                signal.signal(signal.SIGALRM, signal.SIG_DFL)

    @contextmanager
    def _watcher(self) -> Iterator[None]:
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_INTERVAL):
                self._note(sys._current_frames().get(self._thread))

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _note(self, frame: FrameType | None) -> None:
        """A sample stands for all the time since the last, since a long C call puts it off."""
        before, self._looked = self._looked, time.monotonic()
        stack = []
        while frame and frame.f_code is not Attempt.run.__code__:
            if frame.f_code.co_filename in self._files or not _is_library(frame.f_code.co_filename):
                stack.append(frame.f_code)
            frame = frame.f_back
        if frame and stack:
            self._stacks[tuple(reversed(stack))] += self._looked - before

    def _totals(self) -> tuple[Spent, ...]:
        own: defaultdict[tuple[str, CodeType], float] = defaultdict(float)
        total = own.copy()
        for stack, seconds in self._stacks.copy().items():
            role = self._roles.get(stack[0], self._attempt.assignment.task.phase)
            own[role, stack[-1]] += seconds
            for body in set(stack):
                total[role, body] += seconds
        longest = sorted(total, key=total.__getitem__, reverse=True)[:_MOST_FUNCTIONS]
        return tuple(
            Spent(role, body.co_qualname, _place(body), own[role, body], total[role, body]) for role, body in longest
        )


def _place(body: CodeType) -> str:
    return printable(f"{os.path.basename(body.co_filename)}:{body.co_firstlineno}")


@functools.cache
def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file
