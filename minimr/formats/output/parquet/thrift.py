"""Just enough of Thrift's compact protocol to change a few numbers in a Parquet footer and keep the rest."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any, TypeAlias

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_INTS, _LISTS = (_I16, _I32, _I64), (_LIST, _SET)
_WIDTHS = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}


@dataclass
class Typed:
    """A struct's field, or a list with the type of its items."""

    kind: int
    value: Any


Struct: TypeAlias = dict[int, Typed]  # by field number


def loads(data: bytes) -> Struct:
    return _read_struct(BytesIO(data))


def dumps(struct: Struct) -> bytes:
    out, last = bytearray(), 0
    for number, field in struct.items():
        if 0 < number - last < 16:
            out.append((number - last) << 4 | field.kind)
        else:
            out += bytes([field.kind]) + _encode(_I16, number)
        if field.kind not in (_TRUE, _FALSE):  # a field's type tells its truth
            out += _encode(field.kind, field.value)
        last = number
    return bytes(out) + b"\0"


def _encode(kind: int, value: Any) -> bytes:
    if kind in _INTS:
        return _varint(value << 1 ^ value >> 63)
    if kind == _STRUCT:
        return dumps(value)
    if kind in _LISTS:
        count = len(value.value)
        header = bytes([min(count, 15) << 4 | value.kind]) + (_varint(count) if count >= 15 else b"")
        return header + b"".join(_encode(value.kind, item) for item in value.value)
    return (_varint(len(value)) if kind == _BINARY else b"") + bytes(value)


def _varint(number: int) -> bytes:
    out = bytearray()
    while number >= 128:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def _read_struct(source: BytesIO) -> Struct:
    struct, number = {}, 0
    while header := source.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _read(source, _I16)
        struct[number] = Typed(kind, None if kind in (_TRUE, _FALSE) else _read(source, kind))
    return struct


def _read(source: BytesIO, kind: int) -> Any:
    if kind in _INTS:
        zigzag = _read_varint(source)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _read_struct(source)
    if kind in _LISTS:
        count, item_kind = divmod(source.read(1)[0], 16)
        return Typed(
            item_kind, [_read(source, item_kind) for _ in range(count if count < 15 else _read_varint(source))]
        )
    return source.read(_read_varint(source) if kind == _BINARY else _WIDTHS[kind])


def _read_varint(source: BytesIO) -> int:
    number = shift = 0
    while (byte := source.read(1)[0]) >= 128:
        number |= (byte & 127) << shift
        shift += 7
    return number | byte << shift
