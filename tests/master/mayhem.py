"""A virtual cluster on which everything goes wrong, by a seed, and which checks the master after every event."""

import dataclasses
import random
from collections import Counter
from functools import partial
from itertools import chain, pairwise

from msgspec.structs import replace

from minimr.master import STRATEGIES, Ledger, Master, Plan, Rules
from minimr.master.virtual import Cluster, Costs, Item
from minimr.messages import (
    END,
    START,
    Commit,
    Delete,
    Died,
    Failed,
    Heartbeat,
    Joined,
    Lost,
    NodeLost,
    Run,
    Skipped,
    Trace,
    partition_start,
)

BLOCK = 4  # items that share a trace until they are watched


def random_step(rng, skew):
    """A small plan with its costs. No `skew` means no shuffle."""

    def item(position):
        return Item(position, rng.randint(1, 9) << 17, rng.choice([0.02, 0.05, 0.1, 0.6]))

    count, reducers, k = rng.randint(1, 24), rng.randint(1, 4), rng.randint(1, 3)
    records = [item(bytes([number])) for number in range(count)]
    bounds = sorted({0, count, *rng.choices(range(count), k=rng.randint(0, 12))})
    splits = [(bytes([lo]), bytes([hi]), sum(each.size for each in records[lo:hi])) for lo, hi in pairwise(bounds)]
    partitions = STRATEGIES[skew].partitions(reducers, k, rng.random() < 0.2) if skew else 0
    keys = [
        item((partition_start(rng.randrange(partitions)) if partitions else b"") + b"k%c" % number)
        for number in range(rng.randint(0, 20) if skew else 0)
    ]
    plan = Plan(splits, bool(skew), skew or "adaptive", reducers, k, partitions)
    return plan, Costs(records, keys, 0.01, 0.02, 1e-8, tick=0.2)


