"""What the Python peers do within one task, written once and with the loops in C wherever Python allows."""

import gc
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, starmap
from operator import itemgetter
from typing import Any

from benchmarks.functions import Pair
from benchmarks.runners import Task
from benchmarks.runners.reading import Block
from benchmarks.workloads import Workload

KEY = itemgetter(0)
COMBINE_AT = 64  # values of one key that wait for the user's combiner

gc.disable()  # the collector would go over millions of live tuples again and again


def mapped(workload: Workload, blocks: Iterable[Block]) -> Iterator[Pair]:
    calls = (map(workload.map, repeat(path), records) for path, records in blocks)
    return chain.from_iterable(chain.from_iterable(calls))


def grouped(workload: Workload, pairs: Iterable[Pair]) -> dict[Any, Any]:
    """One partial result per key: its count, or else a list of its values. Either way, `+` merges two."""
    if workload.counts:
        return Counter(map(KEY, pairs))
    groups = defaultdict(list)
    if combine := workload.combine:
        for key, value in pairs:
            values = groups[key]
            values.append(value)
            if len(values) == COMBINE_AT:
                values[:] = [combine(values)]
        return {key: [combine(values)] for key, values in groups.items()}
    for key, value in pairs:
        groups[key].append(value)
    return groups


def merged(partials: Iterable[dict[Any, Any]]) -> dict[Any, Any]:
    partials = iter(partials)
    total = next(partials, {})
    for partial in partials:
        for key, value in partial.items():
            if key in total:
                total[key] += value
            else:
                total[key] = value
    return total


def reduced(workload: Workload, groups: Iterable[Pair]) -> Iterable[Pair]:
    """The job's output, from each key with its merged partial result."""
    if workload.counts:
        if not workload.reduce:
            return groups
        groups = ((key, [count]) for key, count in groups)
    if workload.order_by:
        groups = ((key, sorted(values, key=workload.order_by)) for key, values in groups)
    if workload.reduce:
        return chain.from_iterable(starmap(workload.reduce, groups))
    assert workload.combine
    return ((key, workload.combine(values)) for key, values in groups)


def encoded(workload: Workload, pairs: Iterable[Pair]) -> Iterator[bytes]:
    """Output, many lines at a time. Unlike minimr's it is not quoted, which spares the peers a check."""
    pairs = iter(pairs)
    while chunk := list(islice(pairs, 4096)):
        key, value = chunk[0]
        if isinstance(value, bytes):
            yield b"".join([value for _, value in chunk])
        elif workload.output == "txt":
            yield "".join([f"{value}\n" for _, value in chunk]).encode()
        elif isinstance(key, tuple | list):  # mrjob's JSON turns tuples into lists
            row = "{}\t" * len(key) + "{}\n"
            yield "".join([row.format(*key, value) for key, value in chunk]).encode()
        elif isinstance(value, tuple):
            row = "{}\t" * len(value) + "{}\n"
            yield "".join([row.format(key, *value) for key, value in chunk]).encode()
        else:
            yield "".join([f"{key}\t{value}\n" for key, value in chunk]).encode()


def write(task: Task, number: int, pairs: Iterable[Pair]) -> None:
    os.makedirs(task.output, exist_ok=True)
    with open(f"{task.output}/part-{number:05}", "wb") as file:
        file.writelines(encoded(task.workload, pairs))
