"""`minimr run`: runs a job."""

from __future__ import annotations

from typing import Any

import click

import minimr
from minimr.cli.exits import say
from minimr.cli.loading import load_job
from minimr.cli.options import JobCommand, prints_to_stderr
from minimr.settings import Settings

_SHOWN_COUNTERS = 50
_SHOWN_BAD_RECORDS = 10


@click.command(cls=JobCommand)
@click.option("-o", "--output", default="-", metavar="OUTPUT", help="A file or a folder. Default: standard output.")
def run(
    target: str,
    inputs: tuple[str, ...],
    output: str,
    assignments: tuple[str, ...],
    encoding: str | None,
    errors: str | None,
    **settings: Any,
) -> None:
    """Run the job in a Python file.

    NAME (by default `job`) is a minimr.Job, or a function that returns one. Each INPUT is a file, a folder, a glob,
    a URL, or - for standard input.
    """
    bars = Settings.of(**settings).progress  # This also refuses a wrong setting before the job file runs.
    try:
        with prints_to_stderr():
            job = load_job(target, assignments, encoding, errors)
            result = job.run(list(inputs), output, **settings)
    except BrokenPipeError:
        if output != "-":
            raise
        return  # The reader, such as `head`, has all that it wants.
    if not bars:
        _summarise(result)


def _summarise(result: minimr.Result) -> None:
    counters = sorted(result.counters.items(), key=lambda counter: str(counter[0]))
    for name, total in counters[:_SHOWN_COUNTERS]:
        say(f"{name}: {total}")
    if len(counters) > _SHOWN_COUNTERS:
        say(f"... and {len(counters) - _SHOWN_COUNTERS} more counters")
    if skipped := len(result.bad_records):
        say(f"Skipped {skipped} bad record{'s' * (skipped > 1)}:")
    for bad in result.bad_records[:_SHOWN_BAD_RECORDS]:
        place = f"key {bad.key!r:.100}" if bad.path is None else f"{bad.path}:{bad.line or ''}".rstrip(":")
        cause = bad.error.strip().rpartition("\n")[2]
        say(f"  {place}: {cause:.200}")
    if skipped > _SHOWN_BAD_RECORDS:
        say(f"  ... and {skipped - _SHOWN_BAD_RECORDS} more")
