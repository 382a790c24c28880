"""Pickles that mean the same in the parent and in every worker.

A class that workers cannot import (one from `__main__`, or a local one) travels by value. Repeating it in every
value would be slow, and loading it would overwrite the original. So the parent gives each such class a token and
keeps it for good, a job carries the definitions, and values carry only the token.

A class that is born in a worker has no token that other processes know, so it travels inside each value.
"""

import functools
import io
import itertools
import marshal
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import _dynamic_class_reduce

from minimr.errors import JobError

PROTOCOL = 5
MAIN = ("__main__", "__mp_main__")
CachedFunction: type[Any] = type(functools.cache(len))
NAMED = (type, FunctionType, CachedFunction)  # what pickle would refer to by module and name

_HEAP_TYPE = 1 << 9
_ENUM_INTERNALS = {"_name_", "_value_", "_sort_order_", "__objclass__"}
_MODULE_INTERNALS = {"__builtins__", "__loader__", "__spec__"}
# Each process has its own. Copies of the parent's would, for one, give all workers the same random numbers.
_PER_PROCESS = {
    "sys": ("stderr", "stdout"),
    "os": ("environ",),
    "dataclasses": ("MISSING",),
    "random": ("_inst",),
    "numpy.random.mtrand": ("_rand",),
}

_lock = threading.RLock()
_classes: dict[str, type] = {}
_tokens: dict[type, str] = {}
_definitions: dict[str, bytes] = {}  # of classes that a worker loads only if it meets their token
_complete: weakref.WeakSet[type] = weakref.WeakSet()  # classes that loading must leave as they are
_shortcuts: dict[Any, Any] = {}  # how `freeze` reduces each class and function that it has met
_in_worker = False


# What travels by name


def find_spec(name: str) -> ModuleSpec | None:
    """Where a process that has not imported it yet would find a top-level module."""
    return _search(name, tuple(sys.path))


@functools.cache
def _search(name: str, path: tuple[str, ...]) -> ModuleSpec | None:
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def forget_specs() -> None:
    """Files may have come or gone since the last job."""
    _search.cache_clear()


def importable(name: str) -> bool:
    """Whether a worker that imports this name gets the module that is loaded here."""
    lineage = list(itertools.accumulate(name.split("."), "{}.{}".format))
    if lineage[0] in MAIN or sys.modules.get(name) is None:
        return False
    specs = [getattr(sys.modules.get(ancestor), "__spec__", None) for ancestor in lineage]
    # A module that runs a job while it is being imported would run it again in each worker.
    if any(getattr(spec, "_initializing", False) for spec in specs):
        return False
    if lineage[0] in sys.stdlib_module_names and specs[0] is not None:
        return True
    found = find_spec(lineage[0])
    return found is not None and found.origin == getattr(specs[0], "origin", None)


def by_name(obj: Any) -> bool:
    """Whether workers can import this class or function."""
    if isinstance(obj, type):
        if obj in _tokens:
            return False
        if not obj.__flags__ & _HEAP_TYPE:
            return True
    try:
        found = functools.reduce(getattr, obj.__qualname__.split("."), sys.modules[obj.__module__])
    except (KeyError, AttributeError):
        return False
    return found is obj and importable(obj.__module__)


# Tokens


def class_token(cls: type) -> str:
    """A name for a class that is the same in all of a job's processes, and in a rerun of the script."""
    if cls not in _tokens and cls not in _shortcuts:
        if by_name(cls):
            _shortcuts[cls] = NotImplemented
        elif not _in_worker:
            register(cls)
    return _tokens.get(cls) or f"{cls.__module__}:{cls.__qualname__}"


def register(cls: type) -> str:
    """Give a class that travels by value its token, which counts the classes of that name."""
    with _lock:
        if cls not in _tokens:
            candidates = (f"{cls.__module__}:{cls.__qualname__}#{n}" for n in itertools.count(1))
            _bind(next(token for token in candidates if token not in _classes and token not in _definitions), cls)
            _complete.add(cls)
        return _tokens[cls]


def registered() -> list[type]:
    """Every class that a value frozen so far, here or by a worker, may refer to."""
    return list(_tokens)


def adopt(definitions: Mapping[str, bytes]) -> None:
    """Make this process a worker of a new job: forget all tokens, and take these definitions."""
    global _in_worker
    with _lock:
        _in_worker = True
        for table in (_classes, _tokens, _shortcuts, _definitions):
            table.clear()
        _definitions.update(definitions)


def _bind(token: str, cls: type) -> None:
    _classes[token] = cls
    _shortcuts[cls] = _class, (token,)
    _tokens[cls] = token


def _class(token: str) -> type:
    if token not in _classes:
        with _lock:
            if token not in _definitions:
                raise JobError(f"the class {token} did not reach this process: it, or what it uses, cannot be pickled")
            if token not in _classes:
                pickle.loads(_definitions[token])
    return _classes[token]


