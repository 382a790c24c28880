"""Moving a finished output into its place, so that the old one or the new one is always whole."""

import errno
import os
import sys

from minimr.workdir.claim import delete

_ASIDE = ".minimr-old"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def create(new: str, path: str) -> None:
    """Gives `new` the name `path`. Raises FileExistsError if that is taken."""
    if os.path.isfile(new):
        try:
            return os.link(new, path)  # unlike a rename, it never replaces
        except OSError:
            pass  # the name is taken, or the file system has no hard links
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
    return os.rename(new, path)  # a folder cannot replace a file, or a folder that holds anything


def replace(new: str, path: str, home: str) -> None:
    """Puts `new` in the place of `path`. What was there may end up under the name `new`."""
    if os.path.isfile(new) and os.path.isfile(path):
        os.replace(new, path)
    elif not _exchange(new, path):
        try:
            os.rename(path, os.path.join(home, _ASIDE))
            os.rename(new, path)
        finally:
            restore(home, path)


def interrupted(home: str) -> bool:
    """Whether a run died in the middle of `replace`."""
    return os.path.lexists(os.path.join(home, _ASIDE))


def restore(home: str, path: str) -> None:
    """Settles a `replace`: the old output goes back, unless the new one has arrived."""
    if interrupted(home):
        aside = os.path.join(home, _ASIDE)
        if os.path.lexists(path):
            # Renamed first, so that half of an old output is never put back.
            delete(doomed := aside + "-replaced")
            os.rename(aside, doomed)
            delete(doomed)
        else:
            os.rename(aside, path)


def _exchange(first: str, second: str) -> bool:
    """Swaps two names in one step, where the system and the file system can."""
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if renameat2 is None:
        return False
    return bool(renameat2(_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE) == 0)
