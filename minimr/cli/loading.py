"""Loads the job that `FILE[:NAME]` names."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import minimr
from minimr.cli.parameters import arguments_for
from minimr.errors import JobError, UsageError

# Not `__main__`, so that a script's main block stays out; not importable, so that its code travels by value.
_MODULE = "__job__"
OUR_FILES = (os.path.dirname(minimr.__file__) + os.sep, "<frozen importlib")


def load_job(
    target: str, assignments: Sequence[str] = (), encoding: str | None = None, errors: str | None = None
) -> minimr.Job:
    """The file's `Job`, or the one that its function returns for the `-p` assignments."""
    file, colon, name = target.rpartition(":")
    if not colon or os.path.exists(target):
        file, name = target, "job"
    namespace = _run_file(file)
    if name not in namespace:
        jobs = [f"{file}:{other}" for other, value in namespace.items() if isinstance(value, minimr.Job)]
        hint = f"try {' or '.join(jobs)}" if jobs else "it should be a minimr.Job, or a function that returns one"
        raise UsageError(f"{file} defines no {name!r}; {hint}")
    job = namespace[name]
    if callable(job) and not isinstance(job, minimr.Job):
        arguments = arguments_for(job, assignments)
        with _users_code(f"{name}() in {file} failed"):
            job = job(**arguments)
    elif assignments:
        raise UsageError(f"-p needs {name!r} in {file} to be a function that returns a Job")
    if not isinstance(job, minimr.Job):
        raise UsageError(f"{name!r} in {file} gives {type(job).__name__}, not a minimr.Job")
    return job if encoding is None and errors is None else job.with_decoding(encoding=encoding, errors=errors)


def _run_file(file: str) -> dict[str, Any]:
    """Run a file as Python runs a script, and return its globals."""
    try:
        source = Path(file).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the job file {file}: {error.strerror}") from None
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = os.path.abspath(file)
    sys.path.insert(0, os.path.dirname(os.path.realpath(file)))
    sys.argv[:] = [file]
    with _users_code(f"cannot load {file}"):
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    return vars(module)


@contextmanager
def _users_code(headline: str) -> Iterator[None]:
    """Turn whatever is raised into an error of ours that shows only the user's frames."""
    try:
        yield
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        _drop_our_frames(report)
        kind = UsageError if isinstance(error, UsageError) else JobError
        raise kind(f"{headline}\n{''.join(report.format()).rstrip()}") from None


def _drop_our_frames(report: traceback.TracebackException) -> None:
    ours = (*OUR_FILES, contextmanager.__code__.co_filename)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    for linked in filter(None, (report.__cause__, report.__context__, *(report.exceptions or ()))):
        _drop_our_frames(linked)
