"""Time a whole process and watch its memory; print a table. For every benchmark."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int  # of the process and its descendants together; a shared page counts once
    stdout: str
    stderr: str
    failure: str | None  # such as "over 300 s"


def measure(
    command: Sequence[object], timeout: float, env: Mapping[str, str] | None = None, effort: float = 0.02
) -> Run:
    """Run `command` from the repository's root, spending about `effort` of one core on sampling its memory."""
    python_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    env = {**os.environ, "PYTHONPATH": python_path, **(env or {})}
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        watch = _Watch(psutil.Process(process.pid), timeout, effort)
        watch.start()
        try:
            status = process.wait()  # given a timeout this would poll, and blur short runs
            seconds = time.perf_counter() - start
        finally:
            watch.finish()
        stdout.seek(0)
        stderr.seek(0)
        printed = [stream.read().decode(errors="replace") for stream in (stdout, stderr)]
    failure = watch.failure or (f"failed with status {status}" if status else None)
    return Run(seconds, watch.peak_bytes, printed[0], printed[1], failure)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table that also lines up in a terminal."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


class _Watch(threading.Thread):
    """Samples the memory of a process tree, and ends the tree if it takes too long or would exhaust the machine."""

    def __init__(self, root: psutil.Process, timeout: float, effort: float) -> None:
        super().__init__(daemon=True)
        self.root, self.timeout, self.effort = root, timeout, effort
        self.seen = {root}
        self.done = threading.Event()
        self.peak_bytes = 0
        self.failure: str | None = None

    def run(self) -> None:
        next_sample, deadline = 0.0, time.monotonic() + self.timeout
        while not self.failure and not self.done.wait(0.02):
            if time.monotonic() >= next_sample:
                before = time.thread_time()
                self.peak_bytes = max(self.peak_bytes, sum(map(_memory, self._tree())))
                # The kernel walks every page to answer, so larger processes are asked less often.
                next_sample = time.monotonic() + (time.thread_time() - before) / self.effort
            machine = psutil.virtual_memory()
            if time.monotonic() > deadline:
                self.failure = f"over {self.timeout:g} s"
            elif machine.available < machine.total / 20:
                self.failure = "out of memory"
        for process in self._tree():  # what outlives its parent would slow the next run
            with suppress(psutil.Error):
                process.kill()

    def finish(self) -> None:
        self.done.set()
        self.join()

    def _tree(self) -> set[psutil.Process]:
        with suppress(psutil.Error):
            self.seen.update(self.root.children(recursive=True))
        self.seen = {process for process in self.seen if process.is_running()}
        return self.seen


def _memory(process: psutil.Process) -> int:
    """The proportional set size, or the unique one where the system has no other."""
    try:
        info = process.memory_full_info()
    except psutil.Error:
        return 0
    return int(getattr(info, "pss", info.uss))
