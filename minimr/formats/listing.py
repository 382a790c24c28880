"""From a file, folder, glob or URL to the files that it means."""

import fnmatch
import os
import re
import stat
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from minimr.errors import UsageError

# These name another file in every process, even when a regular file stands behind them.
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")
# What the various remote stores call the field that changes with a file's content.
_VERSION_FIELDS = ("ETag", "etag", "mtime", "LastModified", "last_modified")


class NoMatch(UsageError):
    """An input stands for no file."""


class File(Struct, frozen=True, gc=False):
    """An input as it was when listed. A pipe or device has size -1; `stamp` changes when the content does."""

    path: str
    size: int
    stamp: str
    name: str | None = None

    @property
    def label(self) -> str:
        """What `map` gets and errors show."""
        return self.path if self.name is None else self.name


def list_files(spec: str | os.PathLike[str]) -> list[File]:
    """The files that a file name, folder, glob or fsspec URL stands for, sorted by name."""
    spec = os.fspath(spec)
    try:
        found = {file.path: file for file in (_remote(spec) if is_url(spec) else _local(spec))}
    except OSError as error:
        raise UsageError(f"cannot read the input {error.filename or spec}: {error.strerror or error}") from None
    if not found:
        raise NoMatch(f"the input {spec!r} matches no file")
    return [found[path] for path in sorted(found)]


def is_url(path: str) -> bool:
    return "://" in path


def local_stamp(status: os.stat_result) -> str:
    return str(status.st_mtime_ns)


def remote_stamp(info: Mapping[str, Any]) -> str:
    return next((str(info[field]) for field in _VERSION_FIELDS if field in info), "")


def filesystem(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, with no memory of earlier listings, and the path within it."""
    try:
        import fsspec

        system, path = fsspec.url_to_fs(url)
    except ImportError as error:
        raise UsageError(f"{url} needs the extra minimr[remote] and its store's fsspec driver: {error}") from None
    except Exception as error:  # A driver may already open its archive, or connect.
        raise UsageError(f"cannot read the input {url}: {error}") from None
    system.invalidate_cache()
    return system, path


def _left_out(name: str) -> bool:
    return name.startswith(".") or name == "_SUCCESS"


def _is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def _local(spec: str) -> Iterator[File]:
    if not os.path.lexists(spec):
        spec = os.path.expanduser(spec)
    if _is_glob(spec) and not os.path.lexists(spec):
        paths = _glob("/" if spec.startswith("/") else "", re.split("/+", spec.lstrip("/")))
    else:
        paths = iter([spec])
    for path in paths:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _files_under(path)
        elif stat.S_ISREG(status.st_mode) and not path.startswith(_DESCRIPTORS):
            yield File(path, status.st_size, local_stamp(status))
        else:
            yield File(path, -1, "")


def _files_under(root: str) -> Iterator[File]:
    for _, entries in _walk(root):
        for entry in entries:
            if entry.is_file():
                status = entry.stat()
                yield File(entry.path, status.st_size, local_stamp(status))


def _walk(folder: str, ancestors: tuple[tuple[int, int], ...] = ()) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """Yield a folder and all below it, each with its entries. Links are followed, unless they lead in a circle."""
    status = os.stat(folder or ".")
    identity = (status.st_dev, status.st_ino)
    if identity in ancestors:
        return
    entries = [entry for entry in _entries(folder) if not _left_out(entry.name) and _leads_somewhere(entry)]
    yield folder, entries
    for entry in entries:
        if entry.is_dir():
            yield from _walk(os.path.join(folder, entry.name), (*ancestors, identity))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder or ".") as entries:
        return list(entries)


def _leads_somewhere(entry: os.DirEntry[str]) -> bool:
    if entry.is_symlink() and not os.path.exists(entry.path):
        warnings.warn(f"left out {entry.path!r}: it is a broken link", stacklevel=1)
        return False
    return True


def _glob(base: str, parts: list[str]) -> Iterator[str]:
    """Match like the `glob` module, which would follow links in circles and pass over unreadable folders."""
    if not parts:
        yield base
        return
    if not os.path.isdir(base or "."):
        return
    part, *rest = parts
    if part == "**":
        matches = [folder for folder, _ in _walk(base)] if rest else [base or "."]
    elif _is_glob(part) and not os.path.lexists(os.path.join(base, part)):
        entries = [entry for entry in _entries(base) if fnmatch.fnmatchcase(entry.name, part)]
        wanted = [entry for entry in entries if part.startswith(".") or not _left_out(entry.name)]
        matches = [os.path.join(base, entry.name) for entry in wanted if _leads_somewhere(entry)]
    else:
        matches = [os.path.join(base, part)]
    for match in matches:
        yield from _glob(match, rest)


def _remote(url: str) -> Iterator[File]:
    system, path = filesystem(url)
    # What surrounds the path, such as a host or a chained URL, must surround each file's path too.
    before, found, after = url.rpartition(path)
    after = after.lstrip("/")
    try:
        infos = list(_remote_infos(system, path))
    except Exception as error:  # Each driver has errors of its own, for credentials and the network.
        raise UsageError(f"cannot read the input {url}: {error}") from None
    for info in infos:
        if info["size"] is None:
            raise UsageError(f"cannot read the input {url}: its server does not tell its size; download it first")
        name = before + info["name"] + after if found else system.unstrip_protocol(info["name"])
        yield File(name, info["size"], remote_stamp(info))


def _remote_infos(system: Any, path: str) -> Iterator[Mapping[str, Any]]:
    if system.exists(path):
        root, matches = path, [system.info(path)]
    else:
        root = path[: min((path.index(mark) for mark in "*?[" if mark in path), default=0)].rpartition("/")[0]
        matches = list(system.glob(path, detail=True).values()) if _is_glob(path) else []
    for match in matches:
        infos = system.find(match["name"], detail=True).values() if match["type"] == "directory" else [match]
        for info in infos:
            below_root = info["name"][len(root) :].split("/")
            # Consoles stand in for a folder with an empty object whose name ends in a slash.
            if not info["name"].endswith("/") and not any(map(_left_out, below_root)):
                yield info
