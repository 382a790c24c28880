"""A few plain sentences about where a job's time went, each only where the figures leave little doubt."""

from collections.abc import Iterator, Sequence

from minimr.status.snapshot import StepStatus
from minimr.status.words import duration, size

_NOTICEABLE = 0.5  # seconds; nothing shorter is worth a user's attention
_LARGE_SHUFFLE = 10_000_000


def diagnose(steps: Sequence[StepStatus]) -> list[str]:
    return [
        f"Step {number}: {sentence}" if len(steps) > 1 else sentence
        for number, step in enumerate(steps, 1)
        for rule in (_users_function, _imbalance, _missing_combiner, _waste)
        for sentence in rule(step)
    ]


def _users_function(step: StepStatus) -> Iterator[str]:
    for role, seconds in step.user_seconds.items():
        if seconds >= max(_NOTICEABLE, 0.6 * step.task_seconds):
            yield f"Most of the time, about {min(seconds / step.task_seconds, 1):.0%}, went to your {role} function."


def _imbalance(step: StepStatus) -> Iterator[str]:
    loads = [load.seconds for load in step.reducers]
    total = sum(loads)
    if total < _NOTICEABLE or step.phases[-1].fraction < 1:
        return
    if step.keys and (key := step.keys[0]).seconds >= max(_NOTICEABLE, total / 4):
        yield (
            f"One key, {key.label}, took {min(key.seconds / total, 1):.0%} of the reduce time. "
            "A key is never split between reducers, so more workers will not speed it up."
        )
    elif step.skew != "adaptive" and max(loads) >= _NOTICEABLE + 1.5 * (mean := total / len(loads)):
        yield (
            f"The slowest reducer took {duration(max(loads))} against a mean of {duration(mean)}. "
            'The default, skew="adaptive", moves work between reducers.'
        )


def _missing_combiner(step: StepStatus) -> Iterator[str]:
    last, records = step.phases[-1], sum(load.records for load in step.reducers)
    shrinks = step.output_records <= records / 10 and last.output_bytes <= step.spill_bytes / 10
    if step.combinable and last.fraction == 1 and step.spill_bytes >= _LARGE_SHUFFLE and shrinks:
        yield (
            f"The shuffle carried {records:,} pairs ({size(step.spill_bytes)}), which reduce turned into "
            f"{step.output_records:,}. If it can work on partial results, a combiner would shrink the shuffle."
        )


def _waste(step: StepStatus) -> Iterator[str]:
    share = step.wasted_seconds / max(step.wasted_seconds + step.task_seconds, _NOTICEABLE)
    if step.wasted_seconds >= _NOTICEABLE and share >= 0.2 and step.phases[-1].fraction == 1:
        yield f"Attempts that failed or were overtaken took {share:.0%} of the workers' time."
