"""A study as tables and bars for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from minimr.study.findings import Comparison, Span, Study
from minimr.text import printable

T = TypeVar("T")

_ROWS = 8  # of a timeline
_BARS = 16  # of loads
_WIDEST = 100
_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "_.:-=+*#"
_SHADES, _ASCII_SHADES = "█▒", "#="


def show(study: Study, console: Console) -> None:
    for part in _parts(study, min(console.width, _WIDEST), console.options.ascii_only):
        console.print(part, highlight=False, markup=False)


def _parts(study: Study, width: int, plain: bool) -> Iterator[RenderableType]:
    if study.steps > 1:
        yield f"Reduce figures are for step {study.step} of {study.steps}; total is the whole job.\n"
    for comparison in study.comparisons:
        yield Text(comparison.heading(study.simulated), "bold")
        yield _figures(comparison, _ASCII_LEVELS if plain else _LEVELS)
        yield _bound(comparison) + "\n"
    if len(study.comparisons) == 1:
        yield from _timelines(study.comparisons[0], study.simulated, width, _ASCII_SHADES if plain else _SHADES)
    yield Text(f"The heaviest of {study.keys:,} keys", "bold")
    yield _keys(study)
    if not study.simulated and not study.disagreements:
        yield "\nThe results agree."


def _table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _numbers(*headers: str) -> Iterator[Column]:
    return (Column(header, justify="right", no_wrap=True) for header in headers)


def _figures(comparison: Comparison, levels: str) -> Table:
    numbers = _numbers("reduce s", "spread", "total s", "speed-up", "max/mean")
    table = _table(Column("strategy", no_wrap=True), *numbers, Column("loads", overflow="crop", no_wrap=True))
    highest = max(max(comparison.typical(name).loads) for name in comparison.trials)
    for name, trials in comparison.trials.items():
        trial, times = comparison.typical(name), [each.reduce_seconds for each in trials]
        loads = _spread_over(sorted(trial.loads, reverse=True), _BARS)
        table.add_row(
            Text(printable(name)),
            f"{trial.reduce_seconds:.3f}",
            f"{(max(times) - min(times)) / trial.reduce_seconds:.0%}" if len(times) > 1 else "-",
            f"{trial.total_seconds:.3f}",
            f"{comparison.speedup(name):.2f}x",
            f"{trial.imbalance:.2f}",
            Text("".join(levels[round(load / highest * (len(levels) - 1))] for load in loads), "cyan"),
        )
    return table


def _bound(comparison: Comparison) -> str:
    if comparison.costliest_key > comparison.even_share:
        why = "the costliest key, which no strategy splits"
    else:
        why = f"{comparison.work:.3f} s of work, shared evenly"
    return f"Lower bound: {comparison.lower_bound:.3f} s ({why})."


def _timelines(comparison: Comparison, simulated: bool, width: int, shades: str) -> Iterator[RenderableType]:
    longest = max(comparison.typical(name).reduce_seconds for name in comparison.trials)
    margin = max(map(len, comparison.trials)) + 2
    rows = "each worker" if comparison.point.workers <= _ROWS else f"{_ROWS} of the workers"
    yield Text(f"{'Simulated r' if simulated else 'R'}educe attempts of {rows}, from 0 to {longest:.3f} s", "bold")
    for name in comparison.trials:
        for row, spans in enumerate(_spread_over(comparison.typical(name).by_worker(), _ROWS)):
            line = _line(spans, max(width - margin, 10) / longest, shades)
            yield Text.assemble(printable("" if row else name).ljust(margin), (line, "cyan"))
        yield ""


def _line(spans: Sequence[Span], scale: float, shades: str) -> str:
    """Neighbouring attempts differ in shade."""
    line, turn = "", 0
    for span in spans:
        line = line.ljust(round(span.start * scale))
        if round(span.end * scale) > len(line):
            line, turn = line.ljust(round(span.end * scale), shades[turn]), 1 - turn
    return line


def _spread_over(items: Sequence[T], most: int) -> Sequence[T]:
    """At most so many, evenly spaced from the first to the last."""
    return items if len(items) <= most else [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]


def _keys(study: Study) -> Table:
    table = _table(Column("key", overflow="fold"), *_numbers("values", "seconds", "of the work"))
    for key in study.heaviest:
        table.add_row(Text(printable(key.label)), f"{key.records:,}", f"{key.seconds:.3f}", f"{key.share:.1%}")
    return table
