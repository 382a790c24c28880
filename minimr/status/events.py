"""Logs what a master has decided since the last look. The driver logs what workers report."""

import logging

from minimr.master import Master
from minimr.status.timeline import Cursor
from minimr.status.words import counted, duration

log = logging.getLogger("minimr")


class Events:
    def __init__(self, master: Master) -> None:
        self.master, self._cursor = master, Cursor(master)
        self._reducing = False
        self._skipped = master.ledger.skipped

    def log_new(self) -> None:
        master = self.master
        started, ended = self._cursor()
        for attempt in ended:
            if attempt.fate == "cut":
                log.info("cut a %s on worker %d, to share out the rest", attempt.work.phase, attempt.worker)
        if master.ledger.skipped > self._skipped:
            log.info("skipped %s", counted(master.ledger.skipped - self._skipped, "bad record"))
        self._skipped = master.ledger.skipped
        if master.reduce_started is not None and not self._reducing:
            self._reducing = True
            log.info("maps done in %s; reducing", duration(master.reduce_started - master.started))
        for attempt in started:
            if attempt.backup:
                log.info("worker %d backs up a slow %s", attempt.worker, attempt.work.phase)
