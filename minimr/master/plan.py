"""What a master is given."""

from collections.abc import Sequence
from typing import NamedTuple


class Plan(NamedTuple):
    """The outline of a step, which a resumed run must keep."""

    splits: Sequence[tuple[bytes, bytes, int]]  # lo, hi and size; each starts where the one before ends
    shuffled: bool = True
    skew: str = "adaptive"
    reducers: int = 1
    partitions_per_reducer: int = 10
    partitions: int = 0  # 0 if the keys are only sorted


class Zone(NamedTuple):
    """Neighbouring inputs that the same nodes can read, from `start` to the next zone."""

    start: bytes
    holding: int | None  # None if any node can
    label: str  # of its first file


class Rules(NamedTuple):
    """The limits of one run."""

    attempts: int = 4
    backups: bool = True
    heartbeat_timeout: float = 30.0
    task_timeout: float | None = None
    max_bad_records: int = 0
    skipped_before: int = 0  # by earlier steps
    fan_in: int = 256
