"""The master's decisions: the static method's assignment and the dynamic method's choice of pairs."""

import heapq
from dataclasses import dataclass

import numpy as np

from minimr.model.instances import Floats
from minimr.model.parameters import Parameters
from minimr.model.shuffle import seconds_per_byte


def largest_first(sizes: Floats, reducers: int) -> Floats:
    """Each reducer's load, when the partitions go by falling size to whichever has the least so far."""
    heap = [(0.0, reducer) for reducer in range(reducers)]
    for size in np.sort(sizes)[::-1].tolist():
        load, reducer = heap[0]
        heapq.heapreplace(heap, (load + size, reducer))
    return np.array([load for load, _ in sorted(heap, key=lambda entry: entry[1])])


@dataclass(frozen=True)
class Pairing:
    """The outcome of the dynamic method's search."""

    pairs: int
    cases: int  # how many numbers of pairs the master weighed, which it pays for
    seconds: float  # from resuming until the last reducer ends


def best_pairing(p: Parameters, backlog: Floats) -> Pairing:
    """Add pairs of a giver and a taker for as long as the job ends sooner; `backlog` is in seconds per reducer."""
    backlog = np.sort(backlog)[::-1]
    best, most = float(backlog[0]), len(backlog) // 2
    for pairs in range(1, most + 1):
        seconds = _seconds_with_pairs(p, backlog, pairs)
        if seconds >= best:
            return Pairing(pairs - 1, cases=pairs, seconds=best)
        best = seconds
    return Pairing(most, cases=most, seconds=best)


def _seconds_with_pairs(p: Parameters, backlog: Floats, pairs: int) -> float:
    """When the last reducer ends, if the first `pairs` of a falling backlog give to the last `pairs`."""
    givers, takers = backlog[:pairs], backlog[::-1][:pairs]
    # A moved byte spares the giver a_red, and costs the taker a_red and the transfer. Both are to end together.
    moved = (givers - takers) / (2 * p.a_red + seconds_per_byte(p, pairs))
    unpaired = backlog[pairs:-pairs]
    return float(max((givers - p.a_red * moved).max(), unpaired.max(initial=0)))
