"""One worker process, as its parent sees it.

It has a pipe of its own, with a thread for each direction. A worker that dies in mid-message, or
stops reading, therefore holds up nobody else.
"""

import fcntl
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from queue import SimpleQueue
from typing import Any, NamedTuple

from minimr.backends import traces
from minimr.messages import Died

# Ctrl-C reaches the whole process group, and is the master's to act on. `__main__` is never imported.
_BOOT = """
import gc, sys, _signal
_signal.signal(_signal.SIGINT, lambda *_: None)
gc.disable()
arguments, sys.path[:] = map(int, sys.argv[1:4]), sys.argv[4:]
from minimr.backends.worker import main
main(*arguments)
"""
_ONE_THREAD = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMEXPR_NUM", "ARROW_IO")
# Fresh pages are dear, so NumPy and Arrow share one heap, which keeps what they free for the next sort.
_ONE_HEAP = {"ARROW_DEFAULT_MEMORY_POOL": "system"} | dict.fromkeys(
    ["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(256 << 20)
)
CHUNK = 2 << 20  # the bytes that travel together between nodes
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


class Briefing(NamedTuple):
    """Starts a job."""

    parcel: Any
    heartbeat: float  # seconds between beats
    heartbeat_timeout: float
    profile: bool


class Rest(NamedTuple):
    """Ends a step."""

    job_over: bool


class Wanted(NamedTuple):
    """A worker on a cluster asks its node for bytes that other nodes have."""

    worker: int
    ticket: int
    spans: list[tuple[str, tuple[str, int, int]]]  # a node, with a path, an offset and a size


class Fetched(NamedTuple):
    """The answer: the bytes of each span, or why there are none."""

    ticket: int
    contents: list[bytes | str]
    prefetched: int  # how many of those bytes had been copied beforehand


class Process:
    def __init__(self, number: int, deliver: Callable[[Any], None]) -> None:
        """`deliver` gets each message, and at last a `Died`, from another thread."""
        self.number = number
        self._channel, theirs = Pipe()
        self._traces = tempfile.TemporaryFile()  # noqa: SIM115
        lifeline, self._lifeline = os.pipe()
        files = theirs.fileno(), self._traces.fileno()
        self._popen = _launch(
            [sys.executable, "-c", _BOOT, *map(str, (number, *files, *sys.path))],
            stdin=subprocess.DEVNULL,
            stdout=2,  # results may be going to standard output
            pass_fds=(*files, lifeline),
            env={f"{name}_THREADS": "1" for name in _ONE_THREAD}
            | dict(os.environ)
            | _ONE_HEAP
            | {"PYTHONHASHSEED": "0"},
        )
        self.pid = self._popen.pid
        _die_on_close(lifeline, self.pid)
        os.close(lifeline)
        theirs.close()
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()
        self._receiver = threading.Thread(target=self._receive_all, args=[deliver], daemon=True)
        self._receiver.start()

    def send(self, message: Any) -> None:
        self._outbox.put(message)

    def shows_life(self) -> bool:
        """A long C call silences the heartbeat, but the system knows that the process is not stopped."""
        import psutil

        try:
            return psutil.Process(self.pid).status() in (
                psutil.STATUS_RUNNING,
                psutil.STATUS_SLEEPING,
                psutil.STATUS_IDLE,
            )
        except psutil.Error:
            return False

    def kill(self, *, with_children: bool) -> None:
        children = []
        if with_children and self._popen.returncode is None:
            import psutil

            with suppress(psutil.Error):
                children = psutil.Process(self.pid).children(recursive=True)
        self._popen.kill()
        for child in children:
            with suppress(psutil.Error):
                child.kill()

    def wait(self, timeout: float) -> None:
        self._receiver.join(timeout)

    def _send_all(self) -> None:
        with suppress(OSError):
            while (message := self._outbox.get()) is not None:
                self._channel.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def _receive_all(self, deliver: Callable[[Any], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                deliver(pickle.loads(self._channel.recv_bytes()))
        self._popen.kill()  # in case it closed the pipe and lives on; an exit status that it has is kept
        status = self._popen.wait()
        trace, stack = traces.read(self._traces.fileno())
        self._outbox.put(None)
        self._sender.join()
        self._channel.close()
        self._traces.close()
        os.close(self._lifeline)
        how = f"exited with status {status}" if status >= 0 else f"was killed by {_signal_name(-status)}"
        deliver(Died(self.number, how, -status in _FROM_OUTSIDE, trace, stack))


def _launch(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """`Popen` waits for the child's `exec`, and would wait for good if the child were stopped just before that."""
    launched = threading.Event()

    def wake_child() -> None:
        while not launched.wait(1):
            import psutil

            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    if child.status() == psutil.STATUS_STOPPED and child.cmdline() == psutil.Process().cmdline():
                        child.resume()

    threading.Thread(target=wake_child, daemon=True).start()
    try:
        return subprocess.Popen(command, **options)
    finally:
        launched.set()


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def _die_on_close(lifeline: int, pid: int) -> None:
    """Have Linux kill the worker when the pipe's other end closes, even if it is stopped or deep in C code.

    Elsewhere its listening thread ends it, as soon as that can run.
    """
    if hasattr(fcntl, "F_SETSIG"):
        with suppress(ProcessLookupError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, pid)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
