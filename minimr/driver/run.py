"""One run of a job, from checking what was asked to publishing the output."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from minimr.backends.base import Backend, Site
from minimr.driver.inputs import Inputs
from minimr.driver.outcome import parts_of, pieces_of, result_of, warn_of_unlike_keys
from minimr.driver.steps import PACKED, Steps
from minimr.errors import JobError, Terminated, UsageError
from minimr.formats.output import Encoding, Target, parse_target
from minimr.master import STRATEGIES, Master
from minimr.result import Result
from minimr.settings import Settings
from minimr.sources import Step
from minimr.status.monitor import Monitor
from minimr.tasks.stage import Code
from minimr.workdir import WorkDir, check_output, publish, stream
from minimr.workdir.pieces import verify

STDOUT = "-"


def run_job(
    steps: Sequence[Step],
    inputs: Any,
    output: str | os.PathLike[str] | None,
    settings: Settings,
    backend: Backend,
    began: float,
) -> Result:
    if settings.skew not in STRATEGIES:
        raise UsageError(f"skew must be one of {', '.join(STRATEGIES)}, not {settings.skew!r}")
    target, encoding = _destination(output, settings)

    def deliver(master: Master) -> None:
        if target:
            publish(parts_of(master), target, workdir, settings.overwrite)
        elif output == STDOUT:
            stream(pieces_of(master), (sys.__stdout__ or sys.stdout).buffer)
        else:
            for piece in pieces_of(master):
                verify(piece)

    with ExitStack() as stack:
        stack.enter_context(_terminable())
        listed = Inputs(inputs, steps[0], backend.list_files)
        if target:
            check_output(target, listed.paths(), settings.overwrite)
        code = [Code([step.map] if number else listed.maps, *step[1:5]) for number, step in enumerate(steps)]
        output_path = target.path if target else None
        monitor = Monitor(code, settings, began, backend.concurrent, backend.usage, listed.paths(), output_path)
        stack.enter_context(monitor)
        workdir = WorkDir.open(target, settings.work_dir, settings.resume)
        stack.enter_context(_kept_on_failure(workdir, resumable=target is not None))
        entries = listed.entries(workdir.path)  # before the job is packed, since pairs may bring classes
        stack.enter_context(backend.job(code, settings, Site(workdir.path, workdir.home, target)))
        fingerprint = _fingerprint((code, list(dict.fromkeys(entry.format for entry in entries)))) if target else ""
        run = Steps(code, entries, encoding, fingerprint, settings, backend, workdir.path, monitor.tick)
        monitor.masters = run.masters
        run.run(deliver)

    if output is not None:
        workdir.remove()
    result = result_of(run.masters, monitor.final.as_dict(), None if output is None else os.fspath(output))
    if output is None:
        result.keep(pieces_of(run.masters[-1]), workdir.remove)
    warn_of_unlike_keys(run.masters[0])
    return result


def _destination(output: str | os.PathLike[str] | None, settings: Settings) -> tuple[Target | None, Encoding]:
    if output is not None and output != STDOUT:
        target = parse_target(output, settings.output_format)
        return target, target.encoding
    if settings.resume:
        raise UsageError("resume needs the output of the run to go on from")
    if output is None:
        if settings.output_format:
            raise UsageError("output_format needs an output")
        return None, PACKED
    encoding = parse_target("stdout", settings.output_format).encoding
    if encoding.format == "parquet":
        raise UsageError("parquet cannot go to standard output; name a file with -o")
    return None, encoding


def _fingerprint(code: object) -> str:
    from minimr.shipping import fingerprint

    return fingerprint(code)


@contextmanager
def _kept_on_failure(workdir: WorkDir, resumable: bool) -> Iterator[None]:
    """Keep the work of a run that can be resumed, and say so."""
    try:
        yield
    except BaseException as error:
        advice = ""
        if (
            resumable
            and os.path.isdir(workdir.path)
            and any(name.endswith(".journal") for name in os.listdir(workdir.path))
        ):
            advice = (
                f"The work so far is in {workdir.path} ({workdir.size() / 1e6:,.1f} MB). To go on from there, run "
                "again with resume=True (--resume). Any other run to this output clears it."
            )
            workdir.release()
        else:
            workdir.remove()
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            cause = f"{error.filename or workdir.path}: {error.strerror or error}"
            raise JobError(f"{cause}\n{advice}".strip()) from None
        if advice and type(error) is JobError:
            error.args = (f"{error}\n{advice}",)
        elif advice and not isinstance(error, UsageError):
            error.add_note(advice)
        raise


@contextmanager
def _terminable() -> Iterator[None]:
    """Have SIGTERM unwind the run as Ctrl-C does, unless the program handles it itself."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _terminate(number: int, frame: object) -> None:
    raise Terminated(128 + number)
