"""Runs a job under each strategy, or once to learn its costs for a replay."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minimr.errors import UsageError
from minimr.job import Job
from minimr.master import STRATEGIES
from minimr.result import Result
from minimr.study.agreement import Summary, example
from minimr.study.costs import Profile, Timed, profile_of
from minimr.study.findings import BASELINE, Comparison, HeavyKey, Point, Study, Trial, typical
from minimr.study.replay import replay
from minimr.tasks.faults import brief
from minimr.tasks.stage import Code


@dataclass(frozen=True)
class Subject:
    """A job and how to run it. `settings` should hold a pool as its `workers`, so that no run pays for starting it."""

    job: Job
    inputs: Any
    settings: Mapping[str, Any]
    step: int | None = None  # from 1; by default the one whose reduces take longest
    on_run: Callable[[str], None] = field(default=lambda description: None)

    def run(self, description: str, job: Job | None = None, **settings: Any) -> Result:
        self.on_run(description)
        chosen: dict[str, Any] = {**self.settings, **settings, "backups": False, "progress": False}
        return (job or self.job).run(self.inputs, **chosen)


def compare(subject: Subject, points: Sequence[Point], repeats: int) -> Study:
    """Run every strategy at every point, and check the results of the first round against `hash`."""
    reference, step = _warm_up(subject)
    expected, disagreements = Summary(reference), []
    trials: dict[Point, dict[str, list[Trial]]] = {point: {name: [] for name in STRATEGIES} for point in points}
    for repeat, point, name in _turns(points, repeats):
        _, reducers, k = point
        case = f"{name} with R={reducers}, k={k}"
        result = subject.run(case, skew=name, reducers=reducers, partitions_per_reducer=k)
        trials[point][name].append(Trial.of(result.report["steps"][step], result.report["seconds"]))
        if not repeat and (buckets := expected.differences(Summary(result))):
            old, new = (brief(example(pairs, buckets)) for pairs in (reference, result))
            disagreements.append(f"{case} gave {_odd_pair(old, new)}")
    profile = _profile(subject, step, min(Comparison(point, trials[point], 0.0).work for point in points))
    return _study(subject, step, profile, trials, disagreements, simulated=False)


def simulate(subject: Subject, points: Sequence[Point], repeats: int) -> Study:
    """Measure the job's costs, and replay them for every strategy at every point."""
    _, step = _warm_up(subject)
    reports = (subject.run("measuring the whole job", skew=BASELINE).report for _ in range(repeats))
    measured = typical([Trial.of(report["steps"][step], report["seconds"]) for report in reports])
    profile = _profile(subject, step, sum(measured.loads))
    # Whatever is not this step's reduce is taken to divide evenly among the workers.
    other_work = (measured.total_seconds - measured.reduce_seconds) * len(measured.reducers)
    trials: dict[Point, dict[str, list[Trial]]] = {point: {} for point in points}
    for _, point, name in _turns(points, 1):
        subject.on_run(f"simulating {name} with R={point.reducers}, k={point.partitions_per_reducer}")
        replayed = replay(profile, name, point, subject.job.steps[step].partition)
        trials[point][name] = [Trial.of(replayed, replayed["reduce_seconds"] + other_work / point.workers)]
    return _study(subject, step, profile, trials, (), simulated=True)


def _turns(points: Sequence[Point], repeats: int) -> Iterator[tuple[int, Point, str]]:
    """Each round starts with another strategy, so that a busy spell on the machine does not fall on one alone."""
    names = list(STRATEGIES)
    for repeat in range(repeats):
        first = repeat % len(names)
        yield from ((repeat, point, name) for point in points for name in names[first:] + names[:first])


def _warm_up(subject: Subject) -> tuple[Result, int]:
    """A run that is not counted, and the index of the step to study."""
    shuffles = [index for index, step in enumerate(subject.job.steps) if Code((), *step[1:5]).shuffled]
    if not shuffles:
        raise UsageError(
            "this job only maps, so it has no partitions to balance. To see how its maps are shared out, "
            "use `minimr run` with --report"
        )
    if subject.step and subject.step - 1 not in shuffles:
        raise UsageError(f"--step must be a step with a shuffle: {', '.join(str(index + 1) for index in shuffles)}")
    result = subject.run("warming up", skew=BASELINE)
    steps = result.report["steps"]
    step = subject.step - 1 if subject.step else max(shuffles, key=lambda index: steps[index]["reduce_seconds"])
    if not any(reducer["records"] for reducer in steps[step]["reducers"]):
        raise UsageError(f"the maps of step {step + 1} yield no pairs, so there is nothing to compare")
    return result, step


def _profile(subject: Subject, step: int, work: float) -> Profile:
    job = copy.copy(subject.job)
    # With no partitions, the keys come out in order.
    job.steps = (*job.steps[:step], job.steps[step]._replace(reduce=Timed(job.steps[step].reduce), partition=None))
    first, second = (subject.run("timing each key", job, skew="adaptive") for _ in range(2))
    return profile_of(first, second, work)


def _odd_pair(old: str, new: str) -> str:
    if old == new:
        return f"the pair {new} another number of times"
    return f"no pair {old}" if new == "None" else f"the pair {new}, which {BASELINE} did not"


def _study(
    subject: Subject,
    step: int,
    profile: Profile,
    trials: Mapping[Point, Mapping[str, Sequence[Trial]]],
    disagreements: Sequence[str],
    simulated: bool,
) -> Study:
    total = profile.total
    heaviest = [
        HeavyKey(brief(key.key), key.records, profile.cost(key), profile.cost(key) / total) for key in profile.heaviest
    ]
    # Only the reduce's own time is sure to be spent on one worker, however the engine's is spread.
    costliest = max((key.seconds for key in profile.heaviest), default=0.0)
    comparisons = [Comparison(point, runs, costliest) for point, runs in trials.items()]
    return Study(comparisons, simulated, step + 1, len(subject.job.steps), profile.count, heaviest, disagreements)
