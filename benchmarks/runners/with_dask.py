"""Dask Bag on its multiprocessing scheduler, or on a cluster.

Each partition is grouped in one call and the results are merged by `reduction`. That is what `frequencies` and
`foldby` do, less their Python call per pair; `groupby` shuffles every pair and is slower still.
"""

import os
from collections.abc import Iterable
from functools import partial
from itertools import chain, repeat
from typing import Any
from uuid import uuid4

import dask
import dask.bag as db

from benchmarks.functions import Pair
from benchmarks.runners import SCHEDULER, Task, reading, steps

MAX_PARTITION = 128 * 10**6


def from_lines(task: Task, lines: Iterable[str]) -> Iterable[Pair]:
    records = reading.parse(task, map(str.removesuffix, lines, repeat("\n")))
    return steps.mapped(task.workload, [(task.input, records)])


def from_splits(task: Task, splits: Iterable[Any]) -> Iterable[Pair]:
    return steps.mapped(task.workload, reading.read_splits(task, splits))


def mapped(task: Task) -> db.Bag:
    """Few and large partitions, since each one's result is pickled to the parent and on to another worker."""
    size = os.path.getsize(task.input)
    count = task.workers * (size // (task.workers * MAX_PARTITION) + 1)
    if task.workload.format in ("lines", "jsonl", "csv"):
        blocksize = None if task.input.endswith(".gz") else size // count + 1
        return db.read_text(task.input, blocksize, encoding="utf-8").map_partitions(partial(from_lines, task))
    return db.from_sequence(reading.cut(task, count), npartitions=count).map_partitions(partial(from_splits, task))


def group(task: Task, pairs: Iterable[Pair]) -> Any:
    return sorted(pairs, key=steps.KEY) if task.workload.sort else steps.grouped(task.workload, pairs)


def finish(task: Task, partials: Iterable[Any]) -> None:
    if task.workload.sort:  # Bag has no sort of its own; Timsort merges the sorted partitions
        steps.write(task, 0, sorted(chain.from_iterable(partials), key=steps.KEY))
    else:
        steps.write(task, 0, steps.reduced(task.workload, steps.merged(partials).items()))


def main(task: Task) -> None:
    pairs = mapped(task)
    if task.workload.shuffles:
        work = pairs.reduction(partial(group, task), partial(finish, task), split_every=False)
    else:
        work = pairs.reduction(lambda part: steps.write(task, uuid4().int, part), list)  # any name that is free
    if SCHEDULER:
        from distributed import Client

        with Client(SCHEDULER):
            work.compute()
        return
    with dask.config.set({"multiprocessing.context": "fork"}):  # spawned workers would each import Dask again
        work.compute(scheduler="processes", num_workers=task.workers, chunksize=1)


if __name__ == "__main__":
    main(Task.from_command_line())
