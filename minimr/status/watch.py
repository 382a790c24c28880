"""Takes snapshots of a job. Masters have no locks, so this runs on the driver's thread."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from minimr.master import Master
from minimr.master.ledger import total_counters
from minimr.status.diagnosis import diagnose
from minimr.status.functions import name_of
from minimr.status.snapshot import Problem, Snapshot, State
from minimr.status.step import Outline, StepWatch
from minimr.status.totals import MOST_PROBLEMS, Totals, added_up, total_reads
from minimr.status.workers import Measure, Roster
from minimr.tasks.stage import Code

_MOST_COUNTERS = 1000
_MOST_FUNCTIONS = 50
_LONGEST_ERROR = 8000


class Watch:
    def __init__(
        self, code: Sequence[Code], began: float, *, measure: Measure | None = None, profile: bool = False
    ) -> None:
        """`began` is by the monotonic clock. `measure` reads a worker's CPU and memory."""
        self._outlines = [_outline(step) for step in code]
        self._began, self._began_at = began, time.time() - (time.monotonic() - began)
        self._measure, self._profile = measure, profile
        self._steps: list[StepWatch] = []
        self._roster = Roster()

    def snapshot(self, masters: Sequence[Master], state: State = "running", error: str | None = None) -> Snapshot:
        known = {step.master: step for step in self._steps}  # a step that is taken back gets a new master
        self._steps = [known.get(master) or StepWatch(master, self._outlines[n]) for n, master in enumerate(masters)]
        steps, ended = [step.status() for step in self._steps], state != "running"
        if self._measure and masters:
            self._roster.read_gauges(masters[-1].workers.values(), self._measure, force=ended)
        totals = [each for step in self._steps for each in (step.maps, step.outputs)]
        counters = _exact_counters(masters) if ended else _running_counters(totals)
        errors = (
            Problem(f"step {number}, {attempt.work.phase} on worker {attempt.worker}", _clipped(attempt.error))
            for number, step in enumerate(self._steps, 1)
            for attempt in step.timeline.failures
        )
        skipped = (Problem(bad.place, _clipped(bad.error)) for each in totals for bad in each.skipped)
        profile = added_up(entry for each in totals for entry in each.spent)[:_MOST_FUNCTIONS]
        reads = total_reads(each.reads for each in totals)

        def tally(name: str) -> int:
            return sum(master.tally[name] for master in masters)

        return Snapshot(
            name=", then ".join(outline.name for outline in self._outlines),
            state=state,
            error=error,
            started_at=self._began_at,
            seconds=time.monotonic() - self._began,
            records=steps[-1].output_records if len(steps) == len(self._outlines) else 0,
            worker_deaths=tally("worker_deaths"),
            retries=tally("retries"),
            backups=tally("backups"),
            cuts=tally("cuts"),
            reads=reads,
            local_reads=(reads.local_input + reads.local_spills) / (reads.input + reads.spills or 1) if reads else None,
            step_count=len(self._outlines),
            steps=steps,
            workers=self._roster.statuses(self._steps, ended),
            counters={name: _for_json(counters[name]) for name in sorted(counters)[:_MOST_COUNTERS]},
            counters_left_out=max(len(counters) - _MOST_COUNTERS, 0),
            errors=list(islice(errors, MOST_PROBLEMS)),
            error_count=sum(step.timeline.failure_count for step in self._steps),
            skipped=list(islice(skipped, MOST_PROBLEMS)),
            skipped_count=sum(master.ledger.skipped for master in masters),
            profile=profile if self._profile else None,
            diagnosis=diagnose(steps),
        )


def _outline(code: Code) -> Outline:
    names = dict.fromkeys(name_of(function) for function in code.maps if function)
    later = [name_of(function) for function in (code.reduce or code.combine,) if function]
    name = " → ".join(filter(None, [" + ".join(names), *later])) or "identity"
    return Outline(name, code.reduce is not None and code.combine is None and code.order_by is None)


def _exact_counters(masters: Sequence[Master]) -> dict[str, int | float]:
    """A sum of floats depends on their order, so the last one is taken as the result's is."""
    return total_counters(commit for master in masters for commit in master.ledger.commits())


def _running_counters(totals: Sequence[Totals]) -> dict[str, int | float]:
    counters: defaultdict[str, int | float] = defaultdict(int)
    for each in totals:
        for name, amount in each.counters.items():
            counters[name] += amount
    return counters


def _for_json(total: int | float) -> int | float | str:
    return str(total) if isinstance(total, float) and not math.isfinite(total) else total


def _clipped(error: str) -> str:
    """A traceback has its place at the start and its cause at the end."""
    half = _LONGEST_ERROR // 2
    return error if len(error) <= _LONGEST_ERROR else f"{error[:half]}\n...\n{error[-half:]}"
