"""From committed pieces to an output that appears whole or not at all."""

import errno
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from minimr.errors import UsageError
from minimr.formats.output.target import MARKER, Encoding, Target
from minimr.formats.output.writer import EMPTY
from minimr.workdir import remote, swap
from minimr.workdir.checks import check_replaceable
from minimr.workdir.claim import delete
from minimr.workdir.folder import WorkDir
from minimr.workdir.pieces import Piece, blocks, verify

_STAGED = ".minimr-staged"
_THREADS = 8  # they mostly wait for the disk
_WRITE_BACK_BYTES = 1 << 22


def publish(parts: Sequence[Sequence[Piece]], target: Target, workdir: WorkDir, overwrite: bool) -> None:
    """Makes the output from each part's pieces. A failure leaves the pieces and any old output as they were."""
    if target.single or not parts:
        parts = [list(chain.from_iterable(parts))]
    staged = os.path.join(workdir.path if target.remote else workdir.home, _STAGED)
    names = [target.encoding.part_name(number, len(parts)) for number in range(len(parts))]
    durable = not target.remote and target.encoding.format != "packed"
    delete(staged)
    try:
        os.mkdir(staged)
        _stage(parts, [os.path.join(staged, name) for name in names], target.encoding, durable)
        _write(os.path.join(staged, MARKER), [], durable=False)
        new = os.path.join(staged, names[0]) if target.single else staged
        if durable and not target.single:
            _sync(staged)
        _install(new, target, workdir.home, overwrite)
        if durable:
            _sync(os.path.dirname(target.path))
    finally:
        delete(staged)


def _install(new: str, target: Target, home: str, overwrite: bool) -> None:
    check = partial(check_replaceable, target, overwrite)  # again: the job may have run for hours
    if target.remote:
        remote.upload(new, target, check)
    elif check():
        swap.replace(new, target.path, home)
    else:
        try:
            swap.create(new, target.path)
        except FileExistsError:
            raise UsageError(f"The output {target.path} appeared while the job ran, and was left as it is.") from None


def _stage(parts: Sequence[Sequence[Piece]], paths: Sequence[str], encoding: Encoding, durable: bool) -> None:
    parts = [[piece for piece in pieces if piece.size] for pieces in parts]
    if encoding.format == "parquet":
        from minimr.formats.output.parquet.splice import splice

        _each(verify, list(chain.from_iterable(parts)))
        _each(partial(_write, durable=durable), paths, splice([[piece.path for piece in pieces] for pieces in parts]))
    else:
        _each(partial(_concatenate, encoding=encoding, durable=durable), parts, paths)


def _concatenate(pieces: Sequence[Piece], path: str, encoding: Encoding, durable: bool) -> None:
    if len(pieces) == 1 and _link(pieces[0].path, path):
        verify(pieces[0])
        if durable:
            _sync(path)
    else:
        _write(path, chain.from_iterable(map(blocks, pieces)) if pieces else [EMPTY[encoding.compression]], durable)


def _link(source: str, path: str) -> bool:
    """Gives a piece a second name, which spares copying it, if both are on one file system."""
    try:
        os.link(source, path)
    except OSError:
        return False
    os.chmod(path, os.stat(os.path.dirname(path)).st_mode & 0o666)  # the new folder shows the umask
    return True


def _write(path: str, chunks: Iterable[Any], durable: bool) -> None:
    with open(path, "xb") as file:
        waiting = 0
        for chunk in chunks:
            waiting += file.write(chunk)
            if durable and waiting >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
                # Linux starts writing these pages out now, which leaves the sync little to wait for.
                os.posix_fadvise(file.fileno(), file.tell() - waiting, waiting, os.POSIX_FADV_DONTNEED)
                waiting = 0
        if durable:
            file.flush()
            os.fsync(file)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems have no way to sync a folder
            raise
    finally:
        os.close(descriptor)


def _each(work: Callable[..., None], *arguments: Sequence[Any]) -> None:
    """As `map`, on threads where there is more than one call."""
    if len(arguments[0]) <= 1:
        list(map(work, *arguments))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(work, *arguments))
