"""Where an output goes and in which format, as its name and `output_format` tell."""

import os
import re
from dataclasses import dataclass

from minimr.errors import UsageError
from minimr.formats.listing import is_url

_SUFFIX = r"(?:tsv|csv|jsonl|txt)(?:\.gz|\.zst)?|parquet"
_CHOICES = ".tsv, .csv, .jsonl and .txt, each of which may add .gz or .zst, and .parquet"
# A folder may have a dot in its name (run.2, example.org), so only well-known endings are refused.
_OTHER_FILES = (
    "7z|arrow|avro|bin|br|bz2|dat|db|docx?|duckdb|feather|gz|gzip|h5|hdf5|html?|ipynb|json|log|lz4|md|msgpack|ndjson|"
    "np[yz]|ods|orc|parq|pdf|pickle|pkl|png|pq|py|snappy|sql|sqlite3?|tab|tar|text|tgz|toml|xlsx?|xml|xz|ya?ml|zip|zstd?"
)

_LOCAL = re.compile(r"\A(?:file|local)://")

PART = re.compile(rf"part-\d{{5,}}\.(?:{_SUFFIX}|packed)")
MARKER = "_SUCCESS"


@dataclass(frozen=True)
class Encoding:
    """How pairs become bytes."""

    format: str  # tsv, csv, jsonl, parquet, txt, or the internal "packed"
    compression: str | None = None  # gz or zst

    @property
    def suffix(self) -> str:
        return f"{self.format}.{self.compression}" if self.compression else self.format

    def part_name(self, number: int, parts: int) -> str:
        """The name of one of a folder's parts. The names sort as the numbers do."""
        return f"part-{number:0{max(5, len(str(parts - 1)))}}.{self.suffix}"


@dataclass(frozen=True)
class Target:
    """An output: one file, or a folder of parts."""

    path: str  # absolute and free of links, or a URL
    encoding: Encoding
    single: bool

    @property
    def remote(self) -> bool:
        return is_url(self.path)


def parse_target(output: str | os.PathLike[str], output_format: str | None) -> Target:
    """The target that a user means by a path or URL."""
    name = os.fspath(output)
    if not name:
        raise UsageError("The output's name is empty.")
    if name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):  # Its real path is some other file.
        raise UsageError(f"The output {name} cannot be put in place whole. For standard output, name it -.")
    named = _named_encoding(name)
    chosen = None if output_format is None else _parse_format(output_format)
    if named and chosen and chosen not in (named, Encoding(named.format)):
        raise UsageError(f"The output {name} is named as {named.suffix}, but output_format is {output_format!r}.")
    return Target(locate(name), named or chosen or Encoding("tsv"), single=named is not None)


def locate(name: str) -> str:
    """One spelling for a place: the real path of a local one, else its URL."""
    name = _LOCAL.sub("", name)
    return name.rstrip("/") if is_url(name) else os.path.realpath(os.path.expanduser(name))


def stored_at(name: str) -> str:
    """The path or URL that holds a file, under any cache or archive that its URL is layered on."""
    return os.path.expanduser(_LOCAL.sub("", name.rpartition("::")[2])) if is_url(name) else name


def _named_encoding(name: str) -> Encoding | None:
    if found := re.search(rf"\.({_SUFFIX})\Z", name.lower()):
        return _parse_format(found[1])
    if found := re.search(rf"\.({_OTHER_FILES})\Z", name.lower()):
        raise UsageError(
            f"Cannot write {name}: minimr does not write {found[0]} files. It writes {_CHOICES}. "
            "For a folder of that name, end it with a slash."
        )
    return None


def _parse_format(text: str) -> Encoding:
    suffix = str(text).lower().removeprefix(".")
    if not re.fullmatch(_SUFFIX, suffix):
        raise UsageError(f"Unknown output_format {text!r}. minimr writes {_CHOICES}.")
    return Encoding(*suffix.split("."))
