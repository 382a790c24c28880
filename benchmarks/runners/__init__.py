"""One program per contestant: `python -m benchmarks.runners.with_pool WORKLOAD INPUT OUTPUT WORKERS`.

Its start-up is part of its time, so each imports only what it needs.
"""

import os
import sys
from typing import NamedTuple

from benchmarks.workloads import WORKLOADS, Workload

# What `str.split` splits at, apart from the space, for a character class of DuckDB or Polars.
OTHER_SPACES = r"\t-\r\x1c-\x1f\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"

SCHEDULER = os.environ.get("BENCHMARK_SCHEDULER")  # the address of a Dask cluster to run on


class Task(NamedTuple):
    name: str
    input: str
    output: str
    workers: int

    @classmethod
    def from_command_line(cls) -> "Task":
        name, input, output, workers = sys.argv[1:]
        return cls(name, input, output, int(workers))

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    @property
    def minimr_output(self) -> tuple[str, str | None]:
        """minimr's `output` and `output_format`: a folder of parts like the peers', but one file if compressed."""
        output = self.workload.output
        return (f"{self.output}.{output}", None) if "." in output else (self.output, output)


def query_for(name: str) -> str | None:
    """Which query answers a workload in DuckDB and Polars, which do not run the user's functions."""
    name = WORKLOADS[name].variant_of or name
    if name.startswith("count-"):
        return "count"
    return name if name in ("wordcount", "bigrams", "sort", "grep") else None
