"""`minimr run`: runs a job."""

from typing import Any

import click
import msgspec

from minimr.cli.loading import load_job
from minimr.cli.options import JobCommand, prints_to_stderr
from minimr.settings import Settings
from minimr.status.snapshot import Snapshot
from minimr.status.summary import findings
from minimr.status.terminal import say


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
        say(findings(msgspec.convert(result.report, Snapshot)))
