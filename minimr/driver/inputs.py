"""From what a user passes as `inputs` to files, each with its format and its map."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import xxhash

from minimr import formats
from minimr.errors import JobError, UsageError
from minimr.formats import File, Format, Packed
from minimr.messages import Piece
from minimr.result import Result
from minimr.sources import Input, Pairs, Step
from minimr.tasks.stage import Function

_STDIN = File("-", -1, "", "<stdin>")


class Entry(NamedTuple):
    file: File
    format: Format
    source: int
    version: str  # changes when the content does


class Inputs:
    """Listed at once, so that mistakes show early. What can be read only once is later copied to the work folder."""

    def __init__(self, inputs: Any, first: Step, list_files: Callable[[Any], list[File]]) -> None:
        self._list_files = list_files
        self.maps: list[Function | None] = []  # one for each source
        self._items: list[tuple[File | Piece | Pairs, Format, int]] = []
        self._add(inputs, first.format, first.map, None)

    def paths(self) -> list[str]:
        return [item.path for item, _, _ in self._items if isinstance(item, File) and item.size >= 0]

    def entries(self, folder: str) -> list[Entry]:
        found = []
        copies = os.path.join(folder, "input-")
        for number, (item, format, source) in enumerate(self._items):
            copy = f"{copies}{number}"
            if isinstance(item, Piece):
                found += piece_entries([item], "<result>", source)
            elif isinstance(item, Pairs):
                found.append(_copied(_frames(item), copy, "<pairs>", Packed(), source))
            elif item.size < 0:
                found.append(_copied(_drained(item), copy + os.path.splitext(item.path)[1], item.label, format, source))
            else:
                found.append(Entry(item, format, source, item.stamp))
        return found

    def _add(self, inputs: Any, format: Format, function: Function | None, source: int | None) -> None:
        """Each `Input` is a source, and so are the other inputs together."""
        if source is None:
            source = len(self.maps)
            self.maps.append(function)
        if isinstance(inputs, Input):
            self._add(inputs.inputs, inputs.format or format, inputs.map or function, None)
        elif isinstance(inputs, Result):
            self._items += [(piece, Packed(), source) for piece in inputs.pieces()]
        elif isinstance(inputs, Pairs):
            self._items.append((inputs, Packed(), source))
        elif isinstance(inputs, str | os.PathLike):
            self._items += [
                (file, format, source) for file in ([_STDIN] if inputs == "-" else self._list_files(inputs))
            ]
        elif isinstance(inputs, Iterable) and not isinstance(inputs, Mapping | bytes) and not hasattr(inputs, "read"):
            listed = sorted(inputs, key=str) if isinstance(inputs, set | frozenset) else list(inputs)
            if not listed:
                raise UsageError("the list of inputs is empty")
            for each in listed:
                if isinstance(each, tuple):
                    raise _not_an_input(each)
                self._add(each, format, function, source)
        else:
            raise _not_an_input(inputs)


def _not_an_input(thing: object) -> UsageError:
    return UsageError(
        f"an input cannot be of type {type(thing).__name__}. Give a path, a glob, a URL or an earlier result; "
        "wrap data from memory in minimr.Pairs"
    )


def piece_entries(pieces: Sequence[Piece], name: str, source: int = 0) -> list[Entry]:
    return [
        Entry(File(piece.path, piece.size, "", name), Packed(), source, str(piece.digest))
        for piece in pieces
        if piece.records
    ]


def _copied(chunks: Iterable[bytes], path: str, name: str, format: Format, source: int) -> Entry:
    digest = xxhash.xxh3_64()
    with open(path, "wb") as file:
        for chunk in chunks:
            file.write(chunk)
            digest.update(chunk)
        return Entry(File(path, file.tell(), "", name), format, source, digest.hexdigest())


def _drained(file: File) -> Iterator[bytes]:
    def chunks(stream: BinaryIO) -> Iterator[bytes]:
        return iter(lambda: stream.read(1 << 20), b"")

    if file is _STDIN:
        if sys.stdin is None:
            raise UsageError("standard input is closed")
        yield from chunks(sys.stdin.buffer)
    else:
        with open(file.path, "rb") as stream:
            yield from chunks(stream)


def _frames(source: Pairs) -> Iterator[bytes]:
    from minimr.columns import to_column
    from minimr.tasks.collector import snapshot, split
    from minimr.tasks.faults import BadPair, explain

    pairs = source.read()
    count, done = 16, 0
    while True:
        keys, values = [], []
        try:
            for key, value in map(split, islice(pairs, count)):
                keys.append(snapshot(key))
                values.append(snapshot(value))
        except Exception as error:
            cause = f" {error}" if isinstance(error, BadPair) else f"\n{explain(error)}"
            raise JobError(f"cannot take item {done + len(values) + 1} of Pairs:{cause}") from error
        if not keys:
            return
        frame = formats.frame(to_column(keys), to_column(values))
        yield frame
        count, done = max(1, min(8 * count, 1 << 14, count * (1 << 20) // len(frame))), done + len(keys)
