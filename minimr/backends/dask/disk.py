"""What a node is asked about its own files. These calls block, so they run on threads."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import xxhash
from msgspec.structs import replace

from minimr.backends.process import CHUNK
from minimr.errors import UsageError
from minimr.formats import File, list_files
from minimr.formats.listing import is_url
from minimr.workdir.claim import delete

Span: TypeAlias = tuple[str, int, int]  # path, offset and size


def read(path: str, offset: int, size: int) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, offset)


def read_spans(spans: Iterable[Span]) -> list[bytes | str]:
    """The bytes of each, or why there are none."""
    found: list[bytes | str] = []
    for span in spans:
        try:
            found.append(read(*span))
        except OSError as error:
            found.append(str(error.strerror))
    return found


def write(path: str, offset: int, data: bytes) -> None:
    with open(path, "r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(data)


def discard(folder: str) -> None:
    """Moved aside first, since other threads may still be making or deleting files in it."""
    with suppress(FileNotFoundError):
        os.rename(folder, aside := f"{folder}-{os.urandom(4).hex()}")
        delete(aside)


def readable_files(spec: str, cwd: str) -> list[File]:
    """What an input means here, to a client in `cwd`. The labels are those that it would have there."""
    if is_url(spec):
        return list_files(spec)
    base = "" if spec.startswith(("/", "~/")) else os.path.join(cwd, "")
    files = list_files(base + spec)
    if barred := next((file for file in files if file.size >= 0 and not os.access(file.path, os.R_OK)), None):
        raise UsageError(f"cannot read the input {barred.path}: Permission denied")
    return [replace(file, name=file.path.removeprefix(base)) for file in files] if base else files


def digests(paths: Iterable[str]) -> list[int]:
    return list(map(_digest, paths))


def _digest(path: str) -> int:
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return digest.intdigest()


def can_work_in(folders: Iterable[str], marker: str) -> list[bool]:
    """For each, whether it is the very folder in which the client has left a marker, and can be written."""
    return [os.path.exists(os.path.join(folder, marker)) and os.access(folder, os.W_OK) for folder in folders]
