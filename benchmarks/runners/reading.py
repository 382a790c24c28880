"""Input for the peers, where they have no reader of their own that is as fast."""

import csv
import gzip
import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from benchmarks.runners import Task

BLOCK = 1 << 20
Block = tuple[str, Iterable[Any]]  # a path, and some of its records


def cut(task: Task, count: int) -> list[Any]:
    """`count` splits: lists of files, or ranges of row groups or of bytes."""
    if task.workload.format == "files":
        paths = sorted(entry.path for entry in os.scandir(task.input))
        return [paths[n::count] for n in range(count)]
    size = _parquet(task).num_row_groups if task.workload.format == "parquet" else os.path.getsize(task.input)
    return [range(start, stop) for start, stop in pairwise(size * n // count for n in range(count + 1))]


def read(task: Task, split: Any) -> Iterator[Block]:
    match task.workload.format:
        case "files":
            return map(read_file, split)
        case "parquet":
            groups = (_parquet(task).read_row_group(n, task.workload.columns, use_threads=False) for n in split)
            return ((task.input, group.to_pylist()) for group in groups)
        case "fixed":  # these records are lines as well
            return ((task.input, io.BytesIO(block)) for block in _blocks(task.input, split))
        case _:
            return ((task.input, parse(task, raw.decode().split("\n")[:-1])) for raw in _blocks(task.input, split))


def read_splits(task: Task, splits: Iterable[Any]) -> Iterator[Block]:
    return chain.from_iterable(read(task, split) for split in splits)


def read_file(path: str) -> Block:
    with open(path, encoding="utf-8") as file:
        return path, [file.read()]


def parse(task: Task, lines: Iterable[str]) -> Iterable[Any]:
    """The records in lines of text."""
    if task.workload.format == "jsonl":
        from msgspec.json import decode  # several times as fast as `json`, and what minimr uses

        return map(decode, lines)
    if task.workload.format == "csv":
        with open(task.input, encoding="utf-8") as file:
            header = next(csv.reader(file))
        wanted = [(name, header.index(name)) for name in task.workload.columns]
        return ({name: row[n] for name, n in wanted} for row in csv.reader(lines) if row != header)
    return lines


def inflated(task: Task, folder: str) -> Task:
    """The task on a plain copy of its input if that is gzip, which cannot be split."""
    if not task.input.endswith(".gz"):
        return task
    with gzip.open(task.input) as packed, open(f"{folder}/input", "wb") as plain:
        plain.writelines(iter(lambda: packed.read(BLOCK), b""))
    return task._replace(input=plain.name)


def _blocks(path: str, split: range) -> Iterator[bytes]:
    """The lines that start within `split`, many at a time."""
    with open(path, "rb") as file:
        if split.start:
            file.seek(split.start - 1)
            file.readline()
        while file.tell() < split.stop:
            yield file.read(min(BLOCK, split.stop - file.tell()) - 1) + file.readline()


def _parquet(task: Task) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(task.input)
