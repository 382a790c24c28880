"""The settings of one run: their defaults, and what each accepts."""

import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from minimr.errors import UsageError
from minimr.limits import available_memory, usable_cpus

Compression = Literal["lz4", "zstd"]

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)


class Options(TypedDict, total=False):
    """The keyword arguments of `Job.run`."""

    workers: int | str | object
    split_size: int | float | str | None
    memory: int | float | str | None
    reducers: int | None
    partitions_per_reducer: int
    skew: str
    compression: Compression | None
    attempts: int
    backups: bool
    heartbeat_timeout: float
    task_timeout: float | None
    max_bad_records: int
    overwrite: bool
    resume: bool
    work_dir: str | os.PathLike[str] | None
    progress: bool | None
    ui: bool | int
    report: str | os.PathLike[str] | None
    profile: bool
    output_format: str | None


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked settings. A size or count that is `None` is for the engine to choose."""

    workers: Any = field(default_factory=usable_cpus)  # a count, a Dask scheduler's address, a pool or a client
    split_size: int | None = None
    memory: int | None = None
    reducers: int | None = None
    partitions_per_reducer: int = 10
    skew: str = "adaptive"
    compression: Compression | None = None
    attempts: int = 4
    backups: bool = True
    heartbeat_timeout: float = 30.0
    task_timeout: float | None = None
    max_bad_records: int = 0
    overwrite: bool = False
    resume: bool = False
    work_dir: Path | None = None
    progress: bool = field(default_factory=_on_terminal)
    ui: bool | int = False  # or a port
    report: Path | None = None
    profile: bool = False
    output_format: str | None = None

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Check and convert what a user gave. `None` stands for a setting's default."""
        checked = {}
        for name, value in settings.items():
            if name not in _CHECKS:
                raise UsageError(f"there is no setting {name!r}; {_suggestion(name)}")
            if value is not None:
                try:
                    checked[name] = _CHECKS[name](value)
                except _Unfit as expected:
                    raise UsageError(f"{name} must be {expected}, not {value!r}") from None
        return cls(**checked)


def default_memory() -> int:
    """A job's memory budget when none is given: half of what is available."""
    return available_memory() // 2


def _suggestion(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, _CHECKS, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(_CHECKS)}"


class _Unfit(Exception):
    """A value was refused. The message says what was expected."""


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _at_least(least: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if not _is_number(value, Integral) or value < least:
            raise _Unfit(f"a whole number of at least {least}")
        return int(value)

    return check


def _size(value: Any) -> int:
    if isinstance(value, str) and (match := _SIZE.fullmatch(value)):
        number, prefix, binary = match.groups()
        value = float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower())
    if not _is_number(value) or not 1 <= value < math.inf:
        raise _Unfit("a positive number of bytes, or a size such as '16MB' or '2GiB'")
    return round(float(value))


def _seconds(value: Any) -> float:
    if not _is_number(value) or not 0 < value < math.inf:
        raise _Unfit("a positive number of seconds")
    return float(value)


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _Unfit("True or False")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise _Unfit("a string")
    return value


def _path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not (text := os.fsdecode(value)) or "://" in text:
        raise _Unfit("a local path")
    return Path(text)


def _report(value: Any) -> Path:
    if (path := _path(value)).suffix not in (".html", ".json"):
        raise _Unfit("a path that ends in .html or .json")
    return path


def _workers(value: Any) -> Any:
    if _is_number(value, Integral) and value >= 0:
        return int(value)
    if isinstance(value, str) and value.startswith(("tcp://", "tls://")):
        return value
    if isinstance(value, Real | str):
        raise _Unfit("a count from 0, a minimr.Workers pool, a Dask client or an address such as 'tcp://host:8786'")
    return value


def _compression(value: Any) -> Any:
    if value not in ("lz4", "zstd"):
        raise _Unfit("None, 'lz4' or 'zstd'")
    return value


def _ui(value: Any) -> bool | int:
    if isinstance(value, bool):
        return value
    if not _is_number(value, Integral) or not 1 <= value <= 65535:
        raise _Unfit("True, False or a port from 1 to 65535")
    return int(value)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "workers": _workers,
    "split_size": _size,
    "memory": _size,
    "reducers": _at_least(1),
    "partitions_per_reducer": _at_least(1),
    "skew": _text,
    "compression": _compression,
    "attempts": _at_least(1),
    "backups": _switch,
    "heartbeat_timeout": _seconds,
    "task_timeout": _seconds,
    "max_bad_records": _at_least(0),
    "overwrite": _switch,
    "resume": _switch,
    "work_dir": _path,
    "progress": _switch,
    "ui": _ui,
    "report": _report,
    "profile": _switch,
    "output_format": _text,
}
