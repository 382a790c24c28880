"""Draw the sweeps. Only this module of the model needs matplotlib."""

import csv
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minimr.model.instances import INSTANCES
from minimr.model.parameters import Parameters
from minimr.model.sweeps import SWEEPS, Point, Sweep

# Lines differ in marker as well as colour, so that they survive grey print and colour blindness.
STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"))
MEANINGS = {spec.name: spec.metadata["meaning"] for spec in fields(Parameters)}


def write_figures(points: Sequence[Point], folder: Path) -> None:
    """Write one PNG for each sweep, and the numbers of them all as `model.csv`."""
    for sweep in SWEEPS:
        _figure(sweep, points).savefig(folder / f"model-{sweep.number}-{sweep.parameter}.png", dpi=100)
    with open(folder / "model.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[spec.name for spec in fields(Point)], *map(astuple, points)])


def _figure(sweep: Sweep, points: Sequence[Point]) -> Figure:
    figure = Figure(figsize=(8.4, 3.2), layout="constrained")
    figure.suptitle(f"Figure {sweep.number}. Speed-up against {sweep.parameter}", fontsize=11, fontweight="bold")
    figure.supxlabel(f"{sweep.parameter}: {MEANINGS[sweep.parameter]}", fontsize=10)
    for axes, instance in zip(figure.subplots(1, 2), INSTANCES, strict=True):
        axes.set_title(f"{instance} instances", fontsize=10)
        _panel(axes, sweep, [point for point in points if (point.figure, point.instance) == (sweep.number, instance)])
    figure.axes[0].set_ylabel("speed-up")
    figure.axes[0].legend(frameon=False)
    return figure


def _panel(axes: Axes, sweep: Sweep, points: Sequence[Point]) -> None:
    axes.axhline(1, color="0.6", linewidth=0.8)
    for line, (color, marker) in zip(sweep.lines, STYLES, strict=False):
        curve = {point.value: point.speedup for point in points if point.line == line.label}
        axes.plot(list(curve), list(curve.values()), label=line.label, color=color, marker=marker, markersize=4)
    axes.set_xscale(sweep.scale)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
