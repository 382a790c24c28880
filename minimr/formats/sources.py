"""A file's bytes at any offset, be the file local, remote, compressed or in an awkward encoding."""

import io
import os
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

from minimr.formats.base import MB, Extent, Fatal, InputError
from minimr.formats.compression import inflate, is_compressed
from minimr.formats.decoding import Decoding
from minimr.formats.listing import File, filesystem, is_url, local_stamp, remote_stamp

_USUAL_RATIO = 4
# A sample of a stream ends when it has taken in or given out this much.
_SAMPLE_IN, _SAMPLE_OUT = MB, 16 * MB


class Source(ABC):
    """Bytes by offset."""

    size: int | None = None
    """Where the bytes end, if that is known yet."""

    earliest = 0
    """The first offset that can be read without starting again."""

    @abstractmethod
    def read(self, offset: int, count: int) -> bytes:
        """Return `count` bytes, or fewer at the end."""

    def release(self, offset: int) -> None:
        """Announce that reading goes on from `offset`, or from the byte before it."""
        return

    def restart(self, offset: int) -> float:
        """The seconds that it takes to get to `offset` from nothing."""
        return 0.0

    @abstractmethod
    def close(self) -> None: ...


class Stored(Source):
    """A file's bytes as they are stored. It must still be the file that was listed."""

    size: int

    def __init__(self, file: File) -> None:
        self.file, self.size = file, file.size
        try:
            size, stamp = self._open()
        except Exception as error:  # Each remote driver has errors of its own.
            raise self._failure(error) from None
        if size != file.size or (file.stamp and stamp != file.stamp):
            self.close()
            raise self._changed()

    def _open(self) -> tuple[int, str]:
        if is_url(self.file.path):
            system, path = filesystem(self.file.path)
            self._system = system  # That of an archive closes it when dropped.
            info = system.info(path)
            # Readers look a little ahead and behind, which would defeat the default read-ahead cache.
            cache = {"block_size": 4 * MB, "cache_type": "blockcache", "cache_options": {"maxblocks": 4}}
            self._handle = system.open(path, "rb", **cache)
            return info["size"], remote_stamp(info)
        self._handle = io.FileIO(self.file.path)
        status = os.fstat(self._handle.fileno())
        return status.st_size, local_stamp(status)

    def read(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        data = b""
        try:
            while len(data) < count:
                self._handle.seek(offset + len(data))
                if not (more := self._handle.read(count - len(data))):
                    break
                data += more
        except Exception as error:
            raise self._failure(error) from None
        if len(data) < count:
            raise self._changed()
        return data

    def close(self) -> None:
        self._handle.close()

    def _failure(self, error: Exception) -> InputError:
        if isinstance(error, FileNotFoundError):
            return InputError(f"{self.file.label}: the file has vanished since the job began")
        return InputError(f"{self.file.label}: cannot read the file: {getattr(error, 'strerror', None) or error}")

    def _changed(self) -> InputError:
        return InputError(f"{self.file.label}: the file has changed since the job began")


class Cursor(io.RawIOBase):
    """Stored bytes as a file object, for libraries. No read returns more than `most` bytes."""

    def __init__(self, stored: Stored, most: int | None = None) -> None:
        self._stored, self._most = stored, most or stored.size
        self.offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.offset = offset + (0, self.offset, self._stored.size)[whence]
        return self.offset

    def read(self, size: int = -1) -> bytes:
        data = self._stored.read(self.offset, self._most if size < 0 else min(size, self._most))
        self.offset += len(data)
        return data

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Stream(Source):
    """A file's bytes after decompression and transcoding, which only go forward.

    It holds all that it has made since the last released offset. To read before that, it starts again.
    """

    def __init__(self, file: File, decoding: Decoding | None) -> None:
        self._stored, self._decoding = Stored(file), decoding
        self._released = 0
        self._rewind()

    def read(self, offset: int, count: int) -> bytes:
        if offset < self.earliest:
            self._rewind()
        self._released = min(self._released, offset + 1)
        while self._end < offset + count and self._end != self.size:
            self._advance()
        parts = []
        end = self._end
        for chunk in reversed(self._held):
            start = end - len(chunk)
            if end <= offset:
                break
            if start < offset + count:
                parts.append(memoryview(chunk)[max(offset - start, 0) : offset + count - start])
            end = start
        return b"".join(reversed(parts))

    def release(self, offset: int) -> None:
        self._released = offset
        while self._held and self.earliest + len(self._held[0]) < offset:
            self.earliest += len(self._held.popleft())

    def restart(self, offset: int) -> float:
        return self._seconds * offset / max(self._end, 1)

    def estimate(self) -> int:
        """The stream's size, if the rest of it expands as much as what has been read."""
        while self.size is None and self._raw.offset < _SAMPLE_IN and self._end < _SAMPLE_OUT:
            self.release(self._end)
            self._advance()
        return self._end * self._stored.size // self._raw.offset if self.size is None else self.size

    def close(self) -> None:
        self._stored.close()

    def _rewind(self) -> None:
        # Short reads keep a library from buffering far ahead, which would spoil the estimate.
        self._raw = Cursor(self._stored, most=64 << 10)
        self._chunks = inflate(self._stored.file.label, self._raw)
        if self._decoding:
            self._chunks = self._decoding.transcode(self._chunks)
        self._held: deque[bytes] = deque()
        self.earliest = self._end = 0
        self._seconds = 0.0

    def _advance(self) -> None:
        began = time.perf_counter()
        try:
            chunk = next(self._chunks, None)
        except BaseException as error:
            offset = self._end
            self._rewind()  # A generator that has raised would look like the end of the file.
            if isinstance(error, InputError | MemoryError) or not isinstance(error, Exception):
                raise
            if isinstance(error, UnicodeError) and self._decoding:
                raise Fatal(offset, self._decoding.complaint(f"the text ({error})")) from None
            raise Fatal(offset, f"the archive is truncated or damaged, at or after this line: {error}") from None
        self._seconds += time.perf_counter() - began
        if chunk is None:
            self.size = self._end
        else:
            self._held.append(chunk)
            self._end += len(chunk)
            self.release(self._released)


_Key = tuple[File, Decoding | None]
# Two, so that counting lines for a message does not take the reader's place away.
_MOST_IDLE = 2
_idle: list[tuple[_Key, Source]] = []
_lock = threading.Lock()


@contextmanager
def borrow(file: File, decoding: Decoding | None = None, offset: int = 0) -> Iterator[Source]:
    """Open a file to read near `offset`. A stream or remote file stays open afterwards, for the next split."""
    key = _key(file, decoding)
    source = _take_idle(key, offset) or (Stream(*key) if _is_stream(key) else Stored(file))
    try:
        yield source
    finally:
        if _is_stream(key) or is_url(file.path):
            _keep_idle(key, source)
        else:
            source.close()


def close_idle() -> None:
    with _lock:
        while _idle:
            _idle.pop()[1].close()


def byte_extent(file: File, decoding: Decoding | None, large: bool) -> Extent:
    """The extent of a file whose offsets are bytes. A small stream stays whole, so it is inflated only once."""
    if decoding:
        decoding.check_name(file.label)
    key = _key(file, decoding)
    if not _is_stream(key):
        return Extent(file.size)
    if not large:
        return Extent(file.size * (_USUAL_RATIO if is_compressed(file.label) else 1), divisible=False)
    try:
        if isinstance(advanced := _take_idle(key, float("inf")), Stream):
            _keep_idle(key, advanced)
            return Extent(advanced.estimate())
        with closing(Stream(*key)) as stream:
            return Extent(stream.estimate())
    except Fatal:  # Its reader will meet the same fault, and tell the line.
        return byte_extent(file, decoding, large=False)


def _key(file: File, decoding: Decoding | None) -> _Key:
    return file, decoding if decoding and decoding.transcoded else None


def _is_stream(key: _Key) -> bool:
    file, decoding = key
    return decoding is not None or is_compressed(file.label)


def _take_idle(key: _Key, offset: float) -> Source | None:
    """Take the idle source that is closest to `offset` without being past it."""
    with _lock:
        usable = [source for other, source in _idle if other == key and source.earliest <= offset]
        if not usable:
            return None
        source = max(usable, key=lambda source: source.earliest)
        _idle.remove((key, source))
        return source


def _keep_idle(key: _Key, source: Source) -> None:
    with _lock:
        _idle.append((key, source))
        if len(_idle) > _MOST_IDLE:
            _idle.pop(0)[1].close()
