"""The work folder of a run.

Every output has one *home*: a hidden folder beside it or, for a URL, in the temporary folder. Its
lock keeps a second run out, and the output is put together in it, one rename away from its place.
The home is also the work folder, unless `work_dir` asks for another; then it holds a link to that.
"""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self

import xxhash

from minimr.errors import UsageError
from minimr.formats.output import Target
from minimr.workdir import swap
from minimr.workdir.claim import LOCK, Busy, Claim

_ELSEWHERE = ".minimr-elsewhere"
_UNNAMED = ".minimr-unnamed-"


@dataclass(frozen=True)
class WorkDir:
    """A private folder for spills, pieces and the journal. Names that start with `.minimr` are taken."""

    _target: Target | None
    _home: Claim
    _scratch: Claim

    @classmethod
    def open(cls, target: Target | None, work_dir: str | os.PathLike[str] | None, resume: bool) -> Self:
        """Locks the folder for a run to `target`. It is empty, unless `resume` finds an earlier run's work."""
        parent = None if work_dir is None else os.path.realpath(os.path.expanduser(work_dir))
        try:
            if target is None:
                claim = _take_unnamed(parent or tempfile.gettempdir())
                return cls(None, claim, claim)
            if parent and os.path.join(parent, "").startswith(os.path.join(target.path, "")):
                raise UsageError(f"work_dir {parent} must not be inside the output {target.path}.")
            with ExitStack() as on_failure:
                home = _take_home(target)
                on_failure.callback(_leave, home)
                scratch = _take_scratch(target, home, parent, resume)
                on_failure.pop_all()
            return cls(target, home, scratch)
        except OSError as error:
            raise UsageError(f"Cannot make a work folder: {error}") from None

    @property
    def path(self) -> str:
        return self._scratch.path

    @property
    def home(self) -> str:
        """A folder of this run on the file system of a local output."""
        return self._home.path

    def size(self) -> int:
        """The bytes in the folder's files."""
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):
                    total += os.lstat(os.path.join(folder, name)).st_size
        return total

    def release(self) -> None:
        """Unlocks the folder and keeps it, for `resume`."""
        self._scratch.release()
        self._home.release()

    def remove(self) -> None:
        """Deletes the folder, unless it has been released."""
        if self._target and self._home.held:
            swap.restore(self.home, self._target.path)
        try:
            self._scratch.remove()
        finally:
            self._home.remove()


def repair(target: Target) -> None:
    """Puts back an old output that a killed run had moved aside."""
    if swap.interrupted(_home_path(target)):
        _take_home(target).release()


def _home_path(target: Target) -> str:
    if target.remote:
        return _folder_in(tempfile.gettempdir(), target, f"{os.geteuid()} {target.path}")
    parent, name = os.path.split(target.path)
    return _folder_in(parent, target, name)


def _folder_in(parent: str, target: Target, identity: str) -> str:
    name = os.path.basename(target.path)[:40]
    return os.path.join(parent, f".minimr-{xxhash.xxh3_64_hexdigest(os.fsencode(identity))[:12]}-{name}")


def _take_home(target: Target) -> Claim:
    path = _home_path(target)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        home = Claim.take(path)
    except Busy:
        raise UsageError(f"Another run is writing {target.path}. Wait for it to end, or stop it.") from None
    swap.restore(path, target.path)
    return home


def _take_scratch(target: Target, home: Claim, parent: str | None, resume: bool) -> Claim:
    link = os.path.join(home.path, _ELSEWHERE)
    wanted = _folder_in(parent, target, f"scratch {target.path}") if parent else home.path
    earlier = os.readlink(link) if os.path.islink(link) else home.path
    if resume and _holds_work(earlier):
        if parent and wanted != earlier:
            raise UsageError(f"The interrupted run's work is in {earlier}. Leave out work_dir to resume from there.")
        return home if earlier == home.path else Claim.take(earlier)
    if earlier not in (home.path, wanted):
        _reclaim(earlier)
    home.clear()
    if parent is None:
        return home
    os.makedirs(parent, exist_ok=True)
    scratch = Claim.take(wanted)
    os.symlink(wanted, link)
    if not resume:
        scratch.clear()
    return scratch


def _take_unnamed(parent: str) -> Claim:
    """A new folder for a run with no output. Nothing can resume such a run, so dead ones' folders go."""
    os.makedirs(parent, exist_ok=True)
    for name in os.listdir(parent):
        if name.startswith(_UNNAMED):
            _reclaim(os.path.join(parent, name))
    while True:
        with suppress(Busy):  # another run's sweep came between our mkdir and our lock
            return Claim.take(os.path.join(parent, _UNNAMED + os.urandom(8).hex()))


def _reclaim(path: str) -> None:
    """Removes a folder, if it is minimr's and no live run holds it."""
    if os.path.isdir(path):
        with suppress(UsageError, OSError):
            Claim.take(path).remove()


def _holds_work(path: str) -> bool:
    return os.path.isdir(path) and bool(set(os.listdir(path)) - {LOCK, _ELSEWHERE})


def _leave(home: Claim) -> None:
    """Gives up a home, keeping it only if it holds or points to something."""
    if os.listdir(home.path) == [LOCK]:
        home.remove()
    home.release()
