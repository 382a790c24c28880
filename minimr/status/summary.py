"""A snapshot as plain lines of text."""

from collections.abc import Iterator

from minimr.status.snapshot import Flow, Snapshot
from minimr.status.words import counted, duration, size

_MOST_COUNTERS = 50
_MOST_SKIPPED = 10
_MOST_FUNCTIONS = 15


def mishaps(snapshot: Snapshot) -> list[str]:
    counts = [
        (snapshot.worker_deaths, "worker death", ""),
        (snapshot.retries, "retry", "retries"),
        (snapshot.backups, "backup", ""),
    ]
    return [counted(*count) for count in counts if count[0]]


def pace(flow: Flow) -> str:
    if flow.seconds_left is None:
        return f"{size(flow.rate)}/s" if flow.rate else ""
    return f"{size(flow.rate)}/s, {duration(flow.seconds_left)} left"


def progress_line(snapshot: Snapshot) -> str:
    """Where the job is now."""
    step = snapshot.steps[-1]
    flow = step.phases[0 if step.phases[0].fraction < 1 else -1]
    where = f"step {len(snapshot.steps)} of {snapshot.step_count}, " * (snapshot.step_count > 1)
    done = f"{where}{flow.name} {int(100 * flow.fraction)}% of {size(flow.input_bytes)}"
    return ", ".join(filter(None, [done, pace(flow), *mishaps(snapshot)]))


def summary(snapshot: Snapshot) -> Iterator[str]:
    """Of a job that is done."""
    first, last = snapshot.steps[0], snapshot.steps[-1]
    read = f"{counted(first.input_records, 'record')} ({size(first.input_bytes)})"
    wrote = f"{counted(snapshot.records, 'pair')} ({size(last.phases[-1].output_bytes)})"
    yield (
        f"Done in {duration(snapshot.seconds)}: " + ", ".join([f"{read} in", f"{wrote} out", *mishaps(snapshot)]) + "."
    )
    if reads := snapshot.reads:
        shares = (reads.local_input, reads.input, "input"), (reads.local_spills, reads.spills, "spills")
        if local := [f"{part / whole:.0%} of the {name}" for part, whole, name in shares if whole]:
            yield f"Read on the node that held it: {', '.join(local)}."
    yield from findings(snapshot)
    yield from snapshot.diagnosis


def findings(snapshot: Snapshot) -> Iterator[str]:
    """The counters and the skipped records."""
    for name, total in list(snapshot.counters.items())[:_MOST_COUNTERS]:
        yield f"{_one_line(name)}: {total}"
    if (more := len(snapshot.counters) + snapshot.counters_left_out - _MOST_COUNTERS) > 0:
        yield f"... and {counted(more, 'more counter')}"
    if snapshot.skipped_count:
        yield f"Skipped {counted(snapshot.skipped_count, 'bad record')}:"
    for bad in snapshot.skipped[:_MOST_SKIPPED]:
        cause = bad.error.strip().rpartition("\n")[2]
        yield f"  {_one_line(bad.place)}: {cause:.200}"
    if (more := snapshot.skipped_count - _MOST_SKIPPED) > 0:
        yield f"  ... and {more:,} more"


def profile(snapshot: Snapshot) -> Iterator[str]:
    whole = sum(step.task_seconds for step in snapshot.steps)
    if not whole:
        return
    yield f"Profile of {duration(whole)} in tasks, over all workers:"
    yield f"{'own':>10}{'share':>7}{'total':>10}  function"
    for entry in (snapshot.profile or [])[:_MOST_FUNCTIONS]:
        name = f"{_one_line(entry.function)} ({_one_line(entry.place)}, in {entry.role})"
        yield f"{entry.own:8.2f} s{entry.own / whole:7.0%}{entry.total:8.2f} s  {name}"
    rest = max(whole - sum(sum(step.user_seconds.values()) for step in snapshot.steps), 0)
    yield f"{rest:8.2f} s{rest / whole:7.0%}{'':10}  minimr: reading, sorting and writing"


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n")
