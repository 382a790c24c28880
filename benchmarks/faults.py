"""What faults cost, and what being ready for them costs."""

import argparse
import os
import random
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
import xxhash
from msgspec.structs import replace

import minimr
from benchmarks import inputs
from benchmarks.inputs import MB, Inputs
from benchmarks.measure import table
from benchmarks.workloads import RECORD_SIZE
from minimr.master import Plan
from minimr.master.virtual import Cluster, Costs, Effort, Item
from minimr.messages import Mark, Outcome

TALLIES = ["worker_deaths", "retries", "backups"]


class Timing(NamedTuple):
    seconds: float
    report: dict[str, Any]
    digest: int  # of the output


def timed(job: minimr.Job, source: Any, kill: int = 0, after: float = 0, **settings: Any) -> Timing:
    """One run with workers of its own, of which `kill` are killed `after` so many seconds."""

    def strike() -> None:
        for worker in psutil.Process().children()[:kill]:
            worker.kill()

    with tempfile.TemporaryDirectory(prefix="minimr-faults-") as folder:
        output, killer = Path(folder, "output.txt"), threading.Timer(after, strike)
        began = time.perf_counter()
        if kill:
            killer.start()
        report = job.run(source, output, progress=False, **settings).report
        seconds = time.perf_counter() - began
        killer.cancel()
        return Timing(seconds, report, xxhash.xxh3_64_intdigest(output.read_bytes()))


def compare(rounds: int, ways: dict[str, Callable[[float], Timing]]) -> str:
    """The ways take turns. Each is told the best time of the first one, and all must write the same."""
    timings: dict[str, list[Timing]] = {name: [] for name in ways}
    normal = next(iter(timings.values()))
    for _ in range(rounds):
        for name, way in ways.items():
            timings[name].append(way(min((run.seconds for run in normal), default=0)))
    if len({timing.digest for runs in timings.values() for timing in runs}) > 1:
        raise SystemExit("the outputs differ")
    rows = []
    for name, runs in timings.items():
        seconds = [run.seconds for run in runs]
        spread = f"{median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"
        ratio = median(seconds) / median(run.seconds for run in normal)
        rows.append([name, spread, f"{ratio:.3f}x", *(sum(run.report[tally] for run in runs) for tally in TALLIES)])
    return table(["Run", "Seconds", "Over the first", *(f"All {tally}".replace("_", " ") for tally in TALLIES)], rows)


@minimr.batched
def by_key(path: str, records: Any) -> Iterator[tuple[Any, Any]]:
    import pyarrow.compute as pc

    yield pc.binary_slice(records, 0, 10), records


SORT = minimr.Job(by_key, minimr.identity, format=minimr.Fixed(RECORD_SIZE))
WORDS = minimr.Job(lambda path, line: [(word, 1) for word in line.split()], combine=sum)


def nap(number: int, seconds: float) -> list[tuple[int, int]]:
    time.sleep(seconds)
    return [(number, number)]


def sort(data: Inputs, args: argparse.Namespace) -> str:
    """The talk's comparison: a sort by nine workers, as it is, without backups, and with one killed midway."""
    run = partial(timed, SORT, data.get("records.txt", args.size), workers=9)
    ways = {
        "normal": lambda _: run(),
        "no backups": lambda _: run(backups=False),
        "1 of 9 killed": lambda normal: run(kill=1, after=normal / 2),
    }
    return compare(args.rounds, ways)


def killed(data: Inputs, args: argparse.Namespace) -> str:
    """Nine workers that sleep for 10 s each, so that each acts as if it had a core. One is killed midway."""
    run = partial(timed, minimr.Job(nap), minimr.Pairs(dict.fromkeys(range(9000), 0.01)), workers=9)
    return compare(args.rounds, {"normal": lambda _: run(), "1 of 9 killed": lambda normal: run(1, normal / 2)})


