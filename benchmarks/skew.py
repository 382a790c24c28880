"""Compare the skew strategies on made-up skew and on real text, and the simulation with the real runs."""

import argparse
import json
import os
import runpy
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import minimr
from benchmarks import inputs, skewed
from benchmarks.measure import ROOT, table
from minimr.master import STRATEGIES
from minimr.study.comparison import Subject, compare, simulate
from minimr.study.findings import Comparison, Point

WORKLOADS = [*skewed.SHAPES, "index", "slow-head"]


def subject_of(name: str, options: argparse.Namespace, pool: minimr.Workers) -> Subject:
    if name == "index":
        job = runpy.run_path(str(ROOT / "examples" / "inverted_index.py"))["job"]
        source = inputs.Inputs(options.data, options.text).get("docs", 130)
    else:
        job = skewed.job(options.sleep, name in skewed.RANKED)
        source = skewed.write_input(name, options.seconds * options.workers, options.data)
    return Subject(job, source, {"workers": pool})


def row(name: str, comparison: Comparison) -> list[str]:
    times = {strategy: comparison.typical(strategy).reduce_seconds for strategy in STRATEGIES}
    others = min(seconds for strategy, seconds in times.items() if strategy != "adaptive")
    ratios = (f"{times['adaptive'] / seconds:.2f}" for seconds in (comparison.lower_bound, others))
    return [name, *(f"{seconds:.3f}" for seconds in (*times.values(), comparison.lower_bound)), *ratios]


def errors(real: Comparison, simulated: Comparison) -> list[str]:
    ratios = (simulated.typical(name).reduce_seconds / real.typical(name).reduce_seconds for name in STRATEGIES)
    return ["  simulated", *(f"{ratio - 1:+.0%}" for ratio in ratios), "", "", ""]


def slow_head(pool: minimr.Workers, seconds: float) -> str:
    """64 slow records at the head of one small file."""

    def visit(path: str, line: str) -> Iterator[tuple[int, int]]:
        if line == "slow":
            time.sleep(seconds)
            yield os.getpid(), 1

    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "small.txt")
        path.write_text("slow\n" * 64 + "fast\n" * 10_000)
        for skew in ("adaptive", "hash", "adaptive"):  # the first warms the workers up
            result = minimr.Job(visit, combine=sum).run(path, workers=pool, skew=skew, backups=False, progress=False)
            shares = sorted(dict(result).values(), reverse=True)
            lines.append(f"{skew}: {result.report['steps'][0]['map_seconds']:.2f} s; by worker {shares}")
    return "\n".join([f"64 records of {seconds:g} s", *lines[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--sleep", action="store_true", help="reducers sleep, so workers may outnumber cores")
    parser.add_argument("--seconds", type=float, default=1.0, help="of made-up work for each worker")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--simulate", action="store_true", help="also show how far the simulation is off")
    parser.add_argument("--json", type=Path, help="write every study here")
    inputs.add_arguments(parser)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)!r}")
    names = options.workloads or [*skewed.SHAPES, "slow-head" if options.sleep else "index"]

    rows, studies, point = [], {}, Point(options.workers, options.workers, 10)
    print(f"{options.workers} workers, {'sleeping' if options.sleep else 'computing'}; reduce seconds")
    with minimr.Workers(options.workers) as pool:
        for name in names:
            if name == "slow-head":
                print(slow_head(pool, options.seconds * options.workers / 64))
                continue
            subject = subject_of(name, options, pool)
            study = compare(subject, [point], options.repeat)
            if study.disagreements:
                raise SystemExit(f"{name}: {study.disagreements[0]}")
            studies[name] = study.as_json()
            rows.append(row(name, study.comparisons[0]))
            if options.simulate:
                rows.append(errors(study.comparisons[0], simulate(subject, [point], options.repeat).comparisons[0]))
    print(table(["workload", *STRATEGIES, "lower bound", "adaptive / bound", "adaptive / best other"], rows))
    if options.json:
        options.json.write_text(json.dumps(studies, indent=2))


if __name__ == "__main__":
    main()
