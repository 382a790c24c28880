"""A hand-written `multiprocessing.Pool`: each worker maps one split and then reduces one partition.

It holds everything in memory, survives no fault, and sorts only where sorting is the job. Partitions pass through
files, which is faster than through the parent's pipes.
"""

import multiprocessing
import pickle
import tempfile
from bisect import bisect
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from benchmarks.runners import Task, reading, steps


def key_boundaries(task: Task) -> list[Any]:
    """Keys that cut a sample of the input into one range per worker."""
    pairs = (steps.mapped(task.workload, reading.read(task, split)) for split in reading.cut(task, 8))
    sample = sorted(key for some in pairs for key, _ in islice(some, 1000))
    return [sample[len(sample) * n // task.workers] for n in range(1, task.workers)]


def run_map(task: Task, number: int, split: Any, boundaries: list[Any], scratch: str) -> None:
    workload, workers = task.workload, task.workers
    pairs = steps.mapped(workload, reading.read(task, split))
    if not workload.shuffles:
        steps.write(task, number, pairs)
        return
    partitions: list[Any] = [[] if workload.sort else {} for _ in range(workers)]
    if workload.sort:
        for pair in pairs:
            partitions[bisect(boundaries, pair[0])].append(pair)
    else:
        for key, partial in steps.grouped(workload, pairs).items():
            partitions[hash(key) % workers][key] = partial
    for reducer, partition in enumerate(partitions):
        with open(f"{scratch}/{number}-{reducer}", "wb") as file:
            pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
            pickler.fast = bool(workload.sort or workload.counts)  # no memo where no object occurs twice
            pickler.dump(partition)


def run_reduce(task: Task, number: int, scratch: str) -> None:
    spills: Iterator[Any] = (pickle.loads(Path(f"{scratch}/{n}-{number}").read_bytes()) for n in range(task.workers))
    if task.workload.sort:
        steps.write(task, number, sorted(chain.from_iterable(spills), key=steps.KEY))
    else:
        steps.write(task, number, steps.reduced(task.workload, steps.merged(spills).items()))


def main(task: Task) -> None:
    # Forked workers start at once, and agree on `hash`.
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("fork").Pool(task.workers) as pool:
        task = reading.inflated(task, scratch)
        boundaries = key_boundaries(task) if task.workload.sort else []
        splits = reading.cut(task, task.workers)
        pool.starmap(run_map, [(task, n, split, boundaries, scratch) for n, split in enumerate(splits)], 1)
        if task.workload.shuffles:
            pool.starmap(run_reduce, [(task, n, scratch) for n in range(task.workers)], 1)


if __name__ == "__main__":
    main(Task.from_command_line())
