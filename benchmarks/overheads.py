"""What the engine itself costs: a step on a warm pool, the master's own work, and compressing the spills."""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from statistics import median

import minimr
from benchmarks import inputs
from benchmarks.contestants import WORKERS
from benchmarks.inputs import Inputs
from benchmarks.measure import measure, table
from benchmarks.runners import Task
from benchmarks.runners.with_minimr import job
from benchmarks.workloads import WORKLOADS

TINY = "minimr.Job(combine=sum).run(minimr.Pairs([('a', 1), ('b', 2), ('a', 3)]), workers={})"


def run(name: str, data: Inputs, megabytes: int, **settings: object) -> dict:
    """The report of one job, with the CPU seconds of this process."""
    source = data.get(WORKLOADS[name].input, megabytes)
    with tempfile.TemporaryDirectory(prefix="minimr-overheads-") as folder:
        output, format = Task(name, str(source), f"{folder}/output", WORKERS).minimr_output
        before = time.process_time()
        result = job(name).run(source, output, output_format=format, workers=WORKERS, progress=False, **settings)
        return result.report | {"cpu": time.process_time() - before}


def warm(data: Inputs, rounds: int) -> str:
    """A tiny job as a whole process, and as one more run on a warm pool"""
    cold, again = [], []
    with minimr.Workers(WORKERS) as pool:
        for _ in range(5 * rounds):
            cold.append(measure([sys.executable, "-c", f"import minimr; list({TINY.format(WORKERS)})"], 60).seconds)
            began = time.perf_counter()
            list(
                minimr.Job(combine=sum).run(minimr.Pairs([("a", 1), ("b", 2), ("a", 3)]), workers=pool, progress=False)
            )
            again.append(time.perf_counter() - began)
    row = f"{1000 * median(cold):.0f}", f"{1000 * median(again):.1f}", f"{median(again) / median(cold):.1%}"
    return table(["Cold ms", "Warm ms", "Share"], [row])


def serial(data: Inputs, rounds: int) -> str:
    """The master's own work in one run of each job, at ten times its usual size"""
    rows = []
    for name in ("wordcount", "inverted-index", "sort"):
        megabytes = 10 * WORKLOADS[name].megabytes
        report = run(name, data, megabytes)
        (step,) = report["steps"]
        alone = report["seconds"] - step["map_seconds"] - step["reduce_seconds"]
        shares = (f"{seconds:.2f} ({seconds / step['task_seconds']:.1%})" for seconds in (report["cpu"], alone))
        rows.append([f"{name}, {megabytes} MB", f"{step['task_seconds']:.1f}", *shares])
    return table(["Job", "Seconds in tasks", "Master's CPU seconds", "Seconds before and after the tasks"], rows)


def compression(data: Inputs, rounds: int) -> str:
    """Seconds, and megabytes spilled, for each setting of `compression`"""
    names, codecs, reports = ("wordcount", "inverted-index", "sort"), (None, "lz4", "zstd"), defaultdict(list)
    for name in names:
        for codec in codecs * rounds:
            reports[name, codec].append(run(name, data, WORKLOADS[name].megabytes, compression=codec))

    def cell(runs: list[dict]) -> str:
        return f"{median(each['seconds'] for each in runs):.2f} ({runs[0]['steps'][0]['spill_bytes'] / 1e6:.0f} MB)"

    return table(["Job", *map(str, codecs)], [[name, *(cell(reports[name, c]) for c in codecs)] for name in names])


def main() -> None:
    trials = {trial.__name__: trial for trial in (warm, serial, compression)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=trials, default=list(trials))
    parser.add_argument("--rounds", type=int, default=3)
    inputs.add_arguments(parser)
    args = parser.parse_args()
    for trial in map(trials.__getitem__, args.only):
        print(f"## {trial.__doc__}\n\n{trial(Inputs(args.data, args.text), args.rounds)}\n", flush=True)


if __name__ == "__main__":
    main()
