"""`-p name=value`: arguments for a function, converted to the types that it declares."""

import functools
import inspect
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, time
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click

from minimr.errors import UsageError

_EMPTY = inspect.Parameter.empty


def arguments_for(function: Callable[..., Any], assignments: Iterable[str]) -> dict[str, Any]:
    """The keyword arguments that assignments such as `limit=5` stand for."""
    parameters = inspect.signature(function).parameters.values()
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    catch_all = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)
    arguments = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"-p takes name=value, not {assignment!r}")
        name = name.replace("-", "_")
        parameter = named.get(name, catch_all)
        if parameter is None:
            raise UsageError(f"the job has no parameter {name!r}; it takes {', '.join(named) or 'none'}")
        kind = _declared_type(function, parameter)
        try:
            arguments[name] = _convert(text, kind)
        except Exception as error:  # The type may be the user's own, and raise anything.
            raise UsageError(f"-p {name}: {text!r} is not a valid {_describe(kind)} ({error})") from None
    if missing := [name for name, p in named.items() if p.default is _EMPTY and name not in arguments]:
        raise UsageError("the job needs " + " ".join(f"-p {name}=..." for name in missing))
    return arguments


def _declared_type(function: Any, parameter: inspect.Parameter) -> Any:
    """A parameter's annotation, or else the type of its default."""
    kind = parameter.annotation
    if kind is _EMPTY:
        return str if parameter.default is _EMPTY or parameter.default is None else type(parameter.default)
    while isinstance(function, functools.partial):
        function = function.func
    # One at a time, since other annotations may name what is imported only for type checkers.
    try:
        while isinstance(kind, str):
            kind = eval(kind, getattr(inspect.unwrap(function), "__globals__", {}))
    except Exception as error:
        raise UsageError(f"-p {parameter.name}: cannot make out its type, {kind!r}: {error}") from None
    return kind


def _convert(text: str, kind: Any) -> Any:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        return _convert(text, arguments[0])
    if origin in (Union, UnionType):
        return _first_that_fits(text, arguments)
    if origin is Literal:
        return _choose(text, {str(choice): choice for choice in arguments})
    if origin in (str, Any, object):
        return text
    if origin is bool:
        return click.BOOL.convert(text, None, None)
    if origin is bytes:
        return text.encode(errors="surrogateescape")
    if origin in (list, tuple, set, frozenset):
        items = text.split(",") if text else []
        fixed = origin is tuple and arguments and ... not in arguments
        kinds = arguments if fixed else (arguments[:1] or (str,)) * len(items)
        if len(items) != len(kinds):
            raise ValueError(f"give {len(kinds)} values with commas between them")
        return origin(map(_convert, items, kinds))
    if origin is dict:
        return dict(json.loads(text))
    if isinstance(origin, type) and issubclass(origin, Enum):
        return _choose(text, {str(member.value): member for member in origin} | dict(origin.__members__))
    if isinstance(origin, type) and issubclass(origin, date | time):
        return origin.fromisoformat(text)
    return origin(text)


def _first_that_fits(text: str, kinds: tuple[Any, ...]) -> Any:
    if NoneType in kinds and text == "None":
        return None
    # Any text fits `str`, so that comes last.
    *others, last = sorted((kind for kind in kinds if kind is not NoneType), key=lambda kind: kind is str)
    for kind in others:
        with suppress(Exception):
            return _convert(text, kind)
    return _convert(text, last)


def _choose(text: str, choices: dict[str, Any]) -> Any:
    if text not in choices:
        raise ValueError(f"choose from {', '.join(choices)}")
    return choices[text]


def _describe(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) else str(kind).replace("typing.", "")
