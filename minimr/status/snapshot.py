"""The one picture of a job that every view draws from. As JSON it is `Result.report`.

Times are seconds on the job's clock. No part of it grows with the number of tasks.
"""

from typing import Any, Literal, TypeAlias

from msgspec import Struct, to_builtins

from minimr.messages import Reads, Spent

State: TypeAlias = Literal["running", "done", "failed", "interrupted"]


class Flow(Struct, frozen=True):
    """How far a phase has come. The tasks of the shuffle are its merges, since reducers fetch as they go."""

    name: Literal["map", "shuffle", "reduce"]
    tasks: int
    done: int
    active: int
    fraction: float
    input_bytes: int
    done_bytes: int
    output_bytes: int
    rate: float  # bytes a second: of late, or overall once the phase has ended
    seconds_left: float | None


class Span(Struct, frozen=True):
    """An attempt, or `count` committed ones that followed each other on a worker."""

    worker: int
    phase: str
    start: float
    end: float
    fate: str  # as the master has it, or "running"
    backup: bool
    count: int = 1


class Load(Struct):
    """What one reducer has committed."""

    records: int = 0
    bytes: int = 0
    seconds: float = 0.0


class Key(Struct, frozen=True):
    label: str
    records: int
    bytes: int
    seconds: float


class StepStatus(Struct, frozen=True):
    name: str
    combinable: bool  # it has a reduce, and could have a combine
    skew: str
    started: float
    map_seconds: float
    reduce_seconds: float
    maps: int
    input_records: int
    input_bytes: int
    spills: int
    spill_bytes: int
    output_records: int
    task_seconds: float  # of the attempts that committed
    wasted_seconds: float  # of those that did not
    user_seconds: dict[str, float]  # the part of `task_seconds` for which each of the job's functions was seen running
    phases: list[Flow]
    history: list[list[float]]  # now and then: the time, and each phase's `done_bytes`
    shards: list[float]  # the fraction done of each reduce range, or group of neighbours, in key order
    reducers: list[Load]
    keys: list[Key]  # the costliest
    attempts: list[Span]
    attempts_left_out: int


class WorkerStatus(Struct, frozen=True):
    worker: int
    node: str
    pid: int
    state: str  # a phase, "idle", "died", or "replaced" if its attempt was no longer wanted
    attempts: int
    busy_seconds: float
    cpu: float | None  # in cores: of late, or overall once the job has ended
    memory: int | None
    peak_memory: int | None


class Problem(Struct, frozen=True):
    """A failed attempt, or a skipped record."""

    place: str
    error: str


class Snapshot(Struct, frozen=True):
    name: str
    state: State
    error: str | None
    started_at: float  # Unix time
    seconds: float
    records: int  # of the output
    worker_deaths: int
    retries: int
    backups: int
    cuts: int
    reads: Reads | None  # on a cluster
    local_reads: float | None  # the share of those bytes, input and spills together, that did not leave their node
    step_count: int
    steps: list[StepStatus]  # those that have begun
    workers: list[WorkerStatus]
    counters: dict[str, int | float | str]  # JSON has no NaN or infinity, so those are text
    counters_left_out: int
    errors: list[Problem]
    error_count: int
    skipped: list[Problem]
    skipped_count: int
    profile: list[Spent] | None
    diagnosis: list[str]

    def as_dict(self) -> dict[str, Any]:
        report: dict[str, Any] = to_builtins(self)
        return report
