"""What a function refers to, by its bytecode."""

import dis
import functools
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from itertools import accumulate
from types import CodeType, FunctionType
from typing import Any


def nested(code: CodeType) -> Iterator[CodeType]:
    """A block of code, and those of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def closure_of(function: FunctionType) -> dict[str, Any]:
    """The variables of enclosing functions that a function uses, and that have a value."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            variables[name] = cell.cell_contents
    return variables


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The global variables that a function uses, and that have a value."""
    namespace = function.__globals__
    return {name: namespace[name] for name in _global_names(function.__code__) if name in namespace}


@functools.lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> list[str]:
    steps = (step for block in nested(code) for step in dis.get_instructions(block))
    return sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})


def names_in(code: CodeType) -> set[str]:
    """The names by which a block might reach into a module."""
    return {name for block in nested(code) for name in (*block.co_names, *block.co_consts) if isinstance(name, str)}


@functools.lru_cache(maxsize=4096)
def imports_of(code: CodeType, package: str | None) -> list[str]:
    """The names that a block's import statements may load as modules, their packages included."""
    names: set[str] = set()
    for block in nested(code):
        if dis.opmap["IMPORT_NAME"] not in block.co_code[::2]:
            continue
        steps = [step for step in dis.get_instructions(block) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):  # a relative import outside a package
                    module = resolve_name("." * level.argval + step.argval, package)
                    names.update(accumulate(module.split("."), "{}.{}".format))
                    names.update(f"{module}.{member}" for member in members.argval or ())
    return sorted(names)
