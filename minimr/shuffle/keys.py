"""Whole columns of keys through the codec, with no Python object for each where their type allows.

Beside the encoded keys goes a column of *originals*, for the keys whose bytes do not give them
back: `1`, `1.0` and `True` share an encoding. A column of nulls there means "decode the bytes".
"""

from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minimr import columns
from minimr.columns import BYTES, PICKLED, TEXT, Column, Frozen, parts, ragged, to_list, unwrap
from minimr.pickling import freeze
from minimr.shuffle import codec

Piece: TypeAlias = bytes | NDArray[Any] | Column  # the same for all rows, of one width, or of any

_REMEMBERED = 1 << 15


class KeyEncoder:
    """Encodes the keys of one attempt, remembering recent ones of the types that go one at a time."""

    def __init__(self) -> None:
        self._known: dict[Any, tuple[bytes, Frozen]] = {}

    def __call__(self, keys: list[Any] | Column) -> tuple[Column, Column]:
        """The encoded keys and their originals."""
        if not isinstance(keys, list):
            return self(to_list(keys)) if keys.type == PICKLED else encode(keys)
        if (encoded := _plain_text(keys)) is not None:
            return encoded, columns.nothing(len(keys))
        if (column := columns.typed(keys)) is not None:
            return encode(column)
        encodings, originals = zip(*map(self._one, keys), strict=True)
        return columns.binary(encodings), columns.pickled(originals)

    def _one(self, key: Any) -> tuple[bytes, Frozen]:
        """An equal key seen earlier may stand in, since only the first of a group is ever shown."""
        if isinstance(key, tuple) and any(isinstance(member, tuple) for member in key):
            return _both(key)  # `hash` has no limit on depth, and would overflow the stack
        try:
            known = self._known.get(key)
        except (TypeError, RecursionError):  # the codec says what is wrong, if anything is
            return _both(key)
        if known is None:
            known = _both(key)
            if len(self._known) == _REMEMBERED:
                self._known.clear()
            # When clocks go back, Python calls two different instants equal.
            if codec.ZONED not in known[0] and len(known[0]) < 256:
                self._known[key] = known
        return known


def encode(column: Column) -> tuple[Column, Column]:
    """A typed column's encoded keys, and their originals."""
    return _assemble(_pieces(column), len(column)), columns.nothing(len(column)) if _decodable(column.type) else column


def self_equal(keys: list[Any] | Column) -> Column | None:
    """The keys as a column, if they can be grouped as they are. A list of strings is quicker to encode than to copy."""
    if isinstance(keys, list):
        keys = columns.typed(keys) if type(keys[0]) in (int, bytes, date) else None
    return keys if keys is not None and keys.type in (TEXT, BYTES, pa.int64(), pa.date32()) else None


def decode(encoded: Column, originals: Column) -> Column:
    """The keys as they were yielded."""
    if originals.type != pa.null():
        return originals
    column = _decode_strings(encoded) if len(encoded) else originals
    return columns.to_column([codec.decode(key)[0] for key in encoded.to_pylist()]) if column is None else column


def join(*pieces: Column | bytes) -> Column:
    """Each row's pieces laid end to end."""
    return pc.binary_join_element_wise(*[_scalar(p) if isinstance(p, bytes) else p for p in (*pieces, b"")])


def fixed(rows: NDArray[Any]) -> Column:
    """A column of each array item's bytes."""
    return ragged(np.arange(len(rows) + 1) * rows.itemsize, rows.view(np.uint8))


def _both(key: Any) -> tuple[bytes, Frozen]:
    return codec.encode(key), Frozen(freeze(key))


@cache
def _scalar(data: bytes) -> Any:
    return columns.binary([data])[0]


def _used(column: Column) -> NDArray[np.uint8]:
    offsets, data = parts(column)
    return data[offsets[0] : offsets[-1]]


def _decodable(kind: Any) -> bool:
    return all(field.type == TEXT for field in kind) if pa.types.is_struct(kind) else kind in (TEXT, BYTES, pa.null())


def _plain_text(keys: Sequence[Any]) -> Column | None:
    """The usual keys, strings and tuples of them, only need joining. None if they are not, or need an escape."""
    head, tail = codec.TEXT.decode(), codec.CLOSE.decode()
    if type(keys[0]) is tuple and {*map(type, keys[0])} == {str} and columns.only_type(keys) is tuple:
        members, closes = columns.members(keys), len(keys[0]) + 1
        if not members or columns.only_type(members) is not str:
            return None
        between, head, tail = tail + head, codec.TUPLE.decode() + head, tail * 2
        texts = ([between] * (2 * len(keys[0]) - 1) + [tail + head]) * len(keys)  # a join for each key takes longer
        texts[::2], texts[-1] = members, ""
        body = "".join(texts)
    elif type(keys[0]) is str and columns.only_type(keys) is str:
        body, closes = (tail + head).join(keys), 1
    else:
        return None
    data = f"{head}{body}{tail}".encode(errors="surrogatepass")
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) <= 1)
    if len(ends) != closes * len(keys):
        return None
    offsets = np.zeros(len(keys) + 1, np.int64)
    np.add(ends[closes - 1 :: closes], 1, out=offsets[1:])
    return ragged(offsets, data)


