"""Whether a run may write its output."""

import os
from collections.abc import Iterable
from contextlib import suppress

from minimr.errors import UsageError
from minimr.formats.listing import is_url
from minimr.formats.output.target import MARKER, PART, Target, stored_at
from minimr.workdir import folder, remote


def check_output(target: Target, inputs: Iterable[str], overwrite: bool) -> None:
    """Raises UsageError unless writing the output would harm nothing. Makes its missing parent folders."""
    try:
        if target.remote:
            clash = remote.input_within(target, inputs)
        else:
            os.makedirs(os.path.dirname(target.path), exist_ok=True)
            folder.repair(target)
            clash = _input_within(target.path, inputs)
        if clash:
            raise UsageError(f"The output {target.path} would replace the input {clash}. Choose another output.")
        check_replaceable(target, overwrite)
        if target.remote:
            remote.probe(target)
    except OSError as error:
        raise UsageError(f"Cannot write the output {target.path}: {error}") from None


def check_replaceable(target: Target, overwrite: bool) -> bool:
    """Whether something is in the output's place. Raises UsageError if it has to stay there."""
    names = remote.contents(target) if target.remote else _contents(target.path)
    if names is None:
        return False
    strangers = sorted(name for name in names if name != MARKER and not PART.fullmatch(name))
    if strangers or (names and MARKER not in names):
        reason = f"holds {strangers[0]!r}, which minimr did not write" if strangers else f"has no {MARKER} marker"
        raise UsageError(
            f"The output {target.path} already exists and {reason}, so not even overwrite replaces it. "
            "Choose another output."
        )
    if not overwrite:
        raise UsageError(f"The output {target.path} already exists. Use overwrite=True (--overwrite) to replace it.")
    return True


def _contents(path: str) -> list[str] | None:
    """The names in a folder, with a slash after any that is not a file; none for a file; None for nothing."""
    if not os.path.lexists(path):
        return None
    if os.path.isfile(path):
        return []
    if not os.path.isdir(path):
        raise UsageError(f"The output {path} already exists and is neither a file nor a folder.")
    with os.scandir(path) as entries:
        return [entry.name + ("" if entry.is_file(follow_symlinks=False) else "/") for entry in entries]


def _input_within(path: str, inputs: Iterable[str]) -> str | None:
    """An input that is the output or lies in it, under whatever name."""
    if not os.path.exists(path):
        return None
    names = os.listdir(path) if os.path.isdir(path) else []
    doomed = {_identity(place) for place in [path, *(os.path.join(path, name) for name in names)]} - {None}
    inside = os.path.join(path, "")
    for name in inputs:
        local = stored_at(name)
        if not is_url(local) and (os.path.abspath(local).startswith(inside) or _identity(local) in doomed):
            return name
    return None


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None
