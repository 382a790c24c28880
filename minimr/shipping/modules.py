"""Local modules: the user's own, which may change between runs, as against those that are installed."""

import functools
import importlib
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from minimr.pickling import MAIN, find_spec, importable
from minimr.shipping.code import imports_of

_STANDARD_LIBRARY = Path(os.__file__).parent


def is_installed(name: str) -> bool:
    """Whether a module, loaded or not, belongs to Python, to minimr or to an installed package."""
    top = name.partition(".")[0]
    if top == "minimr":
        return True
    if top in MAIN:
        return False
    spec = _spec(top)
    if spec is None:
        return False
    location = next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)
    return location is None or _was_installed(location)


@functools.cache
def _was_installed(location: str) -> bool:
    """Whether a top-level module's file or folder was put there by Python's installer or by a package manager."""
    path = Path(location)
    if path.parent in (_STANDARD_LIBRARY, _STANDARD_LIBRARY / "lib-dynload"):
        return True
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.name in _recorded(path.parent)


@functools.cache
def _recorded(folder: Path) -> set[str]:
    """The names that `pip install --target` has put in a folder."""
    records = (record.read_text(errors="replace") for record in folder.glob("*.dist-info/RECORD"))
    return {line.partition(",")[0].partition("/")[0] for record in records for line in record.splitlines()}


def _spec(name: str) -> ModuleSpec | None:
    """Find a module without running it or its packages."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    package, _, last = name.rpartition(".")
    if not package:
        return find_spec(name)
    parent = _spec(package)
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(last, list(folders)) if folders else None


def source_path(name: str) -> str | None:
    """The file of a module, loaded or not."""
    spec = _spec(name)
    return spec.origin if spec and spec.has_location else None


def source(name: str) -> tuple[CodeType | None, list[str]]:
    """The code in a module's file, and the modules that it may import, at its top or inside its functions."""
    path = source_path(name)
    if path is not None:
        # Whatever is wrong with the file is for the import to report, if that ever runs.
        with suppress(OSError, SyntaxError, ValueError):
            code = _compile(Path(path).read_bytes(), path)
            return code, imports_of(code, name if Path(path).stem == "__init__" else name.rpartition(".")[0])
    return None, []


@functools.lru_cache(maxsize=1024)
def _compile(text: bytes, path: str) -> CodeType:
    return compile(text, path, "exec", dont_inherit=True)


def imported_by(function: FunctionType) -> list[str]:
    """The modules that a function's own import statements may load."""
    return imports_of(function.__code__, function.__globals__.get("__package__"))


def variables(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """A module's globals, and the data attributes of its classes under names like `Config.limit`."""
    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        yield name, value
        if isinstance(value, type) and value.__module__ == module.__name__ and not issubclass(value, Enum):
            for attribute, content in list(vars(value).items()):
                if not attribute.startswith("__") and not hasattr(type(content), "__get__"):
                    yield f"{name}.{attribute}", content


def home_of(value: object) -> tuple[str, str] | None:
    """A local module's variable that is bound to this very object, as (module, name)."""
    for module in filter(importable, loaded_local_modules()):
        for name, candidate in vars(sys.modules[module]).items():
            if candidate is value:
                return module, name
    return None


def loaded_local_modules() -> list[str]:
    loaded = list(sys.modules)
    tops = {name for name in loaded if "." not in name and name not in MAIN}
    local = {top for top in tops if _spec(top) is not None and not is_installed(top)}
    return [name for name in loaded if name.partition(".")[0] in local]


def forget_local_modules() -> None:
    """Have the next import of each local module read its file again."""
    names = loaded_local_modules()
    # Compiled extensions cannot be loaded twice, so a package that has one stays whole.
    compiled = {name.partition(".")[0] for name in names if not (source_path(name) or ".py").endswith(".py")}
    for name in names:
        if name.partition(".")[0] not in compiled:
            del sys.modules[name]
    importlib.invalidate_caches()
    linecache.checkcache()
