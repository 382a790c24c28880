"""What users describe a job with, beside its functions: inputs other than plain paths, and steps."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minimr.errors import UsageError
from minimr.formats import Format
from minimr.userland import check_function


@dataclass(eq=False)
class Pairs:
    """An input of `(key, value)` pairs from memory: an iterable of them, or a dict."""

    pairs: Iterable[tuple[Any, Any]] | Mapping[Any, Any]
    _used_up: bool = field(default=False, init=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.pairs, str | bytes) or not isinstance(self.pairs, Iterable):
            raise UsageError(f"Pairs takes (key, value) pairs or a dict, not {type(self.pairs).__name__}")

    def read(self) -> Iterator[Any]:
        if self._used_up:
            raise UsageError(
                "these Pairs come from an iterator that has been read before. Make it a list to read it again"
            )
        self._used_up = isinstance(self.pairs, Iterator)
        return iter(self.pairs.items() if isinstance(self.pairs, Mapping) else self.pairs)


@dataclass(frozen=True)
class Input:
    """Inputs with a format or a map of their own, which is how joins are written."""

    inputs: Any
    format: Format | None = None
    map: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        check_function("an Input's map", self.map)
        if self.format is not None:
            check_format(self.format)


def check_format(format: object) -> None:
    if isinstance(format, type) or not isinstance(format, Format):
        raise UsageError(f"format must be one such as minimr.Lines() or minimr.Csv(), not {format!r}")


class Step(NamedTuple):
    """One `Job(...)` as the user wrote it."""

    map: Callable[..., Any] | None
    reduce: Callable[..., Any] | None
    combine: Callable[..., Any] | None
    order_by: Callable[..., Any] | None
    partition: Callable[..., Any] | None
    format: Format
