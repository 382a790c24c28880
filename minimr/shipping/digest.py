"""A digest of a job's code and parameters.

It is the hash of a pickle that is never loaded. In that pickle, whatever varies from process to process (the order
of sets, line numbers, which strings are one object) is replaced by a description that does not.
"""

import itertools
import marshal
import pickle
import sys
from enum import Enum
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import xxhash

from minimr import pickling
from minimr.shipping import modules
from minimr.shipping.code import closure_of, globals_of, names_in

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_BULK = 64  # From this length, it pays to check whether a container holds only scalars.
# Caches that Python fills as it goes, and text that may hold addresses or line numbers.
_INCIDENTAL = {"__doc__", "__firstlineno__", "__slotnames__", "__dict__", "__weakref__", "_value2member_map_"}


def fingerprint(obj: Any) -> str:
    """A digest that changes with the code and data reachable from `obj`, but not with comments or the process."""
    digest = xxhash.xxh3_128()
    describer = _Describer(digest)
    describer.dump(obj)
    while parts := describer.parts_of_modules():
        describer.dump(parts)
    return digest.hexdigest()


class _Describer(pickling.Pickler):
    def __init__(self, digest: xxhash.xxh3_128) -> None:
        super().__init__(SimpleNamespace(write=digest.update))
        self.fast = True  # No memo: `persistent_id` keeps one, of just the objects whose identity is stable.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._modules: set[str] = set()  # the user's own, met so far
        self._names: set[str] = set()  # by which the code met so far might reach into a module
        self._done: set[tuple[str, str]] = set()

    def parts_of_modules(self) -> list[Any]:
        """What the code described so far may use of the user's modules, and has not been returned before."""
        parts: list[Any] = []
        for module in sorted(self._modules):
            if module in sys.modules:
                namespace = vars(sys.modules[module])
                for name in sorted(self._names & namespace.keys()):
                    if not name.startswith("__") and (module, name) not in self._done:
                        self._done.add((module, name))
                        parts.append((module, name, namespace[name]))
            elif (module, "") not in self._done:
                self._done.add((module, ""))
                code, imports = modules.source(module)
                self._meet(imports)
                parts.append(code)
        return parts

    def persistent_id(self, obj: Any) -> Any:
        """A description to write in place of an object, or `None` to write the object as it is."""
        kind = type(obj)
        if kind in _SCALARS or (kind is tuple and len(obj) < _BULK):
            return None
        if kind is CodeType:
            return self._code(obj)
        if kind is not frozenset:  # Like tuples, these are shared or not as the compiler pleases.
            if id(obj) in self._seen:
                return self._seen[id(obj)][0]
            self._seen[id(obj)] = len(self._seen), obj
        if kind in (list, tuple, dict):
            return _bulk(obj)
        if isinstance(obj, set | frozenset):
            return kind, _in_order(obj), getattr(obj, "__dict__", None)
        if isinstance(obj, type):
            return self._class(obj)
        if kind is FunctionType:
            return self._function(obj)
        if kind is pickling.CachedFunction:
            return "cached", obj.__wrapped__
        if isinstance(obj, ModuleType):
            self._meet([obj.__name__])
            return "module", obj.__name__
        if isinstance(obj, Enum):
            return kind, obj.name, obj.value, pickling.member_attributes(obj)
        return None

    def reducer_override(self, obj: Any) -> Any:
        try:
            reduction = super().reducer_override(obj)
            if reduction is NotImplemented:
                reducer = self.dispatch_table.get(type(obj))
                reduction = reducer(obj) if reducer else obj.__reduce_ex__(pickling.PROTOCOL)
        except Exception:
            reduction = type(obj).__qualname__  # A local module's connection or lock, which each worker makes anew.
        return (str, (reduction,)) if isinstance(reduction, str) else reduction

    def _meet(self, names: list[str]) -> None:
        self._modules.update(name for name in names if not modules.is_installed(name))

    def _class(self, cls: type) -> Any:
        # Spills hold the token, so a run that would give the class another one cannot go on from them.
        token = pickling.class_token(cls)
        if pickling.by_name(cls) and modules.is_installed(cls.__module__):
            return token
        return token, type(cls), cls.__bases__, sorted(item for item in vars(cls).items() if item[0] not in _INCIDENTAL)

    def _function(self, function: FunctionType) -> Any:
        # A library's decorator takes the name of the function that it wraps, but not its globals.
        installed = modules.is_installed(function.__globals__.get("__name__") or "__main__")
        if installed and modules.is_installed(function.__module__ or "__main__") and pickling.by_name(function):
            return function.__module__, function.__qualname__
        self._meet(modules.imported_by(function))
        variables = closure_of(function), None if installed else globals_of(function)
        return function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), variables

    def _code(self, code: CodeType) -> Any:
        constants = code.co_consts
        self._names |= names_in(code)
        if "__firstlineno__" in code.co_names:  # From Python 3.13, a class's body stores its line number.
            constants = tuple(constant for constant in constants if constant != code.co_firstlineno)
        signature = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_freevars
        return code.co_code, code.co_exceptiontable, code.co_names, signature, constants


def _bulk(container: Any) -> bytes | None:
    """The digest of a long container of scalars, or of rows of scalars, made with no Python call per item."""
    if len(container) < _BULK:
        return None
    for column in (container, container.values()) if type(container) is dict else (container,):
        kinds = set(map(type, column))
        # Rows that are short cannot blow up, however often they are shared.
        if kinds <= {tuple, list} and max(map(len, column)) < _BULK:
            kinds = set(map(type, itertools.chain.from_iterable(column)))
        if not kinds <= _SCALARS:
            return None
    return xxhash.xxh3_128_digest(marshal.dumps(container, 2))  # Later versions record which objects are shared.


def _in_order(members: set[Any] | frozenset[Any]) -> list[Any]:
    return sorted(members, key=None if set(map(type, members)) in ({str}, {int}) else _rank)


def _rank(obj: Any, depth: int = 4) -> str:
    """Text that tells a set's members apart, and does not depend on hashes or addresses."""
    if type(obj) in _SCALARS:
        return repr(obj)
    if isinstance(obj, type | FunctionType):
        return f"{obj.__module__}:{obj.__qualname__}"
    if depth == 0:
        return ""
    if isinstance(obj, set | frozenset):
        return str(sorted(_rank(member, depth - 1) for member in obj))
    if isinstance(obj, tuple | list):
        parts = obj
    elif isinstance(obj, dict):
        parts = list(obj.values())
    else:
        try:
            parts = obj.__reduce_ex__(pickle.DEFAULT_PROTOCOL)[1:3]
        except Exception:
            parts = ()
    return f"{type(obj).__qualname__}({','.join(_rank(part, depth - 1) for part in parts)})"
