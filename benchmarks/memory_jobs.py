"""Jobs far larger than their memory budget: `python -m benchmarks.memory_jobs JOB INPUT OUTPUT BUDGET_BYTES`.

Each reads 100-byte records, and prints how many of them reached its reduce.
"""

import sys
from collections.abc import Sequence
from typing import Any

import minimr
from benchmarks.functions import Pairs, by_key
from benchmarks.workloads import RECORD_SIZE

CUSTOMERS = 10_000
RECORDS = minimr.Fixed(RECORD_SIZE)


def one_key(path: str, record: bytes) -> Pairs:
    yield "all", record


def largest(key: Any, records: Sequence[bytes]) -> Pairs:
    minimr.count("records", len(records))
    yield key, max(records)


def order(path: str, record: bytes) -> Pairs:
    """Two orders in five are those of customer 0."""
    draw = hash(int.from_bytes(record[:10]))  # the hash of an int is the same in every process
    yield (0 if draw % 5 < 2 else draw // 5 % CUSTOMERS), record


def customer(number: int, name: bytes) -> Pairs:
    yield number, name


def join(number: int, rows: Sequence[bytes]) -> Pairs:
    remaining = iter(rows)
    name, joined = next(remaining), 0
    for record in remaining:
        joined += 1
        yield number, name + record
    minimr.count("records", joined)


def main(name: str, source: str, output: str, memory: str) -> None:
    customers = minimr.Pairs({n: b"customer %d " % n for n in range(CUSTOMERS)})
    job, inputs = {
        "distinct-keys": (minimr.Job(by_key, largest, format=RECORDS), source),
        "one-key": (minimr.Job(one_key, largest, format=RECORDS), source),
        "skewed-join": (
            minimr.Job(reduce=join),
            [minimr.Input(customers, map=customer), minimr.Input(source, RECORDS, order)],
        ),
    }[name]
    print(job.run(inputs, output, output_format="txt", workers=2, memory=int(memory)).counters["records"])


if __name__ == "__main__":
    main(*sys.argv[1:])
