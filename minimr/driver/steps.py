"""A job's steps in turn, each from whatever its journal already holds."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

import xxhash

from minimr.backends.base import Backend
from minimr.driver import sizing
from minimr.driver.inputs import Entry, piece_entries
from minimr.driver.journal import Identity, StepJournal
from minimr.driver.loop import Clock, drive, log
from minimr.driver.outcome import pieces_of
from minimr.errors import JobError, UsageError
from minimr.formats import Layout, position
from minimr.formats.output import Encoding
from minimr.master import Ledger, Master, Rules, Zone
from minimr.messages import Lost
from minimr.settings import Settings
from minimr.tasks.stage import Code, Stage
from minimr.workdir import DamagedPiece, intact

PACKED = Encoding("packed", None)


@dataclass
class Steps:
    code: Sequence[Code]
    entries: Sequence[Entry]  # of the first step
    encoding: Encoding  # of the last
    fingerprint: str
    settings: Settings
    backend: Backend
    folder: str
    on_tick: Callable[[], None] = lambda: None
    masters: list[Master] = field(default_factory=list)  # of the steps that are done, and of the one that runs
    _tallies: dict[int, Counter[str]] = field(default_factory=dict)  # by step; they go on if a step is taken back

    def run(self, deliver: Callable[[Master], None]) -> None:
        """Run every step and deliver the last one's pieces. A damaged piece sends the job back to its step."""
        timeouts = 1.0, self.settings.heartbeat_timeout / 4, (self.settings.task_timeout or 4) / 4
        clock = Clock(min(timeouts) if self.backend.concurrent else math.inf)
        setbacks = 0
        while True:
            try:
                if len(self.masters) == len(self.code):
                    return deliver(self.masters[-1])
                self._run_step(len(self.masters), clock)
            except DamagedPiece:
                setbacks += 1
                if setbacks > self.settings.attempts * len(self.code):
                    raise
                self._take_back()

    def _take_back(self) -> None:
        master = self.masters.pop()
        with closing(self._journal(len(self.masters))) as journal:
            for piece in pieces_of(master):
                if not intact(piece):
                    log.info("%s is missing or damaged, and will be made again", piece.path)
                    journal.append(Lost(piece.path))

    def _run_step(self, number: int, clock: Clock) -> None:
        settings, backend, folder = self.settings, self.backend, self._folder(number)
        entries = piece_entries(pieces_of(self.masters[-1]), f"<step {number}>") if number else self.entries
        layout = Layout([entry[:3] for entry in entries], backend.size, backend.extents)
        zones = self._zones(entries)
        os.makedirs(folder, exist_ok=True)
        with closing(self._journal(number)) as journal:
            self._prepare(journal, number, entries, layout, list(zones))
            assert journal.plan
            shape = sizing.make_shape(journal.plan, (settings.memory or backend.memory()) // backend.size)
            master = Master(journal.plan, self._rules(shape.fan_in), journal.entries, clock(), list(zones.values()))
            master.tally.update(self._tallies.get(number))
            self._tallies[number] = master.tally
            self.masters.append(master)
            encoding = self.encoding if number == len(self.code) - 1 else PACKED
            stage = Stage(number, shape, encoding, settings.compression, folder, folder, settings.max_bad_records)
            try:
                with backend.step(stage):
                    log.info("step %d of %d: %d splits", number + 1, len(self.code), len(journal.plan.splits))
                    drive(master, backend, journal, layout, clock, self.on_tick)
            finally:
                self._sweep(folder, master)
        if master.stale and number:
            self.masters.pop()
            raise DamagedPiece(master.stale)
        if master.error:
            raise JobError(master.error) from backend.cause
        backend.delete(master.ledger.runs())
        if number:
            backend.delete(pieces_of(self.masters[-2]))

    def _zones(self, entries: Sequence[Entry]) -> dict[int, Zone]:
        """By the index of their first files. There are none where every worker can read everything."""
        zones, before = {}, None
        for index, entry in enumerate(entries):
            if (holding := self.backend.holding(entry.file)) != before:
                zones[index], before = Zone(position(index, 0), holding, entry.file.label), holding
        return zones

    def _rules(self, fan_in: int) -> Rules:
        settings = self.settings
        return Rules(
            attempts=settings.attempts,
            backups=settings.backups,
            heartbeat_timeout=settings.heartbeat_timeout if self.backend.concurrent else math.inf,
            task_timeout=settings.task_timeout,
            max_bad_records=settings.max_bad_records,
            skipped_before=sum(master.ledger.skipped for master in self.masters),
            fan_in=fan_in,
        )

    def _prepare(
        self, journal: StepJournal, number: int, entries: Sequence[Entry], layout: Layout, breaks: Sequence[int]
    ) -> None:
        """Start the journal, or check that it is this job's and bring it up to date with the disk."""
        settings = self.settings
        identity = Identity(
            _digest([(entry.file.label, entry.file.size, entry.source, entry.version) for entry in entries]),
            self.fingerprint,
            _digest((settings.skew, settings.reducers, settings.partitions_per_reducer, self.encoding)),
        )
        if journal.identity and number == 0 and journal.identity != identity:
            changed = [
                name for name, old, new in zip(Identity._fields, journal.identity, identity, strict=True) if old != new
            ]
            words = {"code": "code or parameters", "settings": "skew, reducers or output format"}
            raise UsageError(
                f"cannot resume: the job's {' and '.join(words.get(name, name) for name in changed)} changed since "
                "the interrupted run. Run without resume to start afresh."
            )
        if journal.identity != identity:
            journal.start(identity, sizing.make_plan(layout, self.code[number], settings, self.backend.size, breaks))
        ledger = Ledger(journal.entries)
        for run in () if ledger.reduced() else self.backend.missing(ledger.runs()):
            journal.append(Lost(run.path))
            journal.entries.append(Lost(run.path))

    def _sweep(self, folder: str, master: Master) -> None:
        """Remove what attempts wrote but did not commit."""
        with suppress(FileNotFoundError):
            paths = (os.path.join(folder, name) for name in os.listdir(folder))
            for path in [path for path in paths if path not in master.ledger.files]:
                os.unlink(path)

    def _folder(self, number: int) -> str:
        return os.path.join(self.folder, f"step-{number + 1}")

    def _journal(self, number: int) -> StepJournal:
        return StepJournal(f"{self._folder(number)}.journal")


def _digest(thing: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(thing).encode())
