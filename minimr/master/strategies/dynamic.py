"""`dynamic`: as `hash`, but the reducers are stopped once and the most loaded give their tails to the least.

The paper's dynamic method. Like the paper, it takes a reducer's load to be the size of what it has left.
Unlike the paper, it charges nothing for a move: whoever gets a tail reads it from the same runs.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from minimr.master.strategies.base import Leftover, Scene
from minimr.master.strategies.hashed import Hash
from minimr.master.work import Attempt, Range

_BOUNDARIES = 64  # at which each tail may be cut
_PATIENCE = 0.15  # seconds to wait for a reducer that is deep in one key; it is paired when it does answer


class Move(NamedTuple):
    giver: int
    taker: int
    amount: float


class Dynamic(Hash):
    stopped_at: float | None = None

    def stops(self, scene: Scene) -> dict[Attempt, int]:
        """Everyone, once: when all reducers have sorted and one has finished."""
        if scene.phase != "reduce" or self.stopped_at is not None:
            return {}
        have_sorted = {attempt.work for attempt in scene.running if attempt.restart is not None}
        if not len(have_sorted) == scene.open < self.step.reducers:
            return {}
        self.stopped_at = scene.now
        return dict.fromkeys(scene.running, _BOUNDARIES)

    def share(self, leftovers: Sequence[Leftover], scene: Scene) -> list[Range] | None:
        if any(attempt.stopping for attempt in scene.running) and scene.now < (self.stopped_at or 0) + _PATIENCE:
            return None
        busy = {attempt.work.slot for attempt in scene.running}
        tails = {leftover.reducer: leftover.pieces for leftover in leftovers}
        loads = {each: _size(tails.get(each, [])) for each in range(self.step.reducers) if each not in busy}
        given = []
        for giver, taker, amount in best_moves(loads):
            tails[giver], tail = _cut(tails[giver], loads[giver] - amount)
            given += _joined(tail, taker)
        return [own for reducer, pieces in tails.items() for own in _joined(pieces, reducer)] + given


def best_moves(loads: Mapping[int, int]) -> list[Move]:
    """Pair the most loaded with the least, so that both end together, while another pair brings the end nearer."""
    ranked = sorted(loads, key=loads.__getitem__, reverse=True)
    moves: list[Move] = []
    paired_end = 0.0
    for giver, taker in zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False):
        if loads[giver] <= max(paired_end, loads[taker]):
            break
        moves.append(Move(giver, taker, (loads[giver] - loads[taker]) / 2))
        paired_end = max(paired_end, (loads[giver] + loads[taker]) / 2)
    return moves


def _cut(pieces: list[Range], keep: float) -> tuple[list[Range], list[Range]]:
    """A head of about this size, and the tail."""
    heads = [0, *accumulate(piece.size for piece in pieces)]
    cut = min(range(1, len(heads)), key=lambda cut: abs(heads[cut] - keep))
    return pieces[:cut], pieces[cut:]


def _size(pieces: list[Range]) -> int:
    return sum(piece.size for piece in pieces)


def _joined(pieces: list[Range], reducer: int | None) -> list[Range]:
    return [Range(pieces[0].lo, pieces[-1].hi, _size(pieces), reducer)] if pieces else []
