"""What the master, the driver and the tasks say to each other.

All work is a half-open range of *positions*: byte strings that the master only ever compares.
For a map they stand for places in the input; for a reduce they are encoded keys.
"""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

Phase: TypeAlias = Literal["map", "merge", "reduce"]

START, END = b"", b"\xff"  # below and above every encoded key
PARTITION_BYTES = 4  # a partitioned key starts with its partition's number
SMALLEST_PAGE = 64 << 10


def partition_start(number: int) -> bytes:
    return number.to_bytes(PARTITION_BYTES)


def partition_at(position: bytes) -> int:
    return int.from_bytes(position[:PARTITION_BYTES])


def just_after(key: bytes) -> bytes:
    """The position above an encoded key and all its values, and below every greater key."""
    return key + END


class Mark(NamedTuple):
    """A position, and how much work lies from there to the next mark."""

    position: bytes
    size: int


class Message(Struct, frozen=True):
    """Anything that is sent or journalled."""


# Files that tasks leave behind. `node` is the machine that has the file, or "" for the master's own.


class Run(Message, frozen=True):
    """A spill: pages of sorted rows, then their index, whose checksum is the digest."""

    path: str
    node: str
    size: int
    index_at: int
    digest: int
    records: int
    weight: int  # the memory that its rows take while they are sorted


class Piece(Message, frozen=True):
    """The output of one attempt. Parts are assembled from pieces."""

    path: str
    node: str
    size: int
    digest: int
    records: int


class Shape(Message, frozen=True):
    """How a step's runs are laid out."""

    partitions: int  # 0 if the keys are only sorted
    ranges: int  # about how many will be read from each run
    samples: int  # keys to report from each run; 0 reports the size of each partition instead
    buffer: int  # the weight of the rows that one worker may hold
    fan_in: int  # the most runs that are read together

    def page_weight(self, run_weight: int) -> int:
        """A page of every run must fit in memory, and a range should not read much that is not its own."""
        return max(SMALLEST_PAGE, min(self.buffer // self.fan_in, run_weight // self.ranges // 2))


# From the master to a worker


class Task(Message, frozen=True):
    attempt: int
    phase: Phase
    lo: bytes
    hi: bytes
    runs: tuple[Run, ...] = ()  # in input order
    watch: bytes | None = None  # a crash came near here, so leave a trace of each record
    blamed: dict[bytes, str] = {}  # records that must not be tried again, and why
    strict: bool = False  # check each pair as it is yielded, so that an error can name its record


# From a worker to the master: the events


class Joined(Message, frozen=True):
    worker: int
    node: str = ""
    pid: int = 0
    holds: frozenset[int] = frozenset()  # the holdings of input that its node can read


class Usage(Message, frozen=True):
    """What a worker's process has taken so far."""

    cpu_seconds: float
    memory: int


class Progress(Message, frozen=True):
    attempt: int
    fraction: float
    pulse: int  # changes whenever anything moves
    restart: float | None = None  # the seconds that another worker would need to get here; None before any record


class Heartbeat(Message, frozen=True):
    worker: int
    progress: Progress | None = None


class Skipped(Message, frozen=True):
    """A bad record. A key travels as its pickle."""

    error: str
    place: str  # in words
    path: str | None = None
    line: int | None = None
    key: bytes | None = None


class KeyCost(Message, frozen=True):
    """What one key cost its reducer."""

    position: bytes
    label: str
    records: int
    bytes: int
    seconds: float


class Spent(Message, frozen=True):
    """The seconds for which one of the user's functions was seen running."""

    role: str  # the argument of the job that it ran under, such as "map"
    function: str
    place: str
    own: float  # with the libraries that it calls, but without the user's other functions
    total: float


class Reads(Message, frozen=True):
    """The bytes that were read on a cluster, and how many of them from the reader's own node."""

    input: int = 0
    local_input: int = 0
    spills: int = 0
    local_spills: int = 0
    prefetched: int = 0  # of the other spills: those that had come over while the maps ran


class Outcome(Message, frozen=True):
    """What an attempt made of its range."""

    seconds: float = 0.0
    records: int = 0  # that it took in
    bytes: int = 0
    runs: tuple[Run, ...] = ()
    piece: Piece | None = None
    counters: dict[str, int | float] = {}
    skipped: tuple[Skipped, ...] = ()
    samples: tuple[Mark, ...] = ()  # of the keys that a map wrote, weighted
    key_kinds: tuple[tuple[int, str], ...] = ()  # which input yielded what sort of key
    costly: tuple[KeyCost, ...] = ()
    spent: tuple[Spent, ...] = ()
    reads: Reads | None = None


class Done(Message, frozen=True):
    """An attempt ended well. If it was stopped, `rest` divides what it left, from the cut on."""

    worker: int
    attempt: int
    outcome: Outcome
    rest: tuple[Mark, ...] = ()


Cause: TypeAlias = Literal[
    "raised",  # by the user's code: it may be passing
    "unplaced",  # a bad pair came to light after its record had gone by
    "lost",  # a run is missing or damaged
    "stale",  # a piece of the step before is missing or damaged
    "fatal",  # no retry can help
]


class Failed(Message, frozen=True):
    worker: int
    attempt: int
    cause: Cause
    error: str
    position: bytes | None = None  # of the record at fault
    path: str = ""  # of the file that is lost or stale


class Trace(Message, frozen=True):
    """Where a worker was, left where it outlasts a crash: a block's start, or exactly one record."""

    position: bytes
    exact: bool
    where: str


class Died(Message, frozen=True):
    worker: int
    how: str  # "was killed by SIGSEGV"
    killed: bool = False  # from outside, so that no record is to blame
    trace: Trace | None = None
    stack: str = ""  # the user's frames, if it could print them


class NodeLost(Message, frozen=True):
    """A machine has gone, with its workers and its files."""

    node: str


class Lost(Message, frozen=True):
    """A committed file is missing or damaged."""

    path: str


class Tick(Message, frozen=True):
    """Time has passed."""


Event: TypeAlias = Joined | Heartbeat | Done | Failed | Died | NodeLost | Lost | Tick


# The journal's entries


class Commit(Message, frozen=True):
    """The one outcome that counts for a range."""

    phase: Phase
    lo: bytes
    hi: bytes
    outcome: Outcome
    reducer: int = 0


Entry: TypeAlias = Commit | Lost


# From the master to the driver: the commands. A journal entry is the command to record it.


class Start(Message, frozen=True):
    worker: int
    task: Task


class Stop(Message, frozen=True):
    """End at the next record or key, and divide what is left into about so many pieces."""

    worker: int
    attempt: int
    pieces: int


class Kill(Message, frozen=True):
    """Replace this worker. The backend answers with `Died`."""

    worker: int


class Delete(Message, frozen=True):
    files: tuple[Run | Piece, ...]


class Prefetch(Message, frozen=True):
    """Have a node copy some ranges of other nodes' runs, since it is likely to reduce them."""

    node: str
    runs: tuple[Run, ...]
    ranges: tuple[tuple[bytes, bytes], ...]


Command: TypeAlias = Start | Stop | Kill | Delete | Prefetch | Entry
