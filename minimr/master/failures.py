"""What follows when an attempt fails or its worker dies."""

import re
from typing import Literal, NamedTuple

from minimr.master.ledger import Ledger
from minimr.master.plan import Rules
from minimr.master.work import Attempt, Work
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


def after_error(work: Work, failed: Failed, rules: Rules) -> Verdict:
    if failed.cause == "unplaced" and not work.strict:
        work.strict = True
        return Verdict("retry", failed.error)
    if failed.cause not in ("raised", "unplaced"):
        return Verdict("fail", failed.error)
    if not _repeats(work, (failed.position, _ADDRESS.sub("", failed.error))) and len(work.failures) < rules.attempts:
        return Verdict("retry", failed.error)
    if rules.max_bad_records and failed.position is not None:
        return Verdict("blame", failed.error.partition("\n")[2], failed.position)
    return Verdict("fail", failed.error)


def after_death(attempt: Attempt, died: Died, rules: Rules) -> Verdict:
    work, trace = attempt.work, died.trace
    how = {
        "silent": f"gave no sign of life for heartbeat_timeout={rules.heartbeat_timeout:g} seconds",
        "stuck": f"made no progress for task_timeout={rules.task_timeout or 0:g} seconds",
        None: died.how,
    }[attempt.condemned]
    error = f"the worker {how}" + (f"\n{died.stack}" if died.stack else "")
    suspect = trace if attempt.condemned == "stuck" or not died.killed else None
    repeated = _repeats(work, (suspect.position, suspect.exact) if suspect else None)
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
    return Verdict(
        "fail", f"a {work.phase} task failed in each of {limit} attempts, last{place} because {error}{advice}"
    )


def too_many(ledger: Ledger, allowed: int) -> str:
    last = [skipped for commit in ledger.commits() for skipped in commit.outcome.skipped][-1:]
    examples = "".join(f" One is {skipped.place}:\n{skipped.error}" for skipped in last)
    return f"there are more bad records than max_bad_records={allowed} allows.{examples}"


def _repeats(work: Work, signature: object) -> bool:
    """Note a failure, and say whether the work has had the same one before."""
    repeated = signature in work.failures
    work.failures += (signature,)
    return repeated
