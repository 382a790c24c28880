"""Decompression that reads every member of an archive, and never ends early in silence."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

CHUNK = 256 << 10


def is_compressed(name: str) -> bool:
    return _suffix(name) in _INFLATERS


def inner_suffix(name: str) -> str:
    """A file's suffix in lower case, not counting that of its compression."""
    suffix = _suffix(name)
    return _suffix(_innermost(name)[: -len(suffix)]) if suffix in _INFLATERS else suffix


def inflate(name: str, raw: Any) -> Iterator[bytes]:
    """Yield the content of the open file `raw` in chunks of bounded size, decompressed as its name says."""
    return _INFLATERS.get(_suffix(name), _chunks)(raw)


def _suffix(name: str) -> str:
    name = _innermost(name)
    return name[name.rfind(".") :].lower()


def _innermost(name: str) -> str:
    """The file's own name, less the archive that a URL such as `zip://a.txt::b.zip` goes on to give."""
    return name.partition("::")[0] if name.startswith(("zip://", "tar://")) else name


def _chunks(file: Any) -> Iterator[bytes]:
    return iter(functools.partial(file.read, CHUNK), b"")


def _gzip(raw: Any) -> Iterator[bytes]:
    from isal import igzip

    return _chunks(igzip.IGzipFile(fileobj=raw, mode="rb"))  # type: ignore[no-untyped-call]


def _zstd(raw: Any) -> Iterator[bytes]:
    import pyarrow as pa

    try:
        yield from _chunks(pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), "zstd"))
    except OSError as error:
        if "too much memory" in str(error):
            raise OSError("its window is over the limit of 128 MB; compress it again without --long") from error
        raise


def _bz2(raw: Any) -> Iterator[bytes]:
    import bz2

    return _members(raw, bz2.BZ2Decompressor)


def _xz(raw: Any) -> Iterator[bytes]:
    import lzma

    return _members(raw, lzma.LZMADecompressor)


def _members(raw: Any, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """What `bz2.open` and `lzma.open` do, but they take a damaged or padded later member for the end."""
    data = b""
    while data or (data := raw.read(CHUNK)):
        if not (data := data.lstrip(b"\0")):
            continue
        member = new_decompressor()
        while not member.eof:
            if member.needs_input and not data and not (data := raw.read(CHUNK)):
                raise EOFError("it ends before its end-of-stream marker")
            yield member.decompress(data, CHUNK)
            data = b""
        data = member.unused_data


_INFLATERS = {".gz": _gzip, ".bz2": _bz2, ".xz": _xz, ".zst": _zstd}
