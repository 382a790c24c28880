"""Inputs other than plain paths."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from minimr.formats import Format


@dataclass(frozen=True)
class Pairs:
    """An input of `(key, value)` pairs from memory: an iterable of them, or a dict."""

    pairs: Iterable[tuple[Any, Any]] | Mapping[Any, Any]


@dataclass(frozen=True)
class Input:
    """Inputs with a format or a map of their own, which is how joins are written."""

    inputs: Any
    format: Format | None = None
    map: Callable[..., Any] | None = None
