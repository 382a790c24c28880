"""From one master to its step's status."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from minimr.master import Master
from minimr.master.work import Work
from minimr.messages import Phase
from minimr.status.snapshot import Flow, Key, Load, StepStatus
from minimr.status.timeline import Timeline
from minimr.status.totals import Totals, seconds_by_role

_MOST_SHARDS = 200
_MOST_HISTORY = 240
_RECENT = 5.0  # the seconds over which a rate is taken


class Outline(NamedTuple):
    """What is known of a step from its code."""

    name: str
    combinable: bool


class StepWatch:
    def __init__(self, master: Master, outline: Outline) -> None:
        self.master, self._outline = master, outline
        self.timeline = Timeline(master)
        self.maps, self.outputs = Totals(), Totals()
        self._input_bytes = sum(size for _, _, size in master.plan.splits)
        self._history: list[list[float]] = []
        self._history_step = 0.2  # the least seconds between its rows
        self._final: StepStatus | None = None

    def status(self) -> StepStatus:
        if self._final:
            return self._final
        status = self._status()
        self._final = None if self.master.ended is None else status
        return status

    def _status(self) -> StepStatus:
        master, ledger, plan = self.master, self.master.ledger, self.master.plan
        self.timeline.update()
        self.maps = self.maps.following(ledger.maps, ledger.epoch)
        self.outputs = self.outputs.following(ledger.outputs, ledger.epoch)
        maps = self.maps if plan.shuffled else self.outputs
        turned = master.now if master.reduce_started is None else master.reduce_started
        phases = [self._timed(0, self._map_flow(maps), master.started, turned)]
        shards: list[float] = []
        if plan.shuffled:
            waiting = master.backlog.waiting() if master.backlog.open["reduce"] else ()
            reduces = self._progress("reduce") | {work: 0.0 for work in waiting if work.phase == "reduce"}
            phases += [self._timed(n, flow, turned, master.now) for n, flow in enumerate(self._later_flows(reduces), 1)]
            shards = _shards(dict.fromkeys(ledger.outputs, 1.0) | {work.lo: done for work, done in reduces.items()})
        self._remember(phases)
        loads = self.outputs.loads
        return StepStatus(
            name=self._outline.name,
            combinable=self._outline.combinable,
            skew=plan.skew,
            started=master.started,
            map_seconds=turned - master.started,
            reduce_seconds=master.now - turned,
            maps=maps.count,
            input_records=maps.records,
            input_bytes=maps.bytes,
            spills=self.maps.runs,
            spill_bytes=self.maps.written,
            output_records=self.outputs.written_records,
            task_seconds=self.maps.seconds + self.outputs.seconds,
            wasted_seconds=self.timeline.wasted_seconds,
            user_seconds=seconds_by_role(self.maps.spent + self.outputs.spent),
            phases=phases,
            history=list(self._history),
            shards=shards,
            reducers=[replace(loads[n]) if n in loads else Load() for n in range(plan.reducers * plan.shuffled)],
            keys=[Key(key.label, key.records, key.bytes, key.seconds) for key in self.outputs.keys],
            attempts=self.timeline.spans(),
            attempts_left_out=self.timeline.left_out,
        )

    def _progress(self, phase: Phase) -> dict[Work, float]:
        """The running work of a phase, each as far as its best attempt has come."""
        works = (attempt.work for attempt in self.master.running.values() if attempt.work.phase == phase)
        return {work: max(attempt.fraction for attempt in work.running) for work in works}

    def _map_flow(self, maps: Totals) -> Flow:
        running, lost, left = self._progress("map"), self.master.ledger.missing, self.master.backlog.open["map"]
        done = maps.bytes - sum(commit.outcome.bytes for commit in lost.values())
        done += round(sum(work.size * fraction for work, fraction in running.items()))
        size, count = self._input_bytes, maps.count - len(lost)
        fraction = min(done / max(size, 1), 1.0) if left else 1.0
        return Flow(
            "map", count + left, count, len(running), fraction, size, round(size * fraction), maps.written, 0, None
        )

    def _later_flows(self, reduces: dict[Work, float]) -> tuple[Flow, Flow]:
        """Reduce work is sized by its weight in memory, which is scaled here to the bytes that were spilled."""
        master, size, count = self.master, self.maps.written, self.outputs.count
        fraction = 0.0
        if reduces or count:
            left = sum(work.size * (1 - done) for work, done in reduces.items())
            fraction = max(1 - left / max(self.maps.weight, 1), 0.0)
        read, merges, merging = round(size * fraction), self.timeline.merges, len(self._progress("merge"))
        active, written = len(self._progress("reduce")), self.outputs.written
        return (
            Flow(
                "shuffle", merges + master.backlog.open["merge"], merges, merging, fraction, size, read, read, 0, None
            ),
            Flow("reduce", count + len(reduces), count, active, fraction, size, read, written, 0, None),
        )

    def _timed(self, column: int, flow: Flow, began: float, ended: float) -> Flow:
        """The flow with its rate and the time that it has left."""
        before = 0.0
        going = flow.fraction < 1 and self.master.ended is None
        for row in self._history if going else ():
            if began < row[0] < ended - _RECENT:
                began, before = row[0], row[1 + column]
        rate = max(flow.done_bytes - before, 0) / (ended - began) if ended > began else 0.0
        left = (flow.input_bytes - flow.done_bytes) / rate if going and rate else None
        return replace(flow, rate=rate, seconds_left=left)

    def _remember(self, phases: Sequence[Flow]) -> None:
        master = self.master
        self._history = self._history or [[master.started, *(0 for _ in phases)]]
        if master.now - self._history[-1][0] >= self._history_step or master.ended is not None:
            self._history.append([master.now, *(flow.done_bytes for flow in phases)])
        if len(self._history) > _MOST_HISTORY:
            self._history = self._history[::2]
            self._history_step = (master.now - master.started) / len(self._history)


def _shards(fractions: dict[bytes, float]) -> list[float]:
    ordered = [fractions[lo] for lo in sorted(fractions)]
    size = -(-len(ordered) // _MOST_SHARDS) or 1
    groups = (ordered[start : start + size] for start in range(0, len(ordered), size))
    return [round(sum(group) / len(group), 3) for group in groups]
