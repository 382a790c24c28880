"""Time the same jobs with no view, and with bars on a terminal and a status page that is being followed."""

import argparse
import json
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

from benchmarks import inputs
from benchmarks.contestants import CONTESTANTS, WORKERS
from benchmarks.measure import ROOT, table
from benchmarks.runners import Task
from benchmarks.workloads import WORKLOADS

PLAIN, WATCHED = ["--no-progress"], ["--progress", "--ui"]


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


def timed(name: str, source: Path, flags: list[str]) -> float:
    """The seconds of the whole process, with a terminal for its standard error."""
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
        if process.wait():
            raise SystemExit(shown.decode(errors="replace"))
        return time.perf_counter() - began


def compare(name: str, source: Path, rounds: int) -> list[str]:
    """The two take turns to go first. The slow-down is the median of each round's ratio."""
    plain: list[float] = []
    watched: list[float] = []
    for number in range(rounds):
        for seconds, flags in [(plain, PLAIN), (watched, WATCHED)][:: -1 if number % 2 else 1]:
            seconds.append(timed(name, source, flags))
    slowdowns = [after / before - 1 for before, after in zip(plain, watched, strict=True)]
    medians = (f"{statistics.median(seconds):.2f}" for seconds in (plain, watched))
    return [*medians, f"{statistics.median(slowdowns):+.1%}", f"{min(slowdowns):+.1%} to {max(slowdowns):+.1%}"]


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
    print(table(["Job", "No view, s", "Bars and page, s", "Slow-down", "Range over rounds"], rows))


if __name__ == "__main__":
    main()
