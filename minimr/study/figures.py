"""A study as image files. Only this module of the study needs matplotlib."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minimr.study.findings import Comparison, Study

_COLORS = "#777777", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"
_MARKERS = "osD^vP"


def write_figures(study: Study, folder: Path) -> list[Path]:
    """A PNG of loads and timelines for each point, and one of the reduce times if there are several."""
    prefix = "skew-simulated" if study.simulated else "skew"
    figures = {
        "{}-w{}-r{}-k{}.png".format(prefix, *comparison.point): _details(comparison, study.simulated)
        for comparison in study.comparisons
    }
    if len(study.comparisons) > 1:
        figures[f"{prefix}-sweep.png"] = _sweep(study.comparisons, study.simulated)
    for name, figure in figures.items():
        figure.savefig(folder / name, dpi=100)
    return [folder / name for name in figures]


def _details(comparison: Comparison, simulated: bool) -> Figure:
    names = list(comparison.trials)
    figure = Figure(figsize=(9, 0.9 + 1.4 * len(names)), layout="constrained")
    figure.suptitle(f"{comparison.heading(simulated)}; the dashed line is the lower bound", fontsize=11)
    grid = figure.subplots(len(names), 2, sharex="col", sharey="col", width_ratios=[1, 2], squeeze=False)
    thickness = 0.8 if max(comparison.point.workers, comparison.point.reducers) <= 20 else 1.0
    for (loads, timeline), name, color in zip(grid, names, cycle(_COLORS)):
        trial = comparison.typical(name)
        loads.bar(range(len(trial.loads)), trial.loads, color=color, width=thickness)
        loads.axhline(comparison.lower_bound, color="black", linewidth=0.8, linestyle="--")
        loads.set_ylabel("seconds")
        loads.set_title(f"{name}: max/mean {trial.imbalance:.2f}", fontsize=10, loc="left", parse_math=False)
        for row, spans in enumerate(trial.by_worker()):
            bars = [(span.start, span.end - span.start) for span in spans]
            shades = [(color, 1.0), (color, 0.55)]
            # Snapped to pixels, rows thinner than one would vanish.
            timeline.broken_barh(bars, (row - thickness / 2, thickness), facecolors=shades, linewidth=0, snap=False)
        timeline.axvline(comparison.lower_bound, color="black", linewidth=0.8, linestyle="--")
        timeline.set_ylabel("worker")
        timeline.set_title(f"{trial.reduce_seconds:.3f} s, {comparison.speedup(name):.2f}x", fontsize=10, loc="left")
        loads.locator_params(axis="x", integer=True)
        timeline.locator_params(axis="y", integer=True)
    grid[-1, 0].set_xlabel("reducer")
    grid[-1, 1].set_xlabel("seconds since the reduces began; a bar is an attempt")
    grid[-1, 1].set_xlim(left=0)
    for axes in figure.axes:
        _plain(axes)
    return figure


def _sweep(comparisons: Sequence[Comparison], simulated: bool) -> Figure:
    figure = Figure(figsize=(max(7, 0.7 * len(comparisons)), 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set_title(f"{'SIMULATED r' if simulated else 'R'}educe time over its lower bound", fontsize=11)
    labels = ["{} workers\nR={}\nk={}".format(*comparison.point) for comparison in comparisons]
    for name, color, marker in zip(comparisons[0].trials, cycle(_COLORS), cycle(_MARKERS)):
        ratios = [each.typical(name).reduce_seconds / each.lower_bound for each in comparisons]
        axes.plot(labels, ratios, label=name, color=color, marker=marker, markersize=5)
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--")
    axes.tick_params(axis="x", labelsize=8)
    axes.legend(frameon=False)
    _plain(axes)
    return figure


def _plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
