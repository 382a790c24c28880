"""`dynamic`: as `hash`, but the reducers are stopped once and the most loaded give their tails to the least.

The paper's dynamic method. Like the paper, it takes a reducer's load to be the size of what it has left.
"""

from collections.abc import Sequence
from itertools import accumulate

from minimr.master.strategies.base import Leftover, Scene
from minimr.master.strategies.hashed import Hash
from minimr.master.work import Attempt, Range

_BOUNDARIES = 64  # at which each tail may be cut
_PATIENCE = 0.5  # seconds; a reducer that is deep in one key is left out


class Dynamic(Hash):
    stopped_at: float | None = None
    moved = False

    def stops(self, scene: Scene) -> dict[Attempt, int]:
        all_sorted = len(scene.running) == scene.open and all(each.restart is not None for each in scene.running)
        if scene.phase != "reduce" or self.stopped_at is not None or not all_sorted or scene.open >= self.step.reducers:
            return {}
        self.stopped_at = scene.now
        return dict.fromkeys(scene.running, _BOUNDARIES)

    def share(self, leftovers: Sequence[Leftover], scene: Scene) -> list[Range] | None:
        late = [attempt for attempt in scene.running if attempt.stopping]
        if late and not self.moved and scene.now < (self.stopped_at or 0) + _PATIENCE:
            return None
        tails = {leftover.reducer: leftover.pieces for leftover in leftovers}
        given = []
        if not self.moved:
            self.moved = True
            loads = dict.fromkeys(range(self.step.reducers), 0)
            loads |= {reducer: sum(piece.size for piece in tails[reducer]) for reducer in loads if reducer in tails}
            loads = {reducer: load for reducer, load in loads.items() if all(a.work.slot != reducer for a in late)}
            cost = max(leftover.restart for leftover in leftovers) / scene.pace if scene.pace else 0.0
            for giver, taker, amount in best_moves(loads, cost):
                pieces = tails[giver]
                kept = [0, *accumulate(piece.size for piece in pieces)]
                cut = min(range(1, len(kept)), key=lambda cut: abs(kept[-1] - kept[cut] - amount))
                tails[giver] = pieces[:cut]
                given += _joined(pieces[cut:], taker)
        return [own for reducer, pieces in tails.items() for own in _joined(pieces, reducer)] + given


def best_moves(loads: dict[int, int], cost: float) -> list[tuple[int, int, float]]:
    """Giver, taker and amount, for as many pairs of the most and least loaded as bring the end nearer."""
    ranked = sorted(loads, key=loads.__getitem__, reverse=True)
    moves: list[tuple[int, int, float]] = []
    paired_end = 0.0
    for giver, taker in zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False):
        amount = (loads[giver] - loads[taker] - cost) / 2  # so that both finish together
        if amount <= 0 or loads[giver] <= paired_end:
            break
        moves.append((giver, taker, amount))
        paired_end = max(paired_end, loads[giver] - amount)
    return moves


def _joined(pieces: list[Range], reducer: int | None) -> list[Range]:
    return [Range(pieces[0].lo, pieces[-1].hi, sum(piece.size for piece in pieces), reducer)] if pieces else []