class Mayhem(Cluster):
    """A run holds `(record, version)` pairs. A map that runs again may write other versions, as a random one does."""

    def __init__(self, seed, skew):
        self.rng = rng = random.Random(seed)
        plan, costs = random_step(rng, skew)
        self.size, self.fickle = rng.randint(1, 5), rng.choice([0, 0.2, 1])
        rules = Rules(40, rng.random() < 0.7, 2.5, 3, max_bad_records=9, fan_in=rng.choice([2, 3, 256]))
        super().__init__(plan, costs, self.size, rules)
        items = [*costs.records, *costs.keys]
        self.bad = {
            item.position: rng.choice(["crashes", "raises"]) for item in rng.choices(items, k=rng.randint(0, 3))
        }
        self.journal, self.said, self.disk, self.nodes, self.frozen = [], [], {}, {}, set()
        self.unreadable = {}  # by worker: a run that was not there when its attempt began
        self.read = {}  # by worker: what its runs held
        self.seen = Counter()
        faults = [self.kill, self.freeze, self.hang, self.slow, self.err, self.echo, self.echo]
        faults += [self.lose_file, self.lose_file, self.lose_file, self.lose_node, self.restart]
        for fault in rng.choices(faults, k=rng.randint(0, 14)):
            self.after(rng.uniform(0, 8) * rng.random(), fault)

    def run(self):
        """As the driver does, go back for any piece that turns out to be gone."""
        while gone := [path for path in self.pieces(super().run()) if path not in self.disk]:
            self.resume(self.journal + [Lost(path) for path in gone])
        return self.master

    @staticmethod
    def pieces(master):
        return [commit.outcome.piece.path for commit in master.ledger.pieces()]

    # The workers

    def join(self):
        if len(self.nodes) < self.size:
            worker = next(self._workers)
            self.nodes[worker] = self.rng.choice("ab")
            self.tell(Joined(worker, self.nodes[worker]))

    def replace(self, died):
        self.nodes.pop(died.worker, None)
        super().replace(died)

    def start(self, worker, task):
        assert worker not in self.efforts
        if worker in self.frozen or worker not in self.nodes:
            return
        if task.phase == "reduce":
            assert sum(run.records for run in task.runs) == len(self.records.items)
        super().start(worker, task)
        self.unreadable[worker] = next((run.path for run in task.runs if run.path not in self.disk), None)
        self.read[worker] = tuple(chain.from_iterable(self.disk.get(run.path, ()) for run in task.runs))
        effort = self.efforts[worker]
        if (index := self.stumble(effort)) is not None:
            effort.until = index + 1
            self.expect(effort)

    def stumble(self, effort):
        positions = effort.course.positions
        bad = self.bad.keys() - effort.task.blamed.keys()
        return next((index for index in range(effort.span.start, effort.until) if positions[index] in bad), None)

    def finish(self, effort):
        worker, task, index = effort.worker, effort.task, self.stumble(effort)
        if path := self.unreadable[worker]:
            return self.tell(Failed(worker, task.attempt, "lost", "gone", path=path))
        if index is None:
            return super().finish(effort)
        positions, first = effort.course.positions, max(index - index % BLOCK, effort.span.start)
        if self.bad[positions[index]] == "raises":
            return self.tell(Failed(worker, task.attempt, "raised", "failed:\nValueError", positions[index]))
        exact = task.watch in positions[first : index + 1]
        trace = Trace(positions[index if exact else first], exact, "somewhere")
        return self.replace(Died(worker, "was killed by SIGSEGV", trace=trace))

    def outcome(self, effort):
        outcome, task, node = super().outcome(effort), effort.task, self.nodes[effort.worker]
        positions = effort.course.positions[effort.span.start : effort.until]
        skipped = tuple(Skipped("bad", "somewhere", key=position) for position in positions if position in task.blamed)
        if outcome.piece:
            self.disk[outcome.piece.path] = positions, self.read[effort.worker]
            return replace(outcome, piece=replace(outcome.piece, node=node), skipped=skipped)
        version = self.rng.randrange(1 << 30) if self.rng.random() < self.fickle else 0
        rows = self.read[effort.worker] or tuple((position, version) for position in positions)
        spills = [rows[:1], rows[1:]] if task.phase == "map" and len(rows) % 3 == 2 else [rows]
        runs = []
        for number, spill in enumerate(spills):
            path = f"{outcome.runs[0].path}-{number}"
            self.disk[path] = spill
            runs.append(Run(path, node, 1, 0, hash(spill), len(spill), len(spill) << 19))
        return replace(outcome, runs=tuple(runs), counters=dict(rows), skipped=skipped)

    # The driver

    def tell(self, event):
        assert self.now < 300, "the job does not end"
        super().tell(event)
        self.said.append(event)
        if not isinstance(event, Heartbeat) and self.master.ended is None:
            check(self.master)

    def obey(self, command):
        self.seen[type(command).__name__] += 1
        match command:
            case Commit() | Lost():
                self.journal.append(command)
            case Delete(files):
                for file in files:
                    assert file.path not in self.master.ledger.files
                    self.disk.pop(file.path, None)
        super().obey(command)

    def resume(self, journal):
        ledger = Ledger(journal)
        lost = [Lost(run.path) for run in ledger.runs() if run.path not in self.disk and not ledger.reduced()]
        self.note()
        self.journal, self.said, self.nodes, self.efforts = journal + lost, [], {}, {}
        self.master = Master(self.master.plan, self.master.rules, self.journal, self.now)
        for _ in range(self.size):
            self.after(0.1, self.join)

    def note(self):
        self.seen.update(self.master.tally, voided=self.master.ledger.epoch)
        self.seen.update(attempt.work.phase for attempt in self.master.history)

    # The faults

    def some(self, things):
        return self.rng.sample(sorted(things), min(len(things), self.rng.choice([1, 1, 1, 4])))

    def kill(self):
        for worker in self.some(self.nodes):
            self.replace(Died(worker, "was killed by SIGKILL", killed=True))

    def freeze(self):
        for worker in self.some(self.nodes):
            self.frozen.add(worker)
            self.efforts.pop(worker, None)

    def hang(self):
        for worker in self.some(self.efforts):
            self.efforts[worker] = dataclasses.replace(self.efforts[worker], slowness=1e9)

    def slow(self):
        self.slowness.update(dict.fromkeys(self.some(self.nodes), 4))

    def err(self):
        for worker in self.some(self.efforts):
            if effort := self.efforts.pop(worker, None):
                self.tell(Failed(worker, effort.task.attempt, "raised", f"passing {self.rng.random()}", effort.task.lo))

    def echo(self):
        """Anything said before comes again, and some attempt's own report comes late."""
        for event in self.rng.choices(self.said, k=8) if self.said else ():
            if not isinstance(event, NodeLost):
                self.tell(event)
        for worker in self.some(self.efforts):
            self.after(self.rng.uniform(0, 4), partial(self.report_late, self.master, self.efforts.pop(worker)))

    def report_late(self, master, effort):
        if master is self.master:
            gone = effort.worker not in self.nodes
            self.nodes.setdefault(effort.worker, "a")
            self.finish(effort)
            if gone:
                self.nodes.pop(effort.worker, None)

    def lose_file(self):
        for path in self.some(self.master.ledger.files):
            self.disk.pop(path, None)
            if self.rng.random() < 0.5:
                self.tell(Lost(path))

    def lose_node(self):
        node = self.rng.choice("ab")
        for path, (_, file) in self.master.ledger.files.items():
            if file.node == node:
                self.disk.pop(path, None)
        for worker in [worker for worker, where in self.nodes.items() if where == node]:
            self.replace(Died(worker, "went with its node", killed=True))
        self.tell(NodeLost(node))

    def restart(self):
        self.seen["restarts"] += 1
        self.resume(self.journal[: self.rng.choice([None, self.rng.randint(0, len(self.journal))])])


def tiles(spans, lo, hi):
    ordered = sorted((span.lo, span.hi) for span in spans)
    return [lo, *(end for _, end in ordered)] == [*(start for start, _ in ordered), hi]


def check(master):
    """What holds between any two events."""
    ledger, plan, crew = master.ledger, master.plan, master._crew
    waiting, running = master.backlog.waiting(), {attempt.work for attempt in master.running.values()}
    works = [*waiting, *running]
    assert all(work.open for work in running)
    assert Counter(work.phase for work in works) == +master.backlog.open
    assert sorted([*crew.idle, *master.running]) == sorted(master.workers)
    assert all(len(work.running) <= 2 for work in running)
    assert not crew.idle or all(work.phase == "reduce" for work in waiting)

    undone = {phase: [work for work in works if work.phase == phase] for phase in ("map", "reduce")}
    undone[master._phase] += [piece for leftover in master._leftovers for piece in leftover.pieces]
    mapped = ledger.stretches if plan.shuffled else ledger.outputs
    assert tiles([*mapped.values(), *undone["map"]], plan.splits[0][0], plan.splits[-1][1])
    if master._phase == "reduce":
        assert tiles([*ledger.outputs.values(), *undone["reduce"]], START, END)
    else:
        assert not undone["reduce"]
    assert ledger.run_count == len(ledger.runs())
    assert all(run.path in ledger.files for work in works for run in work.runs)
