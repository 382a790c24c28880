"""A job on the command line, to be interrupted."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from faults.trouble import notes, wait_for

JOB = """
import os, time, minimr
from faults.trouble import note, sleep_in_c

def job(factor: int = 1):
    def mapper(path, line):
        note("log", line)
        if line == "45" and os.path.exists("hold in C"):
            sleep_in_c(600)
        while line == "45" and os.path.exists("hold"):
            time.sleep(0.02)
        minimr.count("lines")
        yield int(line) % 7, factor * int(line)

    return minimr.Job(mapper, combine=sum)
"""


class Runs:
    """Runs of the job above, each in a process group of its own, that are held up at the number 45."""

    def __init__(self, folder, workers="1"):
        self.folder, self.output, self.started = folder, folder / "out.tsv", []
        self.workers = workers
        (folder / "job.py").write_text(JOB)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.communicate()

    def start(self, *flags):
        command = [sys.executable, "-m", "minimr", "run", "job.py", "numbers.txt", "-o", "out.tsv"]
        command += ["--workers", self.workers, "--split-size", "30", *flags]
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, env=env, stderr=subprocess.PIPE, text=True, process_group=0)
        )
        return self.started[-1]

    def held(self, how, *flags):
        (self.folder / how).touch()
        process = self.start(*flags)
        wait_for(lambda: "45" in notes(self.folder / "log"))
        return process

    def finish(self, *flags):
        process = self.start(*flags)
        said = process.communicate()[1]
        return process.returncode, said

    def scratch(self):
        return list(self.folder.glob(".minimr*"))
