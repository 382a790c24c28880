"""A step's journal: a header that says what was being done, then the master's entries."""

import pickle
from typing import NamedTuple

from minimr.master import Plan
from minimr.messages import Entry
from minimr.workdir import Journal

FORMAT = 1


class Identity(NamedTuple):
    """Digests of all that a step's results depend on. The names are what a refusal to resume says."""

    inputs: str
    code: str
    settings: str


class StepJournal:
    def __init__(self, path: str) -> None:
        self._journal = Journal(path)
        header, *entries = self._journal.read() or [b""]
        self.identity: Identity | None = None
        self.plan: Plan | None = None
        self.entries: list[Entry] = []
        if header[:1] == bytes([FORMAT]):
            identity, plan = pickle.loads(header[1:])
            self.identity, self.plan = Identity(*identity), Plan(*plan)
            self.entries = list(map(pickle.loads, entries))

    def start(self, identity: Identity, plan: Plan) -> None:
        self._journal.clear()
        self._journal.append(bytes([FORMAT]) + pickle.dumps((tuple(identity), tuple(plan))))
        self.identity, self.plan, self.entries = identity, plan, []

    def append(self, entry: Entry) -> None:
        self._journal.append(pickle.dumps(entry))

    def close(self) -> None:
        self._journal.close()
