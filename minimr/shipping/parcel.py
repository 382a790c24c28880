"""Packs a job with its surroundings, and sets both up in a worker.

Installed and local modules go by name. A local one is imported afresh for each job, and then gets those of the
parent's variables that differ from what the import gave. Everything else goes by value.
"""

import functools
import importlib
import io
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

from minimr import pickling
from minimr.shipping import modules
from minimr.shipping.blame import unpicklable
from minimr.shipping.code import names_in

_PROCESS_NONCE = os.urandom(8).hex()  # Process ids repeat across machines.


@dataclass(frozen=True)
class Variable:
    """A pickled value, and each (module, dotted name) that is bound to it."""

    places: list[tuple[str, str]]
    value: bytes


@dataclass(frozen=True, repr=False)  # The environment may hold secrets.
class Parcel:
    """An object, and all that a worker needs to load it as the parent sees it."""

    payload: bytes
    classes: dict[str, bytes]  # by token: those that are not in the payload, but that values or variables may name
    variables: tuple[Variable, ...]
    modules: tuple[str, ...]  # the local ones involved, which another machine would need
    path: tuple[str, ...]
    argv: tuple[str, ...]
    cwd: str
    environ: dict[str, str]
    sender: str


def pack(obj: Any) -> Parcel:
    """Capture an object as it is now, or raise a `JobError` that says what cannot be sent.

    Workers can also read values that were frozen before: by this process, or in an earlier job.
    """
    pickling.forget_specs()
    needs = _Needs(classes=set(pickling.registered()))
    packer = _Packer(needs, define=lambda cls: True)
    try:
        payload = packer.dumps(obj)
    except Exception as error:
        raise unpicklable(obj, packer.latest, error) from None

    classes: dict[str, bytes] = {}
    variables: dict[int, Variable] = {}
    done_classes, done_modules = packer.defined, set[str]()
    # Classes and modules each bring in more of both.
    while needs.classes - done_classes or needs.modules - done_modules:
        for cls in needs.classes - done_classes:
            done_classes.add(cls)
            with suppress(Exception):  # Most are never used; a worker that does meet the token says what is missing.
                classes[pickling.register(cls)] = _Packer(needs, define={cls}.__contains__).dumps(cls)
        for name in sorted(needs.modules - done_modules):
            done_modules.add(name)
            _capture(name, needs, variables)
        needs.add_submodules()

    return Parcel(
        payload=payload,
        classes=classes,
        variables=tuple(variables.values()),
        modules=tuple(sorted(filter(modules.source_path, needs.modules))),
        path=tuple(sys.path),
        argv=tuple(sys.argv),
        cwd=os.getcwd(),
        environ=dict(os.environ),
        sender=_this_process(),
    )


def unpack(parcel: Parcel) -> Any:
    """Load a parcel's object. Any process but its sender first drops the last job's surroundings for these."""
    if parcel.sender == _this_process():
        return pickle.loads(parcel.payload)
    _adopt_environment(parcel.environ)
    if os.path.isdir(parcel.cwd):  # Another machine may not have it.
        os.chdir(parcel.cwd)
    sys.path[:], sys.argv[:] = parcel.path, parcel.argv
    pickling.forget_specs()
    modules.forget_local_modules()
    pickling.adopt(parcel.classes)
    obj = pickle.loads(parcel.payload)
    for variable in parcel.variables:
        _restore(variable)
    return obj


def _this_process() -> str:
    return f"{_PROCESS_NONCE}:{os.getpid()}"


