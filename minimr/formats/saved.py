"""The pairs of an earlier `jsonl` or `parquet` output."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from minimr.errors import UsageError
from minimr.formats.base import Block, Extent, Format, Segment, Unreadable, block_size
from minimr.formats.compression import inner_suffix
from minimr.formats.decoding import Decoding
from minimr.formats.jsonl import Jsonl, loads
from minimr.formats.listing import File
from minimr.formats.parquet import Parquet, parquet_blocks
from minimr.formats.text import Syntax, line_blocks

_COLUMNS = ("key", "value")
_UTF8 = Decoding("utf-8", "strict")


@dataclass(frozen=True)
class Saved:
    """`map` gets each key and value of an earlier `jsonl` or `parquet` output, with tuple keys as tuples."""

    def extent(self, file: File, large: bool) -> Extent:
        return _stored_as(file).extent(file, large)

    def read(self, segment: Segment, batched: bool) -> Iterator[Block | Unreadable]:
        stored_as = _stored_as(segment.file)
        if batched:
            return stored_as.read(segment, batched)
        if isinstance(stored_as, Parquet):
            items = parquet_blocks(segment, _COLUMNS, batched, _parquet_pairs)
        else:
            items = line_blocks(segment, _UTF8, Syntax(_json_pairs, is_blank=bytes.isspace), block_size(batched))
        return map(_with_keys, items)

    def line_of(self, file: File, offset: int) -> int:
        return _stored_as(file).line_of(file, offset)


def _stored_as(file: File) -> Format:
    suffix = inner_suffix(file.label)
    if suffix in (".tsv", ".csv", ".txt"):
        raise UsageError(
            f"{file.label}: Saved() reads jsonl and parquet outputs, which keep their types; "
            "write one of those, or read this with Csv(header=False) or Lines()"
        )
    return Parquet(_COLUMNS) if suffix == ".parquet" else Jsonl()


def _with_keys(item: Block | Unreadable) -> Block | Unreadable:
    if isinstance(item, Unreadable):
        return item
    return replace(item, keys=[key for key, _ in item.records], records=[value for _, value in item.records])


def _json_pairs(data: bytes) -> list[tuple[Any, Any]]:
    try:
        return [(_tuples(pair["key"]), pair["value"]) for pair in loads(_UTF8, data)]
    except (KeyError, TypeError, RecursionError):
        raise ValueError('Saved() needs {"key": ..., "value": ...} on each line; Jsonl() reads other JSON') from None


def _tuples(key: Any) -> Any:
    return tuple(map(_tuples, key)) if type(key) in (list, tuple) else key


def _parquet_pairs(batch: Any) -> list[tuple[Any, Any]]:
    from minimr.formats.objects import objects

    keys, values = (objects(batch.column(name), saved=True) for name in _COLUMNS)
    return list(zip(map(_tuples, keys), values, strict=True))