# Any object


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Cloudpickle, with tokens for classes and without its silent losses."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, PROTOCOL, **options)
        self._per_process = {
            id(getattr(sys.modules[module], name, self)): (module, name)
            for module, names in _PER_PROCESS.items()
            for name in names
            if module in sys.modules
        }

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if issubclass(kind, type):
            return super().reducer_override(obj) if by_name(obj) else self.reduce_class(obj)
        if id(obj) in self._per_process:
            return imported, self._per_process[id(obj)]
        if kind is FunctionType and not by_name(obj):
            return self._dynamic_function_reduce(obj)
        if kind is CodeType:  # Cloudpickle drops the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(obj, 2),)
        if kind is CachedFunction and not by_name(obj):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if kind is functools.cached_property:
            return kind, (obj.func,), {"attrname": obj.attrname}
        if kind is ModuleType and not importable(obj.__name__):
            return kind, (obj.__name__,), {k: v for k, v in vars(obj).items() if k not in _MODULE_INTERNALS}
        if kind is io.TextIOWrapper:
            raise TypeError("cannot pickle an open file")
        return NotImplemented

    def reduce_class(self, cls: type) -> Any:
        """Reduce a class that travels by value: to its token if other processes will know that."""
        if _in_worker and cls not in _tokens:
            return definition(cls, None)
        return _class, (register(cls),)


def definition(cls: type, token: str | None) -> tuple[Any, ...]:
    """Reduce a class to what builds it, in a process that does not have it yet."""
    make, (*arguments, tracker, extra), state, _, _, set_state = _dynamic_class_reduce(cls)
    members = {}
    if issubclass(cls, Enum):
        members = {name: member_attributes(member) for name, member in cls.__members__.items()}
    elif "__slots__" in vars(cls) and not issubclass(cls, tuple):
        # Cloudpickle would give instances a __dict__, which the original class cannot load.
        arguments[-1]["__slots__"] = vars(cls)["__slots__"]
    _complete.add(cls)
    # Cloudpickle's tracker would hand a warm worker the class of an earlier job.
    arguments += [None if token else tracker, extra]
    return _outline, (token, make, arguments), (set_state, state, members), None, None, _fill


def member_attributes(member: Enum) -> dict[str, Any]:
    """What an Enum's own `__init__` or `__new__` set on a member."""
    return {name: value for name, value in vars(member).items() if name not in _ENUM_INTERNALS}


def _outline(token: str | None, make: Callable[..., type], arguments: Iterable[Any]) -> type:
    if token is None:
        return make(*arguments)
    if token not in _classes:
        _bind(token, make(*arguments))
    return _classes[token]


def _fill(cls: Any, contents: tuple[Any, Any, dict[str, dict[str, Any]]]) -> None:
    if cls in _complete:
        return
    set_state, state, members = contents
    set_state(cls, state)
    for name, attributes in members.items():
        vars(getattr(cls, name)).update(attributes)
    _complete.add(cls)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def imported(module: str, name: str) -> Any:
    """A module's variable, as this process has it."""
    return getattr(__import__(module, fromlist=[name]), name)


def dumps(obj: Any) -> bytes:
    """Pickle anything that can be, with tokens for classes."""
    file = io.BytesIO()
    Pickler(file).dump(obj)
    return file.getvalue()


# Values


class _DataPickler(pickle.Pickler):
    """Pickles data and instances at the speed of C, and gives up on code that has to travel by value."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, NAMED):
            return NotImplemented
        if obj not in _shortcuts:
            if isinstance(obj, type):
                class_token(obj)
            elif by_name(obj):
                _shortcuts[obj] = NotImplemented
        return _shortcuts[obj]


# Taking a pickler off this list is atomic, so neither another thread nor a nested call can get the same one.
_idle: list[tuple[Callable[[Any], None], Callable[[], None], list[bytes]]] = []
# A pickler's memo never shrinks, and clearing a big one would slow every later value.
_REUSE_BYTES = 4096


def freeze(value: Any) -> bytes:
    """Pickle a value so that `pickle.loads` reads it in any of the job's processes."""
    try:
        dump, clear_memo, chunks = tools = _idle.pop()
    except IndexError:
        chunks = []
        pickler = _DataPickler(SimpleNamespace(write=chunks.append), PROTOCOL)
        dump, clear_memo, chunks = tools = pickler.dump, pickler.clear_memo, chunks
    try:
        dump(value)
    except Exception:
        pass  # The full pickler either manages, or raises the error that is worth showing.
    else:
        data = chunks.pop()
        if chunks or len(data) > _REUSE_BYTES:
            return b"".join([*chunks, data])
        clear_memo()
        _idle.append(tools)
        return data
    return dumps(value)
