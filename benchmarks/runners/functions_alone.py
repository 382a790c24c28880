"""Print the seconds spent inside the user's functions, shared evenly among the workers.

Reading, grouping and writing are left out, so no framework that calls these functions can be faster.
"""

import tempfile
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from benchmarks.runners import Task, reading, steps
from benchmarks.workloads import RECORD_SIZE


def seconds_to_drain(items: Iterable[Any]) -> float:
    start = time.perf_counter()
    deque(items, maxlen=0)
    return time.perf_counter() - start


def map_seconds(task: Task) -> float:
    workload, seconds = task.workload, 0.0
    for path, lazy_records in reading.read_splits(task, reading.cut(task, 1)):
        records = [as_batch(task, list(lazy_records))] if workload.batched else list(lazy_records)
        if workload.batched and not seconds:
            seconds_to_drain(workload.map(path, records[0]))  # the first call imports Arrow's kernels
        seconds += seconds_to_drain(steps.mapped(workload, [(path, records)]))
    return seconds


def reduce_seconds(task: Task) -> float:
    workload = task.workload
    if not workload.reduce and workload.combine in (None, sum):
        return 0
    groups: dict[Any, list[Any]] = {}
    for key, value in steps.mapped(workload, reading.read_splits(task, reading.cut(task, 1))):
        groups.setdefault(key, []).append(value)
    partials = {key: sum(values) for key, values in groups.items()} if workload.counts else groups
    return seconds_to_drain(steps.reduced(workload, partials.items()))


def as_batch(task: Task, records: list[Any]) -> Any:
    import pyarrow as pa

    return pa.array(records, pa.binary(RECORD_SIZE) if task.workload.format == "fixed" else pa.large_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        task = reading.inflated(Task.from_command_line(), scratch)
        print((map_seconds(task) + reduce_seconds(task)) / task.workers)
