"""Count words while workers are killed and stopped, files are damaged, and the master is killed and resumed."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import inputs
from benchmarks.inputs import Inputs
from benchmarks.measure import table

STRATEGIES = ["adaptive", "hash", "fine", "dynamic"]
PATIENCE = 120  # seconds, after which a run has hung
JOB = """
import sys, minimr

def words(path, line):
    minimr.count("lines")
    for word in line.split():
        yield word, 1

def total(word, counts):
    minimr.count("words", sum(counts))
    yield word, sum(counts)

text, output, skew, split_size = sys.argv[1:]
settings = dict(workers=2, reducers=4, heartbeat_timeout=1, resume=True, overwrite=True)
print(minimr.Job(words, total, combine=sum).run(text, output, skew=skew, split_size=split_size, **settings).counters)
"""


class Trial:
    """One job, through as many masters as it takes. Each fault says whether it found something to hit."""

    def __init__(self, text: Path, folder: Path, skew: str, seed: int) -> None:
        self.folder, self.output, self.rng = folder, folder / "counts.tsv", random.Random(seed)
        self.command = [sys.executable, "-c", JOB, text, self.output, skew, str(text.stat().st_size // 12)]
        self.landed: Counter[str] = Counter()
        self.groups: list[int] = []
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.master = subprocess.Popen(self.command, stdout=pipe, stderr=pipe, text=True, process_group=0)
        self.groups.append(self.master.pid)

    def torment(self, seconds: float) -> None:
        """`seconds` is about what a clean run takes. No task is hit often enough to use up its attempts."""
        faults = [self.kill_worker, self.stop_worker, self.damage_file, self.damage_file, self.kill_master]
        chosen = self.rng.sample(faults, self.rng.randint(2, len(faults)))
        for fault in chosen:
            time.sleep(self.rng.uniform(0, 1.5 * seconds / len(chosen)))
            deadline = time.monotonic() + PATIENCE
            while self.master.poll() is None:
                if time.monotonic() > deadline:
                    raise RuntimeError("the job hangs")
                with suppress(FileNotFoundError, psutil.NoSuchProcess):
                    if name := fault():
                        self.landed[name] += 1
                        break
                time.sleep(0.02)

    def kill_worker(self) -> str | None:
        return "workers killed" if self.signal_worker(signal.SIGKILL) else None

    def stop_worker(self) -> str | None:
        return "workers stopped" if self.signal_worker(signal.SIGSTOP) else None

    def signal_worker(self, number: int) -> bool:
        if workers := psutil.Process(self.master.pid).children():
            self.rng.choice(workers).send_signal(number)
        return bool(workers)

    def damage_file(self) -> str | None:
        """A spill or a piece. To damage the finished output on its way into place would prove nothing."""
        files = sorted(path for path in self.folder.glob(".minimr*/step-*/*") if path.stat().st_size)
        if not files:
            return None
        path, how = self.rng.choice(files), self.rng.choice(["deleted", "cut", "flipped"])
        with path.open("r+b") as file:
            at = file.seek(self.rng.randrange(path.stat().st_size))
            if how == "deleted":
                path.unlink()
            elif how == "cut":
                file.truncate()
            else:
                os.pwrite(file.fileno(), bytes([file.read(1)[0] ^ 1]), at)
        return f"files {how}"

    def kill_master(self) -> str:
        self.master.send_signal(self.rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        self.master.communicate(timeout=PATIENCE)  # which waits for its workers too, since they share its pipes
        self.start()
        return "masters killed"

    def result(self) -> tuple[str, bytes]:
        """The counters and the output."""
        counters, said = self.master.communicate(timeout=PATIENCE)
        if self.master.returncode:
            raise RuntimeError(f"the job failed: {said}")
        if orphans := self.processes():
            raise RuntimeError(f"orphans: {orphans}")
        if leftovers := set(self.folder.iterdir()) - {self.output}:
            raise RuntimeError(f"leftovers: {leftovers}")
        return counters, self.output.read_bytes()

    def processes(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(ProcessLookupError, psutil.Error):
                if os.getpgid(process.pid) in self.groups and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found


def run(text: Path, skew: str, seed: int, seconds: float | None) -> tuple[tuple[str, bytes], Counter[str]]:
    """A clean run if `seconds` is None."""
    with tempfile.TemporaryDirectory(prefix="minimr-chaos-") as folder:
        trial = Trial(text, Path(folder), skew, seed)
        try:
            if seconds:
                trial.torment(seconds)
            return trial.result(), trial.landed
        finally:
            for process in trial.processes():
                process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--size", type=inputs.megabytes, default="2MB")
    inputs.add_arguments(parser)
    args = parser.parse_args()
    text = Inputs(args.data, args.text).get("text.txt", args.size)
    clean: dict[str, tuple[tuple[str, bytes], float]] = {}
    totals: Counter[str] = Counter()
    for seed in range(args.seed, args.seed + args.runs):
        skew = STRATEGIES[seed // 10 % len(STRATEGIES)]
        if skew not in clean:
            began = time.monotonic()
            clean[skew] = run(text, skew, seed, None)[0], time.monotonic() - began
        expected, seconds = clean[skew]
        try:
            result, landed = run(text, skew, seed, seconds)
            problem = None if result == expected else "the output or the counters differ"
            totals += landed
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            problem = str(error)
        if problem:
            print(f"seed {seed}, {skew}: {problem}", file=sys.stderr)
        totals["runs wrong" if problem else "runs exact"] += 1
    print(table(["What", "Count"], sorted(totals.items())))
    sys.exit(1 if totals["runs wrong"] else 0)


if __name__ == "__main__":
    main()
