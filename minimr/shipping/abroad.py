"""A parcel for another machine, which has its own `sys.path` and environment, and maybe not the user's files."""

import os
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from minimr.shipping import modules
from minimr.shipping.parcel import Parcel


@dataclass(frozen=True, repr=False)
class Export:
    parcel: Parcel
    sources: dict[str, dict[str, bytes]]  # the local modules' files, by the folder that they are imported from


def export(parcel: Parcel) -> Export:
    """Add the local modules, and take out the environment, which may hold secrets."""
    sources: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    # The job may never name a module whose objects are among its input.
    for name in sorted({*parcel.modules, *modules.loaded_local_modules()}):
        if found := modules.source_path(name):
            path = Path(found).absolute()
            with suppress(OSError, IndexError):  # A node that does need it says that it is missing.
                root = path.parents[name.count(".") + (path.stem == "__init__")]
                sources[str(root)][str(path.relative_to(root))] = path.read_bytes()
    return Export(replace(parcel, path=(), environ={}, sender=""), dict(sources))


def receive(export: Export, folder: str) -> Parcel:
    """The parcel for this machine's workers. Modules that it lacks are written below `folder`."""
    roots = []
    for number, (root, files) in enumerate(export.sources.items()):
        if not _has(root, files):  # The originals are better, since data may lie beside them.
            root = os.path.join(folder, str(number))
            for name, content in files.items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_bytes(content)
        roots.append(root)
    cwd = export.parcel.cwd if os.path.isdir(export.parcel.cwd) else os.getcwd()
    return replace(export.parcel, path=(*roots, *sys.path), cwd=cwd, environ=dict(os.environ))


def _has(root: str, files: dict[str, bytes]) -> bool:
    try:
        return all(Path(root, name).read_bytes() == content for name, content in files.items())
    except OSError:
        return False
