"""The master of one step. Events and the time go in, commands come out, and every decision is made here.

**Work** is a range of positions. It is open until an attempt at it commits: the first to report
wins, and its rivals are killed. A late or repeated report finds no attempt of its own, and is dropped.

**Work moves by stopping.** A stopped attempt commits `[lo, cut)`, and the rest becomes new work. So the
commits and the open work of a phase always tile its whole range, and each record counts exactly once.

**Phases overlap only through losses.** Maps and merges come first, and reduces start only while none
is open. A lost run reopens the maps that it held. If one of them then writes anything else than
before, no reduce that saw the old run can be trusted, and all of them are done again.

**The ledger is the journal.** It changes only by entries, each of which is also a command to record
it. A new master that is given those entries opens just the gaps.

A tick looks at the running attempts, and nothing looks at all the work except when a phase turns.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from minimr.master import failures
from minimr.master.backlog import Backlog
from minimr.master.backups import Paces
from minimr.master.crew import Crew
from minimr.master.ledger import Ledger
from minimr.master.locality import Locality
from minimr.master.merging import Merger
from minimr.master.plan import Plan, Rules, Zone
from minimr.master.strategies import STRATEGIES, Leftover, Scene
from minimr.master.work import Attempt, Range, Work, gaps
from minimr.messages import (
    Command,
    Commit,
    Delete,
    Died,
    Done,
    Entry,
    Event,
    Failed,
    Heartbeat,
    Joined,
    Kill,
    Lost,
    NodeLost,
    Phase,
    Run,
    Start,
    Stop,
    Task,
    Tick,
)

_LOSSES = 4  # times `attempts`: how often the same range's runs may go bad before the disk is blamed


class Master:
    def __init__(
        self, plan: Plan, rules: Rules, journal: Iterable[Entry] = (), now: float = 0.0, zones: Sequence[Zone] = ()
    ) -> None:
        self.plan, self.rules, self.now = plan, rules, now
        self.ledger = Ledger(journal)
        self.backlog = Backlog(plan.reducers)
        self._crew = Crew()
        self.workers, self.running, self.history = self._crew.workers, self._crew.running, self._crew.history
        self.tally: Counter[str] = Counter()  # worker_deaths, retries, backups, cuts
        self.started = now
        self.reduce_started: float | None = None
        self.ended: float | None = None
        self.error: str | None = None
        self.stale: str | None = None  # the path of a damaged input, which the step before may be able to write again
        self._phase: Phase = "map"  # turns when the reduces are planned
        self._strategy = STRATEGIES[plan.skew](plan)
        self._leftovers: list[Leftover] = []
        self._merger = Merger(plan.splits, self.ledger, rules.fan_in)
        self._paces = Paces()
        self._locality = Locality(plan, rules, zones)
        self._blamed: dict[Phase, dict[bytes, str]] = {"map": {}, "merge": {}, "reduce": {}}
        self._losses: Counter[bytes] = Counter()
        self._commands: list[Command] = []
        if self.ledger.reduced():
            self._phase, self.reduce_started = "reduce", now
        else:
            done = self.ledger.maps if plan.shuffled else self.ledger.outputs
            self._open("map", gaps((Range(*split) for split in plan.splits), _spans(done)))
            self._rerun(self.ledger.missing.values())
        self._advance()

    def handle(self, event: Event, now: float) -> list[Command]:
        if self.ended is not None:
            return []
        self.now = now
        match event:
            case Heartbeat():
                self._crew.hear(event, now)
                return []
            case Joined():
                self._crew.join(event)
            case Done() if attempt := self._crew.reporting(event):
                self._commit(attempt, event)
            case Failed() if attempt := self._crew.reporting(event):
                self._failed(attempt, event)
            case Died():
                self._died(event)
            case NodeLost():
                self._node_lost(event.node)
            case Lost():
                self._lose(event.path)
            case Tick():
                self._check_health()
        self._advance()
        self._dispatch()
        if isinstance(event, Tick) and self._crew.idle and self.ended is None:
            self._relieve()
        commands, self._commands = self._commands, []
        return commands

    # Reports

    def _commit(self, attempt: Attempt, done: Done) -> None:
        work, rest = attempt.work, done.rest
        self._paces.note(attempt, done.outcome, self.now)
        self._crew.end(attempt, self.now, "cut" if rest else "committed")
        if rest:
            self.tally["cuts"] += 1
            ends = [mark.position for mark in rest[1:]] + [work.hi]
            pieces = [Range(lo, hi, size) for (lo, size), hi in zip(rest, ends, strict=True)]
            self._leftovers.append(Leftover(pieces, work.slot, attempt.restart or 0.0))
        commit = Commit(work.phase, work.lo, rest[0].position if rest else work.hi, done.outcome, work.slot or 0)
        self._close(work, done.outcome.seconds)
        epoch = self.ledger.epoch
        self._record(commit)
        if self.ledger.epoch != epoch:
            self._void_reduces()
        if work.phase == "map" and self.plan.shuffled:
            self._commands += self._locality.after_map(commit, self.workers.values())
            self._add(self._merger.after_map(work.lo, self.backlog.open["map"]), first=True)

    def _failed(self, attempt: Attempt, failed: Failed) -> None:
        self._crew.end(attempt, self.now, "failed", failed.error)
        if failed.cause == "lost":  # which is no fault of this work
            self._retry(attempt.work)
            self._lose(failed.path, failed.error)
            return
        if failed.cause == "stale":
            self.stale = failed.path
        self._judge(attempt, failures.after_error(attempt.work, failed, self.rules))

    def _died(self, died: Died) -> None:
        if attempt := self.running.get(died.worker):
            verdict = failures.after_death(attempt, died, self.rules, self._crew.strength)
            self._crew.end(attempt, self.now, "died", verdict.error)
            self._judge(attempt, verdict)
        if self._crew.leave(died.worker):
            self.tally["worker_deaths"] += 1

    def _node_lost(self, node: str) -> None:
        for worker in [worker for worker, joined in self.workers.items() if joined.node == node]:
            self._died(Died(worker, f"was lost with its node, {node}", killed=True))
        for path in [path for path, (_, file) in self.ledger.files.items() if file.node == node]:
            self._lose(path)

    def _judge(self, attempt: Attempt, verdict: failures.Verdict) -> None:
        work = attempt.work
        if verdict.action == "fail":
            self.error = self.error or verdict.error
            return
        if verdict.action == "blame":
            self._blamed[work.phase][verdict.position] = verdict.error
            work.failures = ()
            if work.lo < verdict.position and not work.rerun:  # the next crash need not undo what comes before
                head = round(work.size * attempt.fraction)
                self._close(work)
                halves = Range(verdict.position, work.hi, work.size - head), Range(work.lo, verdict.position, head)
                self._open(work.phase, [half._replace(reducer=work.reducer) for half in halves], first=True)
                self.tally["retries"] += 1
                return
        self._retry(work)

    # Losses

    def _lose(self, path: str, error: str = "") -> None:
        if path not in self.ledger.files:
            return
        lo, file = self.ledger.files[path]
        if not isinstance(file, Run):
            commit = self.ledger.outputs[lo]
            self._record(Lost(path))
            if commit.phase == self._phase:
                self._open(commit.phase, [Range(lo, commit.hi, commit.outcome.bytes)], first=True)
            return
        self._losses[lo] += 1
        if self._losses[lo] > _LOSSES * self.rules.attempts:
            self.error = f"spills keep being lost or damaged: {error or path}"
        if merge := self._merger.holding(lo):
            self._close(merge)
        hi = self.ledger.stretches[lo].hi
        self._record(Lost(path))
        while lo < hi:
            self._rerun([self.ledger.missing[lo]])
            lo = self.ledger.missing[lo].hi

    def _rerun(self, commits: Iterable[Commit]) -> None:
        for commit in commits:
            self.tally["retries"] += 1
            self._add([Work("map", commit.lo, commit.hi, commit.outcome.bytes, rerun=True)], first=True)

    def _void_reduces(self) -> None:
        if self._phase == "reduce":
            for work in [*self.backlog.waiting(), *(attempt.work for attempt in self.running.values())]:
                if work.phase == "reduce" and work.open:
                    self._close(work)
            self._phase, self._leftovers = "map", []
        self._blamed["reduce"].clear()

    def _check_health(self) -> None:
        for attempt in self.running.values():
            if not attempt.condemned and (ailment := failures.overdue(attempt, self.rules, self.now)):
                attempt.condemned = ailment
                self._commands.append(Kill(attempt.worker))
        self.error = self.error or self._locality.stranded(self.backlog.next_in_line(), self.workers.values(), self.now)

    # Moving on

    def _advance(self) -> None:
        if self._leftovers and (ranges := self._strategy.share(self._leftovers, self._scene())) is not None:
            self._leftovers = []
            self._open(self._phase, ranges, first=True)
        allowed = self.rules.max_bad_records
        if self.ledger.skipped + self.rules.skipped_before > allowed and not self.error:
            self.error = failures.too_many(self.ledger, allowed)
        last = "reduce" if self.plan.shuffled else "map"
        if self.error or (self._phase == last and not self.backlog.open[last] and not self._leftovers):
            self._finish()
        elif self.plan.shuffled and self.backlog.reducing and not self._leftovers:
            if self.ledger.run_count > self.rules.fan_in:
                self._add(self._merger.after_all())
            elif self._phase == "map":
                self._plan_reduces()

    def _plan_reduces(self) -> None:
        self._phase, self._strategy = "reduce", STRATEGIES[self.plan.skew](self.plan)
        self.reduce_started = self.now if self.reduce_started is None else self.reduce_started
        self._open("reduce", gaps(self._strategy.plan(self.ledger.marks()), _spans(self.ledger.outputs)))

    def _finish(self) -> None:
        for attempt in list(self.running.values()):
            self._cancel(attempt)
        self.ended = self.now

    def _dispatch(self) -> None:
        while self._crew.idle and self.ended is None and (work := self.backlog.take(self._crew)):
            self._start(work)

    def _relieve(self) -> None:
        """Find work for idle workers: cut what is long, and back up what is slow."""
        for attempt, pieces in self._strategy.stops(self._scene()).items():
            attempt.stopping, self._paces.cut_at = True, self.now
            self._commands.append(Stop(attempt.worker, attempt.id, pieces))
        if self.rules.backups:
            for attempt in self._paces.stragglers(self.running.values(), self.now):
                if self._crew.can_take(attempt.work) and (attempt.work.phase != "reduce" or self.backlog.reducing):
                    self.tally["backups"] += 1
                    self._start(attempt.work)

    def _scene(self) -> Scene:
        phase, idle = self._phase, len(self._crew.idle)
        running = [each for each in self.running.values() if each.work.phase == phase and not each.work.rerun]
        if phase == "map":  # a cut is no use unless an idle worker can read the rest
            running = [each for each in running if not each.work.needs or self._crew.can_take(each.work)]
        else:
            idle = min(idle, self.backlog.free_reducers) if self.backlog.reducing else 0
        return Scene(self.now, phase, running, idle, self.backlog.open[phase], self._paces.usual(phase))

    # Bookkeeping

    def _open(self, phase: Phase, ranges: list[Range], *, first: bool = False) -> None:
        self._add([Work(phase, *piece) for piece in (ranges[::-1] if first else ranges)], first=first)

    def _add(self, works: Iterable[Work], *, first: bool = False) -> None:
        for work in works:
            self._locality.place(work)
            self.backlog.add(work, first=first)

    def _start(self, work: Work) -> None:
        attempt = self._crew.begin(work, self.now)
        runs = self.ledger.runs() if work.phase == "reduce" else work.runs
        blamed = {at: why for at, why in self._blamed[work.phase].items() if work.lo <= at < work.hi}
        task = Task(attempt.id, work.phase, work.lo, work.hi, runs, work.watch, blamed, work.strict)
        self._commands.append(Start(attempt.worker, task))

    def _cancel(self, attempt: Attempt) -> None:
        self._crew.end(attempt, self.now, "cancelled")
        self._crew.leave(attempt.worker)
        if attempt.condemned:
            self.tally["worker_deaths"] += 1
        else:
            self._commands.append(Kill(attempt.worker))

    def _retry(self, work: Work) -> None:
        if not work.running:
            self.tally["retries"] += 1
            self.backlog.retry(work)

    def _close(self, work: Work, seconds: float = 0.0) -> None:
        for rival in list(work.running):
            self._cancel(rival)
        self.backlog.close(work, seconds)
        if work.phase == "merge":
            self._merger.forget(work)

    def _record(self, entry: Entry) -> None:
        self._commands.append(entry)
        if unneeded := self.ledger.apply(entry):
            self._commands.append(Delete(tuple(unneeded)))


def _spans(commits: dict[bytes, Commit]) -> list[tuple[bytes, bytes]]:
    return [(commit.lo, commit.hi) for commit in commits.values()]
