"""Finds the variable that keeps a job from being pickled."""

import gc
from collections import deque
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from minimr.errors import JobError
from minimr.pickling import by_name
from minimr.shipping.code import closure_of, globals_of


def unpicklable(root: Any, culprit: Any, error: Exception) -> JobError:
    """The error for a job, `root`, whose pickling failed at `culprit`."""
    place = _place(root, culprit)
    return JobError(
        f"cannot send {place or 'the job'} to the workers: {error}\n"
        "Make files, connections, locks and the like in each worker instead: "
        "after `thing = minimr.per_worker(make_thing)`, call `thing()` inside your function."
    )


def _place(root: Any, culprit: Any) -> str | None:
    """The last variable, or else the last attribute, on the shortest way from `root` to `culprit`."""
    queue: deque[tuple[Any, str | None, str | None]] = deque([(root, None, None)])
    seen = {id(root): root}
    while queue:
        obj, variable, attribute = queue.popleft()
        if obj is culprit:
            return variable or attribute
        for part, inner_variable, inner_attribute in _parts(obj):
            if id(part) not in seen and type(part) not in (str, bytes, int, float):
                seen[id(part)] = part
                queue.append((part, inner_variable or variable, inner_attribute or attribute))
    return None


def _parts(obj: Any) -> Iterator[tuple[Any, str | None, str | None]]:
    """What is pickled with an object, each part with its description as a variable or as an attribute."""
    if isinstance(obj, ModuleType) or (isinstance(obj, type | FunctionType) and by_name(obj)):
        return
    if isinstance(obj, FunctionType):
        code = obj.__code__
        defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(obj.__defaults__ or ()), strict=False)
        for name, value in (globals_of(obj) | closure_of(obj) | dict(defaults) | (obj.__kwdefaults__ or {})).items():
            yield value, f"the variable {name!r} of {obj.__qualname__}()", None
        return
    owner = obj if isinstance(obj, type) else type(obj)
    if owner.__dictoffset__ or owner is obj:
        for name, value in vars(obj).items():
            yield value, None, f"the attribute {name!r} of {owner.__qualname__}"
    for part in gc.get_referents(obj):
        yield part, None, None
