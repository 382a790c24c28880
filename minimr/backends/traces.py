"""What a worker leaves for the master to read after a crash: where it was, and its stack.

Both go in one file that has no name. The stack is written at its start, by `faulthandler`.
"""

import os
import pickle
from contextlib import suppress

from minimr.messages import Trace
from minimr.tasks.faults import OUR_FOLDER

_TRACE_AT = 1 << 16


def leave(file: int, trace: Trace | None) -> None:
    try:  # noqa: SIM105
        os.pwrite(file, pickle.dumps(trace), _TRACE_AT)
    except OSError:
        pass  # a crash will then be retried without a suspect


def read(file: int) -> tuple[Trace | None, str]:
    data = os.pread(file, os.fstat(file).st_size, 0)
    trace = None
    with suppress(Exception):  # it may have died in mid-write
        trace = pickle.loads(data[_TRACE_AT:])
    lines = data[:_TRACE_AT].rstrip(b"\0").decode(errors="replace").splitlines()
    frames = [line for line in lines if line.startswith("  File") and OUR_FOLDER not in line and "<string>" not in line]
    return trace, "\n".join(["Traceback (most recent call last):", *reversed(frames)]) if frames else ""
