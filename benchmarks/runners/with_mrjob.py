"""mrjob's local runner, with combining inside the mapper. The runner starts this file again for each of its tasks."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, groupby
from operator import iadd
from typing import Any

from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, BytesValueProtocol, JSONProtocol, PickleProtocol
from mrjob.step import MRStep

from benchmarks.functions import Pair
from benchmarks.runners import Task, reading, steps


class Job(MRJob):
    """Overrides the `*_pairs` methods, which see a task's whole stream and so save a call for every record."""

    INPUT_PROTOCOL = OUTPUT_PROTOCOL = BytesValueProtocol

    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg("--task", type=str)

    @property
    def task(self) -> Task:
        return Task(*json.loads(self.options.task))

    def steps(self) -> list[Any]:
        return [MRStep(mapper=self.mapper, reducer=self.reducer if self.task.workload.shuffles else None)]

    def internal_protocol(self) -> Any:
        if self.task.workload.sort:
            return BytesProtocol()
        return JSONProtocol() if self.task.workload.fits_json else PickleProtocol()

    def map_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterable[Pair]:
        task, workload = self.task, self.task.workload
        lines = (line for _, line in pairs)
        if workload.format == "files":
            blocks: Iterable[reading.Block] = map(reading.read_file, map(os.fsdecode, lines))
        elif workload.format == "fixed":
            blocks = [(task.input, lines)]
        else:
            blocks = [(task.input, reading.parse(task, map(bytes.decode, lines)))]
        mapped = steps.mapped(workload, blocks)
        if workload.sort:
            return mapped
        return steps.grouped(workload, mapped).items() if workload.shuffles else self._output(mapped)

    def reduce_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterable[Pair]:
        if self.task.workload.sort:  # the runner has sorted the lines
            return pairs
        groups = ((key, reduce(iadd, (value for _, value in run))) for key, run in groupby(pairs, steps.KEY))
        return self._output(steps.reduced(self.task.workload, groups))

    def _output(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Many lines as one value, to which the protocol adds the last line feed."""
        return ((None, chunk[:-1]) for chunk in steps.encoded(self.task.workload, pairs))


def main(task: Task) -> None:
    with tempfile.NamedTemporaryFile("w") as listing:
        source = task.input
        if task.workload.format == "files":  # given the files themselves, mrjob starts a process for each
            listing.writelines(f"{path}\n" for path in chain.from_iterable(reading.cut(task, 16)))
            listing.flush()
            source = listing.name
        options = ["--runner=local", "--no-conf", "--no-bootstrap-mrjob", f"--python-bin={sys.executable}"]
        options += [f"--num-cores={task.workers}", f"--output-dir={task.output}", f"--task={json.dumps(task)}"]
        options += [f"--jobconf=mapreduce.job.{kind}={task.workers}" for kind in ("maps", "reduces")]
        with Job([*options, source]).make_runner() as runner:
            runner.run()


if __name__ == "__main__":
    if any(argument.startswith("--step-num") for argument in sys.argv):
        Job.run()
    else:
        main(Task.from_command_line())
