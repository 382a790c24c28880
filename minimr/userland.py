"""What users' functions call, or are wrapped in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, TypeVar

from minimr.errors import UsageError

T = TypeVar("T")
_LOADING = "This happened while loading the side data of minimr.per_worker."


class Counters(dict[str, int | float]):
    def __missing__(self, name: str) -> int:
        if not isinstance(name, str):
            raise TypeError(f"a counter's name must be a str, not {type(name).__name__}")
        return 0


@dataclass
class Scope:
    """What the functions of one run share within a worker. Each attempt starts with empty counters."""

    counters: Counters = field(default_factory=Counters)
    tables: dict[Any, Any] = field(default_factory=dict)


_scope: ContextVar[Scope] = ContextVar("minimr scope")
_open_scopes: list[Scope] = []  # for the threads that a user's function starts, which inherit no context


@contextmanager
def entered(scope: Scope) -> Iterator[None]:
    token = _scope.set(scope)
    _open_scopes.append(scope)
    try:
        yield
    finally:
        _open_scopes[:] = [other for other in _open_scopes if other is not scope]
        _scope.reset(token)


def _outer_scope() -> Scope:
    """Outside a job, such as in a unit test of a map, nothing is kept."""
    return _open_scopes[-1] if _open_scopes else Scope()


def check_function(name: str, function: object) -> None:
    if function is not None and not callable(function):
        raise UsageError(f"{name} must be a function, not {type(function).__name__}")


def count(name: str, n: int | float = 1) -> None:
    """Add to a counter. Totals are exact despite retries, backups and resume."""
    if type(n) is not int and type(n) is not float:
        if not isinstance(n, Real) and getattr(n, "dtype", None) != "bool":
            raise TypeError(f"a counter takes an int or a float, not {type(n).__name__}")
        n = int(n) if isinstance(n, Integral) or not isinstance(n, Real) else float(n)
    (_scope.get(None) or _outer_scope()).counters[name] += n


def per_worker(load: Callable[[], T]) -> Callable[[], T]:
    """Make a function that returns what `load()` does, and loads it once for each worker and run."""
    check_function("what per_worker is given", load)
    return _PerWorker(load)


def came_from_loading(error: BaseException) -> bool:
    """Whether an error is the fault of side data, and not of the record that happened to need it first."""
    return _LOADING in getattr(error, "__notes__", ())


@dataclass(frozen=True, eq=False)
class _PerWorker:
    load: Callable[[], Any]

    def __call__(self) -> Any:
        tables = (_scope.get(None) or _outer_scope()).tables
        if self not in tables:
            try:
                tables[self] = self.load()
            except Exception as error:
                error.add_note(_LOADING)
                raise
        return tables[self]


@dataclass(frozen=True)
class Batched:
    function: Callable[[str, Any], Iterable[tuple[Any, Any]] | None]

    def __call__(self, path: str, batch: Any) -> Iterable[tuple[Any, Any]] | None:
        return self.function(path, batch)


def batched(function: Callable[[str, Any], Iterable[tuple[Any, Any]] | None]) -> Batched:
    """Make a map that gets many records as one Arrow array, and yields `(keys, values)` columns."""
    check_function("a batched map", function)
    return Batched(function)


def identity(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """The reduce that passes each pair on, and so only sorts."""
    for value in values:
        yield key, value
