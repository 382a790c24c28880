"""`minimr skew`: compares the skew strategies on a job."""

from __future__ import annotations

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import minimr
from minimr.cli.exits import say
from minimr.cli.loading import load_job
from minimr.cli.options import JobCommand, prints_to_stderr
from minimr.errors import JobError, UsageError
from minimr.settings import Settings
from minimr.text import printable

if TYPE_CHECKING:
    from minimr.study.findings import Study

_FIXED = ["skew", "backups", "overwrite", "resume", "progress", "ui", "report", "profile", "output_format"]
_SWEPT = ["reducers", "partitions_per_reducer"]
_MOST = 10_000


class _Counts(click.ParamType):  # type: ignore[type-arg]
    name = "N,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[int]:
        counts = (click.IntRange(1, _MOST).convert(each, param, ctx) for each in value.split(","))
        return list(dict.fromkeys(counts))


@click.command(cls=JobCommand, without=_FIXED + _SWEPT)
@click.option("--repeat", type=click.IntRange(1), default=3, metavar="N", help="Runs of each strategy. Default: 3.")
@click.option("--reducers", "rs", type=_Counts(), help="The values of R to try. Default: one per worker.")
@click.option("--partitions-per-reducer", "ks", type=_Counts(), help="The values of k to try. Default: 10.")
@click.option("--simulate", type=_Counts(), help="Replay the measured costs on so many simulated workers instead.")
@click.option("--step", type=click.IntRange(1), metavar="N", help="Of a job with several. Default: the slowest reduce.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also draw PNGs into this folder.",
)
def skew(
    target: str,
    inputs: tuple[str, ...],
    assignments: tuple[str, ...],
    encoding: str | None,
    errors: str | None,
    repeat: int,
    rs: list[int] | None,
    ks: list[int] | None,
    simulate: list[int] | None,
    step: int | None,
    as_json: bool,
    figures: Path | None,
    **settings: Any,
) -> None:
    """Run a job under each skew strategy, and compare them.

    The strategies take turns on warm workers, with backups off. The job runs many times, side effects and all.
    The exit status is 1 if the results differ.
    """
    from rich.console import Console

    from minimr.study import comparison, terminal
    from minimr.study.findings import Point

    checked = Settings.of(**settings)
    _check(inputs, checked.workers, figures)
    points = [
        Point(workers, reducers, k)
        for workers in simulate or [checked.workers]
        for reducers in rs or [workers]
        for k in ks or [checked.partitions_per_reducer]
    ]
    with prints_to_stderr():
        job = load_job(target, assignments, encoding, errors)
        with minimr.Workers(checked.workers) as pool, Console(stderr=True).status("") as status:
            settings["workers"] = pool
            subject = comparison.Subject(job, list(inputs), settings, step, lambda text: status.update(printable(text)))
            study = (comparison.simulate if simulate else comparison.compare)(subject, points, repeat)
    if as_json:
        click.echo(json.dumps(study.as_json(), indent=2))
    else:
        terminal.show(study, Console())
    if figures:
        _draw(study, figures)
    if study.disagreements:
        raise JobError(
            "\n  ".join(["the results differ:", *study.disagreements])
            + "\nThat happens if the functions use chance, the time or state that lasts between calls, or if a later "
            "step depends on the order of an earlier one's pairs."
        )


def _check(inputs: tuple[str, ...], workers: object, figures: Path | None) -> None:
    """Refuse now what would otherwise fail, or mislead, after many runs."""
    if not isinstance(workers, int) or not workers:
        raise UsageError("skew needs --workers to be a number of processes, from 1. For a cluster, use --simulate")
    for path in inputs:
        if path == "-" or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
            raise UsageError(f"{path} can be read only once, and skew runs the job many times. Save it to a file first")
    if figures:
        if find_spec("matplotlib") is None:
            raise UsageError("--figures needs matplotlib: pip install 'minimr[plot]'")
        try:
            figures.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot write to {figures}: {error.strerror}") from None


def _draw(study: Study, folder: Path) -> None:
    from minimr.study.figures import write_figures

    try:
        for path in write_figures(study, folder):
            say(f"Wrote {path}")
    except OSError as error:
        raise JobError(f"cannot write to {folder}: {error.strerror}") from None
