"""A folder that minimr made, held by one live process at a time."""

import fcntl
import os
import shutil
import stat
from contextlib import suppress
from typing import BinaryIO, Self

from minimr.errors import UsageError

LOCK = ".minimr-lock"  # the first thing in the folder and the last to go, so it also marks the folder as ours


class Busy(UsageError):
    """A live run holds the folder."""


class Claim:
    """The lock on a folder. The system lets go of it when the process dies, however it dies."""

    def __init__(self, path: str, lock: BinaryIO) -> None:
        self.path = path
        self._lock = lock

    @classmethod
    def take(cls, path: str) -> Self:
        """Makes the folder, or takes over the one that an earlier run left."""
        while True:  # again only if its last owner removed it just now
            try:
                os.mkdir(path, 0o700)
            except FileExistsError:
                with suppress(FileNotFoundError):
                    _check_ours(path)
            with suppress(FileNotFoundError):
                return cls(path, _lock(os.path.join(path, LOCK)))

    @property
    def held(self) -> bool:
        return not self._lock.closed

    def clear(self) -> None:
        """Empties the folder."""
        for name in os.listdir(self.path):
            if name != LOCK:
                delete(os.path.join(self.path, name))

    def release(self) -> None:
        if self.held:
            fcntl.flock(self._lock, fcntl.LOCK_UN)  # closing is not enough if the user has forked since
            self._lock.close()

    def remove(self) -> None:
        if not self.held:
            return
        try:
            with suppress(FileNotFoundError):
                self.clear()
                os.unlink(os.path.join(self.path, LOCK))
        finally:
            self.release()
        with suppress(OSError):  # the next run may have moved in already
            os.rmdir(self.path)


def delete(path: str) -> None:
    """Removes a file or a folder, if it is there. Links are removed, not followed."""
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            os.unlink(path)


def _check_ours(path: str) -> None:
    status = os.lstat(path)
    if not stat.S_ISDIR(status.st_mode):
        raise UsageError(f"minimr needs {path} for its work, but did not make what is there. Move it away.")
    if status.st_uid != os.geteuid():
        raise UsageError(f"{path} is the work folder of another user's run to the same output.")
    names = os.listdir(path)
    if names and LOCK not in names:
        raise UsageError(f"minimr needs {path} for its work, but did not make what is there. Move it away.")


def _lock(path: str) -> BinaryIO:
    """The file, locked. Raises FileNotFoundError if it was removed before the lock was had."""
    file = open(path, "ab", buffering=0)  # noqa: SIM115
    try:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(f"Another run is using {os.path.dirname(path)}.") from None
        if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            raise FileNotFoundError(path)
    except BaseException:
        file.close()
        raise
    return file
