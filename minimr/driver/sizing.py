"""The sizes that the settings leave open: splits, buffers, samples."""

from collections.abc import Sequence

from minimr.formats import Layout
from minimr.master import STRATEGIES, Plan
from minimr.messages import SMALLEST_PAGE, Shape
from minimr.settings import Settings
from minimr.tasks.stage import Code

_SPLIT_SIZE = 64_000_000
_FAN_IN = 256
_IDLE_WORKER = 80_000_000  # Python, NumPy and Arrow, and a share of the master
_COPIES = 3  # of its buffer, that a worker holds at the peak of a sort
_BUFFERS = 1 << 20, 256 << 20  # larger ones are no faster
_SAMPLES_PER_RANGE = 48


def make_plan(layout: Layout, code: Code, settings: Settings, workers: int, breaks: Sequence[int]) -> Plan:
    # Whole rounds of splits, so that the workers finish together.
    rounds = -(-layout.size // (workers * _SPLIT_SIZE)) or 1
    split_size = settings.split_size or max(1, -(-layout.size // (workers * rounds)))
    reducers, k = settings.reducers or workers, settings.partitions_per_reducer
    partitions = STRATEGIES[settings.skew].partitions(reducers, k, code.partition is not None)
    return Plan(
        [(lo, hi, size) for lo, hi, size in layout.splits(split_size, breaks)],
        code.shuffled,
        settings.skew,
        reducers,
        k,
        partitions,
    )


def make_shape(plan: Plan, share: int) -> Shape:
    """`share` is the memory of one worker."""
    buffer = min(max(share // 16, (share - _IDLE_WORKER) // _COPIES, _BUFFERS[0]), _BUFFERS[1])
    fan_in = min(_FAN_IN, max(16, buffer // SMALLEST_PAGE))
    if not STRATEGIES[plan.skew].sampled:
        return Shape(plan.partitions, plan.partitions, 0, buffer, fan_in)
    ranges = plan.reducers * plan.partitions_per_reducer
    samples = max(16, _SAMPLES_PER_RANGE * ranges // max(len(plan.splits), 1))
    return Shape(plan.partitions, ranges, samples, buffer, fan_in)
