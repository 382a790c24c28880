"""`minimr model`: the divisible-load simulator."""

import json
import sys
from dataclasses import asdict, fields
from importlib.util import find_spec
from pathlib import Path

import click

from minimr.model import INSTANCES, Instance, ParameterError, Parameters, Times, simulate
from minimr.model.sweeps import ROUNDS, measure

ROWS = {
    "baseline": "skew left alone",
    "static": "k partitions per reducer, largest first",
    "dynamic": "one stop to move load between reducers",
    "ideal": "equal loads, by equation (1)",
}
# A line of \b keeps click from rewrapping the paragraph.
EPILOG = "\b\nParameters and their defaults:\n" + "\n".join(
    f"  {f'{spec.name}={spec.default:g}':16}{spec.metadata['meaning']}" for spec in fields(Parameters)
)


@click.command(epilog=EPILOG)
@click.option(
    "--instance",
    type=click.Choice(INSTANCES),
    default="hard",
    show_default=True,
    help="Whether the most frequent keys share partitions (hard) or fall at random (easy).",
)
@click.option("-p", "--param", "assignments", multiple=True, metavar="NAME=VALUE", help="Set a parameter; repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="DIR",
    help="Also draw the paper's seven figures, for both kinds of instance, into this folder.",
)
def model(instance: Instance, assignments: tuple[str, ...], as_json: bool, figures: Path | None) -> None:
    """Simulate two remedies for skew in a divisible-load model."""
    try:
        parameters = Parameters.parse(assignments)
    except ParameterError as error:
        raise click.BadParameter(str(error), param_hint="-p") from None
    if figures is not None:
        _draw(parameters, figures)
    times = simulate(parameters, instance)
    if as_json:
        speedup = {method: times.speedup(method) for method in ("static", "dynamic")}
        result = {**asdict(times), "speedup": speedup, "instance": instance, "parameters": asdict(parameters)}
        click.echo(json.dumps(result, indent=2))
    else:
        click.echo(_table(times, instance))


def _table(times: Times, instance: Instance) -> str:
    header = f"{instance + ' instance':13}{'seconds':>12}{'speed-up':>10}"
    rows = (f"{name:13}{getattr(times, name):12.6g}{times.speedup(name):10.3f}  {note}" for name, note in ROWS.items())
    return "\n".join([header, *rows])


def _draw(parameters: Parameters, folder: Path) -> None:
    if find_spec("matplotlib") is None:
        raise click.ClickException("--figures needs matplotlib: pip install 'minimr[plot]'")
    from minimr.model.figures import write_figures

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with click.progressbar(length=ROUNDS, label="Simulating", file=sys.stderr) as bar:
            points = measure(parameters, lambda: bar.update(1))
        write_figures(points, folder)
    except OSError as error:
        raise click.BadParameter(f"cannot write to {folder}: {error.strerror}", param_hint="--figures") from None
    click.echo(f"Wrote the figures and model.csv to {folder}", err=True)
