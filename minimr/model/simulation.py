"""The running time of a job: on equal loads, with skew left alone, and under each of the two methods."""

from dataclasses import dataclass
from math import log2

import numpy as np

from minimr.model.balancing import best_pairing, largest_first
from minimr.model.instances import Floats, Instance, partition_sizes
from minimr.model.parameters import Parameters
from minimr.model.shuffle import arrival_seconds, seconds_per_byte


@dataclass(frozen=True)
class Times:
    """Seconds from the start of mapping until the last reducer ends."""

    baseline: float
    static: float
    dynamic: float
    ideal: float

    def speedup(self, method: str) -> float:
        """How many times faster than the baseline the named time is."""
        seconds: float = getattr(self, method)
        return self.baseline / seconds if seconds else 1.0


def simulate(p: Parameters, instance: Instance) -> Times:
    """Run the instance that `p.seed` draws under each method."""
    sorted_at, reduced_at = _reducer_times(p, partition_sizes(p, instance, p.r))
    shuffle_start = _shuffle_start(p, p.r)
    return Times(
        baseline=shuffle_start + float(reduced_at.max()),
        static=_static_seconds(p, partition_sizes(p, instance, p.k * p.r)),
        dynamic=shuffle_start + _rebalanced_end(p, sorted_at, reduced_at),
        ideal=ideal_seconds(p),
    )


def ideal_seconds(p: Parameters) -> float:
    """The paper's equation (1): the running time when every reducer gets the same load.

    >>> round(ideal_seconds(Parameters()), 2)
    4099.75
    """
    channels, load = min(p.m, p.r), p.gamma * p.V / p.r
    shuffle = seconds_per_byte(p, channels) * p.gamma * p.V / channels
    return float(_shuffle_start(p, p.r) + shuffle + _sort_seconds(p, load) + p.a_red * load)


def _shuffle_start(p: Parameters, partitions: int) -> float:
    """Mapping, then one message about each mapper's every partition to the master, and one from it."""
    return p.A * p.V / p.m + 2 * p.C * p.epsilon * p.m * partitions


def _sort_seconds(p: Parameters, load: float | Floats) -> Floats:
    # Under one byte, the logarithm would make the time negative.
    seconds: Floats = p.a_sort * load * np.log2(np.maximum(load, 1))
    return seconds


def _reducer_times(p: Parameters, loads: Floats) -> tuple[Floats, Floats]:
    """When each reducer has sorted its load and when it has reduced it, from the start of the shuffle."""
    sorted_at = arrival_seconds(p, loads) + _sort_seconds(p, loads)
    return sorted_at, sorted_at + p.a_red * loads


def _static_seconds(p: Parameters, sizes: Floats) -> float:
    """The whole job, when the master adds up, sorts and assigns fine partitions before the shuffle."""
    partitions = len(sizes)
    planning = p.a_master * partitions * (p.m + log2(partitions) + log2(p.r))
    _, reduced_at = _reducer_times(p, largest_first(sizes, p.r))
    return _shuffle_start(p, partitions) + planning + float(reduced_at.max())


def _rebalanced_end(p: Parameters, sorted_at: Floats, reduced_at: Floats) -> float:
    """When the last reducer ends, if the master moves load once all have sorted and one has finished."""
    stop = float(max(sorted_at.max(), reduced_at.min()))
    backlog = np.maximum(reduced_at - stop, 0)
    busy = int(np.count_nonzero(backlog))
    if not busy:
        return stop
    pairing = best_pairing(p, backlog)
    # A busy reducer is stopped, reports and is resumed. Takers are the least loaded, so idle ones are called first.
    messages = 3 * busy + min(pairing.pairs, p.r - busy)
    return stop + p.C * p.epsilon * messages + p.a_master * pairing.cases + pairing.seconds