@dataclass
class _Needs:
    """The classes with tokens, and the local modules, that the pickles made so far refer to."""

    classes: set[type] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # that their code uses
    in_hand: set[str] = field(default_factory=set)  # the modules that they hold as objects
    submodules: set[str] = field(default_factory=set)  # that the needed packages have loaded
    _met: set[str] = field(default_factory=set)

    def add_module(self, name: str) -> None:
        if name not in self._met:
            self._met.add(name)
            if not modules.is_installed(name) and (name not in sys.modules or pickling.importable(name)):
                self.modules.add(name)
                if "." in name:
                    self.add_module(name.rpartition(".")[0])

    def add_object(self, module: ModuleType) -> None:
        self.in_hand.add(module.__name__)
        self.add_module(module.__name__)

    def add_code(self, code: CodeType | None, imports: list[str]) -> None:
        self.names |= names_in(code) if code else set()
        for name in imports:
            self.add_module(name)

    def add_submodules(self) -> None:
        """Only those that the job might reach: one in `app.jobs` must not make each worker import `app.server`."""
        for name in self.submodules:
            package, _, last = name.rpartition(".")
            if package in self.in_hand or last in self.names:
                self.add_module(name)


class _Packer(pickling.Pickler):
    """Makes one pickle and notes what it needs. Classes are in it if `define` says so, and tokens otherwise."""

    def __init__(self, needs: _Needs, define: Callable[[type], bool] = lambda cls: False) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file)
        self._needs = needs
        self._define = define
        self.defined: set[type] = set()
        self.latest: Any = None  # After a failure, this is the object that caused it.

    def dumps(self, obj: Any) -> bytes:
        self.dump(obj)
        return self._file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        self.latest = obj
        if type(obj) is object and (home := modules.home_of(obj)):
            return pickling.imported, home  # A sentinel is nothing but its identity.
        if isinstance(obj, ModuleType):
            self._needs.add_object(obj)
        elif isinstance(obj, pickling.NAMED) and isinstance(obj.__module__, str):
            self._needs.add_module(obj.__module__)
            if isinstance(obj, FunctionType):
                self._needs.add_code(obj.__code__, modules.imported_by(obj))
        return super().reducer_override(obj)

    def reduce_class(self, cls: type) -> Any:
        token = pickling.register(cls)
        if self._define(cls):
            self.defined.add(cls)
            return pickling.definition(cls, token)
        self._needs.classes.add(cls)
        return super().reduce_class(cls)


def _capture(name: str, needs: _Needs, variables: dict[int, Variable]) -> None:
    """Add a local module's variables, by the id of their values, and note the modules that it uses."""
    needs.add_code(*modules.source(name))
    if name not in sys.modules:
        return
    for label, value in modules.variables(sys.modules[name]):
        if isinstance(value, ModuleType):
            if value.__name__ == f"{name}.{label}":
                needs.submodules.add(value.__name__)
            else:
                needs.add_object(value)
            continue
        if isinstance(value, pickling.NAMED) and (value.__module__, value.__qualname__) == (name, label):
            continue  # The import defines it.
        if id(value) not in variables:
            try:
                variables[id(value)] = Variable([], _Packer(needs).dumps(value))
            except Exception:
                continue  # A connection or a lock: the worker's import makes its own.
        variables[id(value)].places.append((name, label))


def _restore(variable: Variable) -> None:
    """Bind a variable's places to the parent's value, but for those that the import made equal.

    Those keep their identity, which matters for sentinels and for whatever else the module holds them by.
    """
    load = functools.cache(lambda: pickle.loads(variable.value))
    for module, label in variable.places:
        *owners, name = label.split(".")
        owner: Any = importlib.import_module(module)
        if owners and (owner := getattr(owner, owners[0], None)) is None:  # The class has since left the file.
            continue
        with suppress(Exception):
            if _Packer(_Needs()).dumps(vars(owner)[name]) == variable.value:
                continue
        setattr(owner, name, load())


@functools.cache
def _pinned_variables() -> dict[str, str]:
    """The thread limits and hash seed that this worker was started with."""
    return {name: value for name, value in os.environ.items() if name.endswith("_THREADS") or name == "PYTHONHASHSEED"}


def _adopt_environment(environ: dict[str, str]) -> None:
    wanted = environ | _pinned_variables()
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)
    time.tzset()
