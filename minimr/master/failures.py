"""What follows when an attempt fails or its worker dies."""

import re
from typing import Literal, NamedTuple

from minimr.master.ledger import Ledger
from minimr.master.plan import Rules
from minimr.master.work import Ailment, Attempt, Failure, Work
from minimr.messages import Died, Failed

_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")  # these differ between processes, in what is the same error
_CRASHES_TO_BLAME = 3  # one in a block, then two at a record
_MEMORY = (
    "That most often means that the system ran out of memory. Lower `memory` or `workers`, "
    "or have the functions keep less in memory at a time."
)


class Verdict(NamedTuple):
    """To blame a record is to have the next attempt skip it, or fail with its file and line if that is not allowed."""

    action: Literal["retry", "blame", "fail"]
    error: str
    position: bytes = b""


def overdue(attempt: Attempt, rules: Rules, now: float) -> Ailment | None:
    """Which timeout has run out, if any. Loading the job is not held against `task_timeout`."""
    if now - attempt.heard > rules.heartbeat_timeout:
        return "silent"
    if rules.task_timeout and attempt.progress and now - attempt.moved > rules.task_timeout:
        return "stuck"
    return None


def after_error(work: Work, failed: Failed, rules: Rules) -> Verdict:
    if failed.cause == "unplaced" and not work.strict:
        work.strict = True
        return Verdict("retry", failed.error)
    if failed.cause not in ("raised", "unplaced"):
        return Verdict("fail", failed.error)
    position = failed.position if rules.max_bad_records else None  # of a record that could be skipped
    failed_before = any(failure.position == position for failure in work.failures)
    repeated = _repeats(work, Failure(failed.position, _ADDRESS.sub("", failed.error)))
    if not repeated and len(work.failures) < max(rules.attempts, 1 if position is None else 2):
        return Verdict("retry", failed.error)
    if position is not None and failed_before:
        return Verdict("blame", failed.error.partition("\n")[2], position)
    return Verdict("fail", failed.error)


def after_death(attempt: Attempt, died: Died, rules: Rules, workers: int) -> Verdict:
    work, trace = attempt.work, died.trace
    how = {
        "silent": f"gave no sign of life for heartbeat_timeout={rules.heartbeat_timeout:g} seconds",
        "stuck": f"made no progress for task_timeout={rules.task_timeout or 0:g} seconds",
        None: died.how,
    }[attempt.condemned]
    error = f"the worker {how}" + (f"\n{died.stack}" if died.stack else "")
    # When many die at once, the work may be handed from one dead worker to the next before their deaths are known.
    if died.killed and attempt.progress is None and work.false_starts < workers:
        work.false_starts += 1
        return Verdict("retry", error)
    suspect = trace if attempt.condemned == "stuck" or not died.killed else None
    if suspect and work.watch is None and len(work.running) > 1:  # its rival is about to show the same, no more
        work.watch = suspect.position
        return Verdict("retry", error)
    repeated = _repeats(work, Failure(suspect.position if suspect and suspect.exact else None, ""))
    limit = max(rules.attempts, _CRASHES_TO_BLAME) if suspect and rules.max_bad_records else rules.attempts
    spent = len(work.failures) >= limit
    if suspect:
        work.watch = suspect.position
        if suspect.exact and (repeated or (spent and not rules.max_bad_records)):
            return Verdict("blame", error, suspect.position)
    if not spent:
        return Verdict("retry", error)
    place = f" at {trace.where}" if trace else ""
    advice = f"\n{_MEMORY}" if "SIGKILL" in how else ""
    tries = f"in each of {limit} attempts, last" if limit > 1 else "in its only attempt"
    return Verdict("fail", f"a {work.phase} task failed {tries}{place} because {error}{advice}")


def too_many(ledger: Ledger, allowed: int) -> str:
    last = [skipped for commit in ledger.commits() for skipped in commit.outcome.skipped][-1:]
    examples = "".join(f" One is {skipped.place}:\n{skipped.error}" for skipped in last)
    return f"there are more bad records than max_bad_records={allowed} allows.{examples}"


def _repeats(work: Work, failure: Failure) -> bool:
    """Note a failure, and say whether the work has had the same one before."""
    repeated = failure in work.failures
    work.failures += (failure,)
    return repeated