def _pieces(column: Column) -> list[Piece]:
    """What `codec.encode` gives for a typed column, in pieces."""
    if columns.holds_tuples(column):
        return [codec.TUPLE, *(piece for field in column.flatten() for piece in _pieces(field)), codec.CLOSE]
    if kind := columns.record_class(column):
        as_tuple = _pieces(column.field(0))
        return as_tuple if issubclass(kind, tuple) else [codec.record_head(kind), *as_tuple[1:-1]]
    if column.type in (TEXT, BYTES):
        body = column.view(BYTES)
        if _used(body).min(initial=2) < 2:
            for plain, escaped in codec.ESCAPES:
                body = pc.replace_substring(body, plain, escaped)
        return [codec.TEXT if column.type == TEXT else codec.BYTES, body, codec.CLOSE]
    if column.type == pa.date32():
        return [codec.DATE, (unwrap(column.view(pa.int32())) + date(1970, 1, 1).toordinal()).astype(">u4")]
    return [codec.NONE] if column.type == pa.null() else [codec.NUMBER, *_numbers(unwrap(column))]


def _assemble(pieces: list[Piece], count: int) -> Column:
    """Each row's pieces laid end to end. Arrow's `join` is slow, so the common layouts go around it."""
    if all(isinstance(piece, bytes | np.ndarray) for piece in pieces):
        arrays = [np.frombuffer(piece, f"V{len(piece)}") if isinstance(piece, bytes) else piece for piece in pieces]
        rows = np.empty(count, [("", array.dtype) for array in arrays])
        for place, array in enumerate(arrays):
            rows[f"f{place}"] = array
        return fixed(rows)
    if pieces[0] in (codec.TEXT, codec.BYTES):
        # With CLOSE and the tag put before each row, the rows need only start one byte later.
        offsets, data = parts(pc.binary_replace_slice(pieces[1], 0, 0, codec.CLOSE + pieces[0]))
        return ragged(offsets, np.append(data[1 : offsets[-1]], np.uint8(0)))
    return join(*(fixed(piece) if isinstance(piece, np.ndarray) else piece for piece in pieces))


def _numbers(values: NDArray[Any]) -> list[Piece]:
    if values.dtype != np.int64 or -(2**53) <= values.min() <= values.max() <= 2**53:
        return [_floats(values), codec.EXACT]
    # Larger ints have a remainder: the low bits that a float has no room for.
    spare = np.maximum(np.frexp(np.abs((values >> 11).astype(float)))[1] + 11 - 53, 0)
    floors = values >> spare << spare
    # Just above a negative power of two, floats lie twice as close as the exponent suggests.
    closer = values >> np.maximum(spare - 1, 0) << np.maximum(spare - 1, 0)
    floors = np.where(closer.astype(float) - floors.astype(float) == closer - floors, closer, floors)
    inexact = values != floors
    tails = np.zeros(len(values), "u1,>u2,>u2,>u2")  # INEXACT, then a continued fraction of one two-byte term
    tails["f0"], tails["f1"], tails["f2"] = inexact, 2, values - floors
    lengths = np.where(inexact, tails.itemsize, 1)
    data = tails.view(np.uint8).reshape(len(tails), -1)[np.arange(tails.itemsize) < lengths[:, None]]
    return [_floats(floors), ragged(columns.offsets_of(lengths), data)]


def _floats(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):
        floats = values + 0.0
    bits = floats.view(np.int64)
    bits = bits ^ (bits >> 63 | np.int64(-(2**63)))
    bits[np.isnan(floats)] = -1
    ordered: NDArray[Any] = bits.astype(">i8")
    return ordered


def _decode_strings(encoded: Column) -> Column | None:
    """Keys that are all text, all bytes, or all tuples of so many texts; else None."""
    offsets, data = parts(encoded)
    tag = data[offsets[:1]].tobytes()
    if not (data[offsets[:-1]] == tag[0]).all():
        return None
    if tag in (codec.TEXT, codec.BYTES):
        return _unwrap_strings(encoded, TEXT if tag == codec.TEXT else BYTES)
    if tag != codec.TUPLE:
        return None
    ends = np.flatnonzero(_used(encoded) == 0) + offsets[0] + 1
    width = len(ends) // len(encoded)  # a CLOSE for each member, and one for the tuple
    if width < 2 or not np.array_equal(ends[width - 1 :: width], offsets[1:]):
        return None
    bounds = np.column_stack([offsets[:-1] + 1, ends.reshape(-1, width)[:, :-1]])
    if not (data[bounds[:, :-1]] == codec.TEXT[0]).all():
        return None
    members = ragged(bounds.ravel(), data)
    firsts = np.arange(len(encoded)) * width
    fields = [_unwrap_strings(members.take(columns.wrap(firsts + place)), TEXT) for place in range(width - 1)]
    return None if any(field is None for field in fields) else columns.tuples(fields)


def _unwrap_strings(encoded: Column, kind: Any) -> Column | None:
    body = pc.binary_slice(encoded, 1, -1)
    if _used(body).min(initial=2) < 2:
        for plain, escaped in reversed(codec.ESCAPES):
            body = pc.replace_substring(body, escaped, plain)
    try:
        return body.cast(kind)
    except pa.ArrowInvalid:  # lone surrogates
        return None
