"""From the masters' ledgers to what a user gets: parts, counters and bad records."""

import pickle
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from minimr.master import Master
from minimr.master.ledger import total_counters
from minimr.messages import Piece, partition_at
from minimr.result import BadRecord, Result


def pieces_of(master: Master) -> list[Piece]:
    return [commit.outcome.piece for commit in master.ledger.pieces() if commit.outcome.piece]


def parts_of(master: Master) -> list[list[Piece]]:
    """A part for each partition, if there are any. Else one for each reducer, or for each piece that a map wrote."""
    plan, pieces = master.plan, pieces_of(master)
    if not plan.shuffled:
        return [[piece] for piece in pieces if piece.records]
    parts: list[list[Piece]] = [[] for _ in range(plan.partitions or plan.reducers)]
    total, before = sum(piece.size for piece in pieces) + 1, 0
    for commit, piece in zip(master.ledger.pieces(), pieces, strict=True):
        number = partition_at(commit.lo) if plan.partitions else (before + piece.size // 2) * len(parts) // total
        parts[number].append(piece)
        before += piece.size
    return parts


def result_of(masters: Sequence[Master], report: dict[str, Any], output: str | None) -> Result:
    commits = [commit for master in masters for commit in master.ledger.commits()]
    bad_records = [
        BadRecord(bad.error, bad.path, bad.line, None if bad.key is None else pickle.loads(bad.key))
        for commit in commits
        for bad in commit.outcome.skipped
    ]
    return Result(total_counters(commits), bad_records, report, output)


def warn_of_unlike_keys(master: Master) -> None:
    """The sides of a join that yield `"1"` and `1` never meet."""
    kinds = defaultdict(set)
    for commit in master.ledger.maps.values():
        for source, kind in commit.outcome.key_kinds:
            kinds[source].add(kind)
    if len(kinds) > 1 and not set.intersection(*kinds.values()):
        sides = "; ".join(" or ".join(sorted(kinds[source])) for source in sorted(kinds))
        warnings.warn(f"the inputs' key types differ ({sides}), so their keys never match", stacklevel=4)
