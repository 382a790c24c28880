"""What lies behind the functions that a job is given."""

from functools import partial
from types import CodeType
from typing import Any

from minimr.userland import Batched


def name_of(function: Any) -> str:
    function = _unwrapped(function)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def body_of(function: Any) -> CodeType | None:
    """The code that a call starts in, if it is Python's."""
    function = _unwrapped(function)
    body = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return body if isinstance(body, CodeType) else None


def _unwrapped(function: Any) -> Any:
    while isinstance(function, Batched | partial):
        function = function.function if isinstance(function, Batched) else function.func
    return function
