"""The master: a state machine with no I/O. `machine` opens with its theory."""

from minimr.master.ledger import Ledger
from minimr.master.machine import Master
from minimr.master.plan import Plan, Rules, Zone
from minimr.master.strategies import STRATEGIES
from minimr.master.work import Attempt, Range

__all__ = ["STRATEGIES", "Attempt", "Ledger", "Master", "Plan", "Range", "Rules", "Zone"]