def massacre(data: Inputs, args: argparse.Namespace) -> str:
    """A sort by 18 workers, of which 16 are killed at once."""
    run = partial(timed, SORT, data.get("records.txt", args.size), workers=18)
    return compare(args.rounds, {"normal": lambda _: run(), "16 of 18 killed": lambda normal: run(16, normal / 2)})


def straggler(data: Inputs, args: argparse.Namespace) -> str:
    """Sixteen tasks that sleep for 1 s and are never cut, on eight workers of which one is ten times slower."""

    def run(backups: bool) -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            slow, source = Path(folder, "slow"), Path(folder, "input")
            source.write_text("".join(f"{number:03}\n" for number in range(160)))

            def sleep(path: str, line: str) -> list[tuple[int, int]]:
                if line == "000" and not slow.exists():
                    slow.write_text(str(os.getpid()))
                return nap(int(line), 1 if slow.exists() and slow.read_text() == str(os.getpid()) else 0.1)

            return timed(minimr.Job(sleep), source, workers=8, split_size=40, skew="hash", backups=backups)

    return compare(args.rounds, {"backups": lambda _: run(True), "no backups": lambda _: run(False)})


def healthy(data: Inputs, args: argparse.Namespace) -> str:
    """Jobs in which nothing goes wrong, on two workers."""
    jobs = {
        "word count": partial(timed, WORDS, data.get("text.txt", 30), workers=2),
        "sort": partial(timed, SORT, data.get("records.txt", args.size), workers=2),
    }
    tables = (
        compare(
            args.rounds, {f"{name}, no backups": lambda _, run=run: run(backups=False), name: lambda _, run=run: run()}
        )
        for name, run in jobs.items()
    )
    return "\n\n".join(tables)


def scale(data: Inputs, args: argparse.Namespace) -> str:
    """200,000 maps of about 2 s, 4,000 reducers and 2,000 workers, on the virtual clock."""
    maps, size, rng = 200_000, 64 * MB, random.Random(0)

    class Sampling(Cluster):
        def outcome(self, effort: Effort) -> Outcome:
            """Each map reports 16 keys that no other does, as real ones would."""
            outcome = super().outcome(effort)
            samples = [Mark(b"k" + rng.randbytes(10), size // 16) for _ in range(16 * (effort.task.phase == "map"))]
            return replace(outcome, samples=tuple(samples))

    records = [Item(number.to_bytes(4), size, rng.uniform(1.5, 2.5)) for number in range(maps)]
    keys = [Item(b"k" + rng.randbytes(10), size, rng.uniform(0.2, 0.6)) for _ in range(maps)]
    plan = Plan([(number.to_bytes(4), (number + 1).to_bytes(4), size) for number in range(maps)], reducers=4000)
    began = time.perf_counter()
    master = Sampling(plan, Costs(records, keys, sort_pace=1e-10, tick=0.25), 2000).run()
    seconds = time.perf_counter() - began
    if master.error or sum(commit.outcome.records for commit in master.ledger.pieces()) != len(keys):
        raise SystemExit(f"the job went wrong: {master.error}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    row = [f"{seconds:.1f}", f"{peak / MB:.0f}", f"{master.ended:.0f}", len(master.history), master.tally["backups"]]
    return table(["Seconds", "Peak MB", "Virtual seconds", "Attempts", "Backups"], [row])


# `scale` comes first, since its peak memory is that of this process.
TRIALS = {trial.__name__: trial for trial in (scale, sort, killed, massacre, straggler, healthy)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=TRIALS)
    parser.add_argument("--size", type=inputs.megabytes, default="500MB", help="of what is sorted")
    parser.add_argument("--rounds", type=int, default=5)
    inputs.add_arguments(parser)
    args = parser.parse_args()
    for name, trial in TRIALS.items():
        if name in args.trials:
            print(f"## {trial.__doc__}\n\n{trial(Inputs(args.data, args.text), args)}\n", flush=True)


if __name__ == "__main__":
    main()
