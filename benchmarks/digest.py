"""Boil an output down to two numbers, so that contestants' answers can be compared."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

BLOCK = 1 << 22


def digest(output: Path, ordered: bool, quoted: bool) -> tuple[int, int]:
    """The number of lines in a file or a folder of parts, and a checksum that holds within this process.

    Every format is read as plain TSV. The order of the lines counts only if `ordered`.
    """
    csv.field_size_limit(2**31 - 1)
    count = checksum = 0
    for part in sorted(output.glob("[!._]*")) if output.is_dir() else [output]:
        for lines in _plain_lines(part, quoted):
            checksum += sum(map(hash, enumerate(lines, count) if ordered else lines))
            count += len(lines)
    return count, checksum


def _plain_lines(part: Path, quoted: bool) -> Iterator[list[bytes]]:
    if part.suffix == ".parquet":
        for batch in pq.ParquetFile(part).iter_batches():
            yield [_join(pair.values()) for pair in batch.to_pylist()]
        return
    with io.BufferedReader(pa.input_stream(part)) as file:  # Arrow inflates by the suffix
        while lines := file.readlines(BLOCK):
            if part.suffix == ".jsonl":
                yield [_join(json.loads(line).values()) for line in lines]
            elif part.suffix == ".csv":
                yield list(map(_join, csv.reader(map(bytes.decode, lines))))
            elif quoted:
                yield [_unquote(line) if b'"' in line else line for line in lines]
            else:
                yield lines


def _unquote(line: bytes) -> bytes:
    """No workload puts a line break in a field, so a line is a whole row."""
    return _join(next(csv.reader([line.decode()], "excel-tab")))


def _join(fields: Iterable[object]) -> bytes:
    return ("\t".join(map(str, fields)) + "\n").encode()
