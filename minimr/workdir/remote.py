"""Outputs at fsspec URLs.

Such stores cannot rename a folder. So the parts are uploaded under a hidden name first, and only
when all have arrived does the old marker go, the parts move into place, and the new marker follow.
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from minimr.errors import JobError, UsageError
from minimr.formats.output.target import MARKER, PART, Target, stored_at

_UPLOAD = ".minimr-upload"


def input_within(target: Target, inputs: Iterable[str]) -> str | None:
    """An input that is the output or lies in it."""
    with _connect(target, UsageError) as (store, path):
        schemes = {store.protocol} if isinstance(store.protocol, str) else set(store.protocol)
        for name in inputs:
            url = stored_at(name)
            if url.partition("://")[0] in schemes and f"{store._strip_protocol(url)}/".startswith(f"{path}/"):
                return name
    return None


def contents(target: Target) -> list[str] | None:
    """The names of the files in a folder; none for a file; None if there is no output."""
    with _connect(target, UsageError) as (store, path):
        is_file = store.isfile(path)
        names = [] if is_file else _names(store, path)
    if (names and target.single) or (is_file and not target.single):
        raise UsageError(f"The output {target.path} already exists as a {'file' if is_file else 'folder'}.")
    if is_file:
        return []
    if f"{_UPLOAD}/{MARKER}" in names and MARKER not in names:  # a run died while it moved its parts in
        names = [name for name in names if not PART.fullmatch(name)]
    return [name for name in names if not name.startswith(f"{_UPLOAD}/")] or None


def probe(target: Target) -> None:
    """Writes and removes an empty file, so that a missing bucket or permission shows before the job, not after."""
    with _connect(target, UsageError) as (store, path):
        name = _beside(path) + "-probe" if target.single else f"{path}/{_UPLOAD}/probe"
        store.put_file(os.devnull, name)
        store.rm_file(name)


def upload(new: str, target: Target, check: Callable[[], object]) -> None:
    """Copies a local file or folder to the target. `check` may still object just before anything is replaced."""
    with _connect(target, JobError) as (store, path):
        if target.single:
            _send(store, {new: _beside(path)}, check)
            _move(store, _beside(path), path)
            return
        names = [*sorted(set(os.listdir(new)) - {MARKER}), MARKER]
        _send(store, {os.path.join(new, name): f"{path}/{_UPLOAD}/{name}" for name in names[:-1]}, check)
        store.pipe_file(f"{path}/{_UPLOAD}/{MARKER}", b"")  # from here on, parts without a marker are known as ours
        stale = set(_names(store, path)) - {f"{_UPLOAD}/{name}" for name in names}
        for name in sorted(stale, key=lambda name: name != MARKER):
            store.rm_file(f"{path}/{name}")
        for name in names:
            _move(store, f"{path}/{_UPLOAD}/{name}", f"{path}/{name}")
        if store.isdir(f"{path}/{_UPLOAD}"):
            store.rmdir(f"{path}/{_UPLOAD}")


def _beside(path: str) -> str:
    parent, name = posixpath.split(path)
    return posixpath.join(parent, f"{_UPLOAD}-{name}")


def _send(store: Any, files: dict[str, str], check: Callable[[], object]) -> None:
    """Uploads all the files, or leaves none."""
    sent = []
    try:
        for source, destination in files.items():
            store.put_file(source, destination)
            sent.append(destination)
        check()
    except BaseException:
        for destination in sent:
            with suppress(Exception):
                store.rm_file(destination)
        raise


def _move(store: Any, source: str, destination: str) -> None:
    if store.async_impl:  # an object store, whose `mv` would take brackets and stars in a name for a pattern
        store.cp_file(source, destination)
        store.rm_file(source)
    else:
        store.mv(source, destination)


def _names(store: Any, path: str) -> list[str]:
    store.invalidate_cache()
    names = (name.removeprefix(f"{path}/") for name in store.find(path))
    return [name for name in names if name and name != path]


@contextmanager
def _connect(target: Target, failure: type[JobError]) -> Iterator[tuple[Any, str]]:
    """The store and the path in it. Each client library has errors of its own; they leave as `failure`."""
    try:
        import fsspec
    except ImportError:
        raise UsageError(f"Writing to {target.path} needs fsspec: pip install 'minimr[remote]'") from None
    try:
        store, path = fsspec.url_to_fs(target.path)
        store.invalidate_cache()
        yield store, path.rstrip("/")
    except JobError:
        raise
    except Exception as error:
        raise failure(f"Cannot write the output {target.path}: {type(error).__name__}: {error}") from error
