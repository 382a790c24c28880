"""Named tuples and frozen dataclasses as their fields, and back, so that columns of them need no pickles."""

import dataclasses
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from operator import attrgetter, itemgetter
from typing import Any

_HOOKS = ("__reduce__", "__reduce_ex__", "__getattribute__", "__getitem__")


def take_apart(kind: Any, items: Sequence[Any]) -> list[list[Any]] | None:
    """The values of each field. None for any other class, and where the fields are not all that an instance has."""
    names = _field_names(kind)
    if not names:
        return None
    is_tuple = issubclass(kind, tuple)
    if hasattr(items[0], "__dict__") and {*map(len, map(vars, items))} != {0 if is_tuple else len(names)}:
        return None
    getters = map(itemgetter, range(len(names))) if is_tuple else map(attrgetter, names)
    return [list(map(getter, items)) for getter in getters]


def rebuild(kind: Any, fields: list[list[Any]]) -> list[Any]:
    """The inverse of `take_apart`. As with a pickle, no `__init__` runs."""
    if issubclass(kind, tuple):
        return list(map(tuple.__new__, repeat(kind), zip(*fields, strict=True)))
    items = list(map(object.__new__, repeat(kind, len(fields[0]))))
    for name, values in zip(_field_names(kind), fields, strict=True):
        deque(map(object.__setattr__, items, repeat(name), values), maxlen=0)
    return items


@lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...]:
    if any(hook in vars(base) for base in kind.__mro__ if base not in (object, tuple) for hook in _HOOKS):
        return ()
    if issubclass(kind, tuple):
        return tuple(getattr(kind, "_fields", ()))
    options = getattr(kind, "__dataclass_params__", None)
    if not (options and options.frozen and options.eq and all(map(dataclasses.is_dataclass, kind.__mro__[:-1]))):
        return ()
    fields = dataclasses.fields(kind)
    slots = {name for base in kind.__mro__ for name in vars(base).get("__slots__", ())} - {"__weakref__"}
    names = tuple(field.name for field in fields)
    return names if all(field.compare for field in fields) and slots <= set(names) else ()
