"""What a study finds: runs, gathered by strategy, for each number of reducers and partitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, median_low
from typing import Any, NamedTuple, Self

BASELINE = "hash"


class Span(NamedTuple):
    """A reduce attempt, in seconds since the reduces began."""

    worker: int
    start: float
    end: float
    fate: str


@dataclass(frozen=True)
class Trial:
    """One run of the job, real or simulated, with the details of one step."""

    reduce_seconds: float
    total_seconds: float
    reducers: Sequence[Mapping[str, float]]  # the records, bytes and seconds of each
    attempts: Sequence[Span]

    @classmethod
    def of(cls, step: Mapping[str, Any], total_seconds: float) -> Self:
        """From a step of a report."""
        began = step["started"] + step["map_seconds"]
        reduces = [each for each in step["attempts"] if each["phase"] == "reduce"]
        spans = [Span(a["worker"], a["start"] - began, a["end"] - began, a["fate"]) for a in reduces]
        return cls(step["reduce_seconds"], total_seconds, step["reducers"], spans)

    @property
    def loads(self) -> list[float]:
        return [reducer["seconds"] for reducer in self.reducers]

    @property
    def imbalance(self) -> float:
        return max(self.loads) / mean if (mean := fmean(self.loads)) else 1.0

    def by_worker(self) -> list[list[Span]]:
        """Each worker's attempts, with the worker that ends last first."""
        rows = [list(spans) for _, spans in groupby(sorted(self.attempts), lambda span: span.worker)]
        return sorted(rows, key=lambda spans: -spans[-1].end)


def typical(trials: Sequence[Trial]) -> Trial:
    """The run with the median reduce time; of two, the faster."""
    return sorted(trials, key=lambda trial: trial.reduce_seconds)[(len(trials) - 1) // 2]


class Point(NamedTuple):
    workers: int
    reducers: int
    partitions_per_reducer: int


@dataclass(frozen=True)
class Comparison:
    """Every strategy at one point."""

    point: Point
    trials: Mapping[str, Sequence[Trial]]  # by strategy
    costliest_key: float  # seconds

    def heading(self, simulated: bool) -> str:
        workers, reducers, k = self.point
        runs = len(self.trials[BASELINE])
        source = "SIMULATED" if simulated else "one run each" if runs == 1 else f"median of {runs} runs"
        return f"{workers} worker{'s' * (workers > 1)}, R={reducers}, k={k}: {source}"

    def typical(self, strategy: str) -> Trial:
        return typical(self.trials[strategy])

    def speedup(self, strategy: str) -> float:
        return self.typical(BASELINE).reduce_seconds / self.typical(strategy).reduce_seconds

    @property
    def work(self) -> float:
        """The seconds of all reducers together, under the strategy that adds the least of its own."""
        return min(median_low(sum(trial.loads) for trial in trials) for trials in self.trials.values())

    @property
    def even_share(self) -> float:
        return self.work / min(self.point.workers, self.point.reducers)

    @property
    def lower_bound(self) -> float:
        return max(self.even_share, self.costliest_key)

    def as_json(self) -> dict[str, Any]:
        strategies = {name: self._strategy_json(name) for name in self.trials}
        return {**self.point._asdict(), "lower_bound": self.lower_bound, "work": self.work, "strategies": strategies}

    def _strategy_json(self, name: str) -> dict[str, Any]:
        trial = self.typical(name)
        return {
            "reduce_seconds": trial.reduce_seconds,
            "total_seconds": trial.total_seconds,
            "speedup": self.speedup(name),
            "imbalance": trial.imbalance,
            "runs": [{"reduce_seconds": t.reduce_seconds, "total_seconds": t.total_seconds} for t in self.trials[name]],
            "reducers": trial.reducers,
            "attempts": [span._asdict() for span in trial.attempts],
        }


class HeavyKey(NamedTuple):
    label: str
    records: int
    seconds: float
    share: float  # of all the reduce work


@dataclass(frozen=True)
class Study:
    comparisons: Sequence[Comparison]
    simulated: bool
    step: int  # from 1
    steps: int
    keys: int
    heaviest: Sequence[HeavyKey]
    disagreements: Sequence[str] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "step": self.step,
            "agree": None if self.simulated else not self.disagreements,
            "disagreements": self.disagreements,
            "keys": self.keys,
            "heaviest_keys": [key._asdict() for key in self.heaviest],
            "comparisons": [comparison.as_json() for comparison in self.comparisons],
        }
