"""Time minimr and its peers on the same jobs, as whole processes with two workers, and check that they agree."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import inputs
from benchmarks.contestants import CONTESTANTS, LOCAL, WORKERS, Contestant
from benchmarks.digest import digest
from benchmarks.inputs import MB, Inputs
from benchmarks.measure import measure, table
from benchmarks.runners import Task
from benchmarks.workloads import WORKLOADS

HEADLINE = ["wordcount", "inverted-index", "bigrams", "sort", "grep"]


@dataclass
class Entry:
    """One contestant on one workload, and its results so far."""

    label: str
    contestant: Contestant
    name: str
    input: Path
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    digests: set[tuple[int, int]] = field(default_factory=set)
    failure: str | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def run(self, timeout: float, scheduler: str) -> None:
        workload = WORKLOADS[self.name]
        with tempfile.TemporaryDirectory(prefix="minimr-speed-") as scratch:
            task = Task(self.name, str(self.input), f"{scratch}/output", self.contestant.workers)
            # With TMPDIR here, a contestant that is cut short leaves no spills behind.
            env = {"TMPDIR": scratch, "BENCHMARK_SCHEDULER": scheduler if self.contestant.on_cluster else ""}
            run = measure(self.contestant.command(task), timeout, env)
            self.failure = run.failure
            if run.failure:
                print(f"{self.label} on {self.name}: {run.failure}\n{run.stderr[-2000:]}", file=sys.stderr)
            elif self.contestant.times_itself:
                self.seconds.append(float(run.stdout))
            else:
                self.seconds.append(run.seconds)
                self.peak_bytes = 0 if self.contestant.on_cluster else max(self.peak_bytes, run.peak_bytes)
                output = task.minimr_output[0] if self.contestant.is_minimr else task.output
                quoted = self.contestant.is_minimr and workload.output != "txt"
                self.digests.add(digest(Path(output), workload.sort, quoted))


def enter(name: str, megabytes: int, peers: list[str], data: Inputs) -> list[Entry]:
    workload = WORKLOADS[name]
    source = data.get(workload.input, megabytes)
    entries = [Entry(c.label, c, name, source) for c in map(CONTESTANTS.__getitem__, peers) if c.enters(name)]
    if (other := workload.variant_of) and "minimr" in peers:
        source = data.get(WORKLOADS[other].input, megabytes)
        entries.append(Entry(f"minimr on {other}", CONTESTANTS["minimr"], other, source))
    return entries


def race(entries: list[Entry], rounds: int, timeout: float) -> None:
    """Contestants take turns, so that a busy spell on the machine does not fall on one alone."""
    with cluster_for(entries) as scheduler:
        for _ in range(rounds):
            for entry in entries:
                if not entry.failure:
                    entry.run(timeout, scheduler)


@contextmanager
def cluster_for(entries: list[Entry]) -> Iterator[str]:
    """The address of one cluster for all who need it."""
    if not any(entry.contestant.on_cluster for entry in entries):
        yield ""
        return
    from benchmarks.nodes import LocalNodes

    with tempfile.TemporaryDirectory(prefix="minimr-nodes-") as folder, LocalNodes(Path(folder), WORKERS) as nodes:
        yield nodes.address


def agree(entries: list[Entry]) -> bool:
    return len({found for entry in entries for found in entry.digests}) <= 1


def describe(entries: list[Entry]) -> str:
    finished = [entry for entry in entries if not entry.failure]
    if not finished:
        return "No contestant finished."
    first = finished[0]

    def cells(entry: Entry) -> list[str]:
        if entry.failure:
            return [entry.failure, "", "", ""]
        spread = f"{min(entry.seconds):.2f} to {max(entry.seconds):.2f}"
        peak = f"{entry.peak_bytes / MB:.0f}" if entry.peak_bytes else ""
        return [f"{entry.median:.2f}", spread, peak, f"{entry.median / first.median:.2f}x"]

    header = ["Contestant", "Median seconds", "Range", "Peak MB", f"Time against {first.label}"]
    text = table(header, [[entry.label, *cells(entry)] for entry in entries]) + "\n\n"
    if frameworks := [entry for entry in finished if entry.contestant.is_framework]:
        text += f"The fastest framework is {min(frameworks, key=lambda entry: entry.median).label}. "
    written = [entry for entry in entries if entry.digests]
    if not agree(written):
        found = "".join(f"\n- {entry.label}: {sorted(entry.digests)}" for entry in written)
        return f"{text}THE OUTPUTS DIFFER. Their lines and checksums:\n{found}"
    if len(written) < 2:
        return text + "There are no two outputs to compare."
    return text + f"All {len(written)} outputs agree ({min(written[0].digests)[0]:,} lines)."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"jobs: {', '.join(WORKLOADS)}")
    parser.add_argument("jobs", nargs="*", metavar="JOB", default=HEADLINE, help="or `all`; default: %(default)s")
    parser.add_argument("--size", nargs="+", type=inputs.megabytes, help="such as 1MB 3GB; default: each job's own")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="+", choices=CONTESTANTS, default=LOCAL)
    parser.add_argument("--timeout", type=float, default=300, help="seconds; a contestant that takes longer is out")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every timing here")
    inputs.add_arguments(parser)
    args = parser.parse_args()
    if args.jobs == ["all"]:
        args.jobs = list(WORKLOADS)
    if unknown := [name for name in args.jobs if name not in WORKLOADS]:
        parser.error(f"no job is called {unknown[0]}; there are {', '.join(WORKLOADS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    data = Inputs(args.data, args.text)
    peers = [peer for peer in args.peers if CONTESTANTS[peer].installed]
    if missing := [peer for peer in args.peers if peer not in peers]:
        print(f"Not installed: {', '.join(missing)}. See the dependency group `peers`.", file=sys.stderr)
    results, sound = [], True
    for name in args.jobs:
        for megabytes in args.size or [WORKLOADS[name].megabytes]:
            entries = enter(name, megabytes, peers, data)
            race(entries, args.rounds, args.timeout)
            print(f"## {name}, {megabytes} MB\n\n{describe(entries)}\n", flush=True)
            sound &= agree(entries) and not any(entry.failure and entry.contestant.is_minimr for entry in entries)
            timings = {
                e.label: {"seconds": e.seconds, "peak_bytes": e.peak_bytes, "failure": e.failure} for e in entries
            }
            results.append({"job": name, "megabytes": megabytes, "agree": agree(entries), "contestants": timings})
            if args.json:
                args.json.write_text(json.dumps(results, indent=2) + "\n")
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
