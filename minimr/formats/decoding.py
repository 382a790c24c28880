"""From bytes to text, as `open()` would do it, for readers that start in the middle of a file."""

import codecs
import functools
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from minimr.errors import UsageError
from minimr.formats.compression import inner_suffix

_MARK = "minimr.mark"
_FIRST_MARK = 0xDC00
_NOT_TEXT = {
    **dict.fromkeys([".tar", ".tgz", ".zip", ".7z"], "unpack it first"),
    **dict.fromkeys([".xlsx", ".ods"], "save it as CSV first"),
    ".parquet": "read it with the format Parquet() or Saved()",
}


@dataclass(frozen=True, slots=True)
class Decoding:
    """An encoding and an error handler.

    Readers look for line ends, quotes and delimiters as ASCII bytes. UTF-8 and most one-byte encodings allow that;
    any other is `transcoded` to UTF-8 before a reader sees it.
    """

    encoding: str
    errors: str

    def check(self) -> None:
        """Refuse an encoding or handler that `open()` would."""
        try:
            io.TextIOWrapper(io.BytesIO(), codecs.lookup(self.encoding).name)
            codecs.lookup_error(self.errors)
        except (LookupError, TypeError) as error:
            raise UsageError(f"cannot read with encoding={self.encoding!r}, errors={self.errors!r}: {error}") from None

    def check_name(self, name: str) -> None:
        """Refuse a file that is plainly not text. A tar file would even decode, with its headers among the lines."""
        if self.errors == "strict" and (remedy := _NOT_TEXT.get(inner_suffix(name))):
            raise UsageError(f"{name} is not a text file; {remedy}")

    @property
    def transcoded(self) -> bool:
        return _direct_codec(self.encoding) is None

    @property
    def is_utf8(self) -> bool:
        """Whether readers see UTF-8, be it transcoded or not."""
        return _direct_codec(self.encoding) in ("utf-8", None)

    def transcode(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Turn a file into UTF-8. Bad bytes become lone surrogates, so that `text` fails on their record alone."""
        codecs.register_error(_MARK, _mark)
        for text in codecs.iterdecode(chunks, self.encoding, _MARK if self.errors == "strict" else self.errors):
            yield text.encode("utf-8", "surrogatepass")

    def text(self, data: bytes) -> str:
        """Decode whole lines, or raise a ValueError that names the remedies."""
        codec = _direct_codec(self.encoding)
        try:
            if codec:
                return data.decode(codec, self.errors)
            return data.decode("utf-8", "strict" if self.errors == "strict" else "surrogatepass")
        except UnicodeDecodeError as error:
            at = error.start
            byte = data[at] if codec else ord(data[at : at + 3].decode("utf-8", "surrogatepass")) % 256
            raise ValueError(self.complaint(f"byte 0x{byte:02x}")) from error

    def utf8(self, data: bytes) -> bytes:
        """Whole lines as valid UTF-8, for Arrow."""
        return data if data.isascii() else self.text(data).encode()

    def complaint(self, culprit: str) -> str:
        return (
            f"{culprit} is not valid {self.encoding}; name the file's encoding with --encoding (encoding= in the "
            'format), or replace such bytes with --errors replace (errors="replace")'
        )


@functools.cache
def _direct_codec(encoding: str) -> str | None:
    """The codec that decodes any line of such a file by itself, if ASCII bytes always stand for themselves."""
    name = codecs.lookup(encoding).name
    if name in ("utf-8", "utf-8-sig"):
        return "utf-8"
    try:
        characters = [codecs.getincrementaldecoder(name)("replace").decode(bytes([byte])) for byte in range(256)]
    except UnicodeError:
        return None
    low, high = characters[:128], characters[128:]
    return name if low == list(map(chr, range(128))) and not any(map(str.isascii, high)) else None


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return chr(_FIRST_MARK + error.object[error.start]), error.end
