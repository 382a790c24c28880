"""The experiments behind the paper's seven figures."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import fmean
from typing import Any

from minimr.model.instances import INSTANCES, Instance
from minimr.model.parameters import ParameterError, Parameters
from minimr.model.simulation import simulate

INSTANCES_PER_POINT = 10
ROUNDS = len(INSTANCES) * INSTANCES_PER_POINT
# Past this many reducers the paper widens the network with them, so that congestion does not hide their effect.
WIDEN_PAST = 100


@dataclass(frozen=True)
class Line:
    """One method's speed-up, with some parameters held at values of the line's own."""

    label: str
    method: str
    fixed: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """One figure: speed-up against one parameter."""

    number: int
    parameter: str
    values: tuple[float, ...]
    lines: tuple[Line, ...] = (Line("static", "static"), Line("dynamic", "dynamic"))
    scale: str = "log"


@dataclass(frozen=True)
class Point:
    """A mean speed-up, and its place in the figures."""

    figure: int
    instance: Instance
    line: str
    parameter: str
    value: float
    speedup: float


SWEEPS = (
    Sweep(1, "m", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000)),
    Sweep(2, "r", (2, 5, 10, 20, 50, 100, 200, 500, 1000)),
    Sweep(3, "gamma", (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)),
    Sweep(4, "C", (1e-10, 1e-9, 1e-8, 1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 1e-4)),
    Sweep(5, "a_red", (1e-8, 1e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 1e-3, 1e-2)),
    Sweep(6, "delta", (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1), scale="linear"),
    Sweep(
        7, "k", (2, 10, 100, 1000, 10_000), tuple(Line(f"static, r = {r}", "static", {"r": r}) for r in (2, 100, 1000))
    ),
)


def measure(base: Parameters, round_done: Callable[[], object] = lambda: None) -> list[Point]:
    """Every point of every figure, with the parameters that it does not vary taken from `base`."""
    places = list(_places(base))
    systems = dict.fromkeys(p for *_, p in places)
    runs = defaultdict(list)
    # The seed changes slowest, so that consecutive runs share their keys.
    for instance, offset in product(INSTANCES, range(INSTANCES_PER_POINT)):
        for p in systems:
            runs[instance, p].append(simulate(replace(p, seed=p.seed + offset), instance))
        round_done()
    return [
        Point(
            sweep.number,
            instance,
            line.label,
            sweep.parameter,
            value=getattr(p, sweep.parameter),
            speedup=fmean(times.speedup(line.method) for times in runs[instance, p]),
        )
        for instance, (sweep, line, p) in product(INSTANCES, places)
    ]


def _places(base: Parameters) -> Iterator[tuple[Sweep, Line, Parameters]]:
    for sweep in SWEEPS:
        for line, value in product(sweep.lines, sweep.values):
            changes: dict[str, Any] = {**line.fixed, sweep.parameter: value}
            if changes.get("r", 0) > WIDEN_PAST:
                changes["l"] = max(base.l, changes["r"])
            # A line ends where the model does, as when there would be more partitions than keys.
            with suppress(ParameterError):
                yield sweep, line, replace(base, **changes)
