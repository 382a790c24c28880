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

from minimr.pickling import find_spec
from minimr.shipping.code import imports_of

_STANDARD_LIBRARY = Path(os.__file__).parent


def is_installed(name: str) -> bool:
    """Whether a module, loaded or not, belongs to Python, to minimr or to an installed package."""
    top = name.partition(".")[0]
    if top == "minimr":
        return True
    if top in ("__main__", "__mp_main__"):
        return False
    spec = _spec(top)
    if spec is None:
        return False
    location = next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)
    return location is None or _holds_installations(os.path.dirname(location))


@functools.cache
def _holds_installations(folder: str) -> bool:
    path = Path(folder)
    return (
        path in (_STANDARD_LIBRARY, _STANDARD_LIBRARY / "lib-dynload")
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or any(path.glob("*.dist-info"))  # pip install --target
    )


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


def forget_local_modules() -> None:
    """Have the next import of each local module read its file again."""
    tops = {name for name in list(sys.modules) if "." not in name and name != "__main__"}
    local = {top for top in tops if _spec(top) is not None and not is_installed(top)}
    names = [name for name in list(sys.modules) if name.partition(".")[0] in local]
    # Compiled extensions cannot be loaded twice, so a package that has one stays whole.
    compiled = {name.partition(".")[0] for name in names if not (source_path(name) or ".py").endswith(".py")}
    for name in names:
        if name.partition(".")[0] not in compiled:
            del sys.modules[name]
    importlib.invalidate_caches()
    linecache.checkcache()
