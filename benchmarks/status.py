"""Time the same jobs with no view, and with bars on a terminal and a status page that is being followed."""

import argparse
import json
import math
import os
import pty
import re
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import inputs
from benchmarks.contestants import CONTESTANTS, WORKERS
from benchmarks.measure import ROOT, table
from benchmarks.runners import Task
from benchmarks.workloads import WORKLOADS

PLAIN, WATCHED = ["--no-progress"], ["--progress", "--ui"]


class Timing(NamedTuple):
    seconds: float
    master_cpu: float  # where the views run; it varies far less than the time does


def follow(port: int) -> None:
    """Ask for every snapshot, as an open page does."""
    seconds = 0.0
    with suppress(OSError, HTTPException):
        while True:
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("GET", f"/status.json?after={seconds}")
            status = json.load(connection.getresponse())
            if status["state"] != "running":
                return
            seconds = status["seconds"]


def timed(name: str, source: Path, flags: list[str]) -> Timing:
    """The whole process, with a terminal for its standard error."""
    ours, theirs = pty.openpty()
    with tempfile.TemporaryDirectory(prefix="minimr-status-") as scratch:
        command = CONTESTANTS["minimr-cli"].command(Task(name, str(source), f"{scratch}/output", WORKERS))
        env = {**os.environ, "PYTHONPATH": str(ROOT), "TERM": "xterm-256color"}
        began = time.perf_counter()
        process = subprocess.Popen([*map(str, command), *flags], cwd=ROOT, env=env, stderr=theirs)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with an error
            while chunk := terminal.read(1 << 16):
                if address := re.search(rb"http://127.0.0.1:(\d+)/", chunk):
                    threading.Thread(target=follow, args=[int(address[1])], daemon=True).start()
                shown += chunk
        cpu = math.nan
        with suppress(psutil.Error):  # only Linux answers for a process that has ended
            cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
        if process.wait():
            raise SystemExit(shown.decode(errors="replace"))
        return Timing(time.perf_counter() - began, cpu)


def compare(name: str, source: Path, rounds: int) -> list[str]:
    """The two take turns to go first. The slow-down is the median of each round's ratio."""
    plain: list[Timing] = []
    watched: list[Timing] = []
    for number in range(rounds):
        for timings, flags in [(plain, PLAIN), (watched, WATCHED)][:: -1 if number % 2 else 1]:
            timings.append(timed(name, source, flags))
    pairs = list(zip(plain, watched, strict=True))
    slowdowns = [after.seconds / before.seconds - 1 for before, after in pairs]
    return [
        *(f"{statistics.median(each.seconds for each in timings):.2f}" for timings in (plain, watched)),
        f"{statistics.median(slowdowns):+.1%}",
        f"{min(slowdowns):+.1%} to {max(slowdowns):+.1%}",
        f"{statistics.median(after.master_cpu - before.master_cpu for before, after in pairs):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", default=["wordcount", "inverted-index", "sort"])
    parser.add_argument("--size", type=inputs.megabytes, help="such as 30MB; default: each job's own")
    parser.add_argument("--rounds", type=int, default=6)
    inputs.add_arguments(parser)
    args = parser.parse_args()
    data, rows = inputs.Inputs(args.data, args.text), []
    for name in args.jobs:
        megabytes = args.size or WORKLOADS[name].megabytes
        rows.append(
            [f"{name}, {megabytes} MB", *compare(name, data.get(WORKLOADS[name].input, megabytes), args.rounds)]
        )
    print(table(["Job", "No view, s", "Bars and page, s", "Slow-down", "Range over rounds", "Added CPU, s"], rows))


if __name__ == "__main__":
    main()
