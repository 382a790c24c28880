"""A page: a few columns of one length, as bytes for a file."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import xxhash

from minimr.columns import Column


def pack(columns: Sequence[Column], compression: str | None = None) -> Any:
    """The columns as one buffer, in Arrow's stream format. Slices take only their own rows along."""
    batch = pa.RecordBatch.from_arrays(list(columns), [""] * len(columns))
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def unpack(page: Any) -> list[Column]:
    """The columns that `pack` was given. Arrow trusts the bytes, so compare their checksum first."""
    columns: list[Column] = pa.ipc.open_stream(page).read_next_batch().columns
    return columns


def checksum(page: Any) -> int:
    return xxhash.xxh3_64_intdigest(page)
