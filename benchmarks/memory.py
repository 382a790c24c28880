"""Run jobs that are far larger than their memory budget, and show how closely minimr keeps to it."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.inputs import MB, Inputs
from benchmarks.measure import Run, measure, table
from benchmarks.workloads import RECORD_SIZE

JOBS = ["distinct-keys", "one-key", "skewed-join"]


def run(name: str, source: Path, budget: int, timeout: float) -> Run:
    with tempfile.TemporaryDirectory(prefix="minimr-memory-") as scratch:
        command = [sys.executable, "-m", "benchmarks.memory_jobs", name, source, f"{scratch}/output", budget * MB]
        done = measure(command, timeout, effort=0.1)  # here a missed peak matters more than a little time
    if done.failure:
        raise SystemExit(f"{name} on {source.name}: {done.failure}\n{done.stderr}")
    if int(done.stdout) != (records := source.stat().st_size // RECORD_SIZE):
        raise SystemExit(f"{name} on {source.name}: {int(done.stdout):,} of {records:,} records reached reduce")
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--size", type=inputs.megabytes, default="2GB")
    parser.add_argument("--memory", type=inputs.megabytes, default="400MB")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one run")
    inputs.add_arguments(parser)
    args = parser.parse_args()
    if args.size < 10:
        parser.error("--size must be at least 10MB, since a tenth of it is run too")
    data = Inputs(args.data, args.text)
    sources = [data.get("records.txt", megabytes) for megabytes in (args.size // 10, args.size)]
    rows = []
    for name in args.jobs:
        tenth, whole = (run(name, source, args.memory, args.timeout) for source in sources)
        peak = whole.peak_bytes / MB
        memory = [f"{peak:.0f}", f"{peak / args.memory:.2f}x"]
        times = [f"{whole.seconds:.1f}", f"{tenth.seconds:.1f}", f"{whole.seconds / tenth.seconds:.1f}x"]
        rows.append([name, *memory, *times])
    print(f"## {args.size} MB of records under a budget of {args.memory} MB\n")
    print(table(["Job", "Peak MB", "Peak over budget", "Seconds", "Seconds for a tenth", "Time over a tenth"], rows))


if __name__ == "__main__":
    main()
