"""The text formats, defined one value at a time. `lines` gives the same bytes for whole columns."""

import json
import re
from datetime import date, time, timedelta
from itertools import chain
from typing import Any

import msgspec

from minimr.formats.output.plain import SCALARS, plain

SEPARATORS = {"tsv": "\t", "csv": ",", "txt": "\t"}
FORMULA_LEADS = "=+-@\t\r"

_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_JSON_SCALARS = frozenset({type(None), bool, int, float, str})
_SIMPLE = _JSON_SCALARS - {float}
_ARRAYS = frozenset({list, tuple})

_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def line(key: Any, value: Any, format: str) -> bytes:
    """One pair as it stands in the output."""
    if format == "jsonl":
        return b'{"key": %b, "value": %b}\n' % (as_json(key), as_json(value))
    if format == "txt":
        return as_txt(value)
    fields = as_fields(key, format) + as_fields(value, format)
    return b'""\n' if fields == [b""] else SEPARATORS[format].encode().join(fields) + b"\n"


def as_txt(value: Any) -> bytes:
    """A value by itself, with its line ending if it has one."""
    value = plain(value)
    if type(value) is bytes:
        return value
    if type(value) is tuple and _flat(value):
        return b"\t".join(as_fields(value, "tsv")) + b"\n"
    return (_text(value).encode() if type(value) in SCALARS else _json(value)) + b"\n"


def as_fields(value: Any, format: str) -> list[bytes]:
    """The fields that a key or value takes in a row of tsv or csv."""
    if _is_simple(value):
        return [_quoted(_simple_json(value), format)]
    value = plain(value)
    if type(value) in SCALARS:
        return [_field(value, format)]
    if type(value) is tuple and _flat(value):
        return [_field(item, format) for item in value]
    return [_quoted(_json(value), format)]


def as_json(value: Any) -> bytes:
    """A key or value as `json.dumps` writes it with `ensure_ascii=False`."""
    if _is_simple(value):
        return _simple_json(value)
    return _json(plain(value))


def _flat(items: tuple[Any, ...]) -> bool:
    return SCALARS.issuperset(map(type, items))


def _field(scalar: Any, format: str) -> bytes:
    text = _text(scalar)
    if format == "csv" and type(scalar) in (str, bytes) and _is_formula(text):
        text = "'" + text
    return _quoted(text.encode(), format)


def _is_formula(text: str) -> bool:
    return bool(text) and text[0] in FORMULA_LEADS and not _NUMBER.fullmatch(text)


def _quoted(field: bytes, format: str) -> bytes:
    # Searching for an int is several times as fast as for bytes: these are `"`, tab, LF, CR and the comma.
    special = 34 in field or 9 in field or 10 in field or 13 in field or (format == "csv" and 44 in field)
    return b'"%b"' % field.replace(b'"', b'""') if special or field.startswith(b"\xef\xbb\xbf") else field


def _text(scalar: Any) -> str:
    if type(scalar) is str:
        return scalar
    if scalar is None:
        return ""
    if isinstance(scalar, bytes):
        try:
            return scalar.decode()
        except UnicodeDecodeError:
            raise ValueError("it holds bytes that are not UTF-8; yield their .hex(), or write parquet") from None
    if isinstance(scalar, timedelta):
        return repr(_seconds(scalar))
    return scalar.isoformat() if isinstance(scalar, (date, time)) else str(scalar)


def _seconds(span: timedelta) -> float:
    if timedelta(seconds=span.total_seconds()) != span:
        raise ValueError(f"{span!r} is too long to be exact as a number of seconds")
    return span.total_seconds()


def _is_simple(value: Any) -> bool:
    """Whether this is a shallow list or dict, such as postings or counts, on which msgspec agrees with `json`."""
    if type(value) is dict and {str}.issuperset(map(type, value)):
        value = value.values()
    elif type(value) is not list:
        return False
    for _ in range(3):
        if _SIMPLE.issuperset(map(type, value)):
            return True
        nested = [item for item in value if type(item) not in _SIMPLE]
        if not _ARRAYS.issuperset(map(type, nested)):
            break
        value = list(chain.from_iterable(nested))
    return False


def _simple_json(value: Any) -> bytes:
    """As `_json`, several times as fast."""
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=0)
    except UnicodeEncodeError:
        return _json(value)


def _json(value: Any) -> bytes:
    text = _dumps(_jsonable(value))
    try:
        return text.encode()
    except UnicodeEncodeError:
        if _SURROGATE_PAIR.search(text):
            raise ValueError("it holds two surrogates that would be read back as one character") from None
        return text.encode(errors="backslashreplace")  # which is also JSON's escape


def _jsonable(value: Any) -> Any:
    kind = type(value)
    if kind in _JSON_SCALARS:
        return value
    if kind in SCALARS:
        return _seconds(value) if kind is timedelta else _text(value)
    if kind is not dict:
        return value if _JSON_SCALARS.issuperset(map(type, value)) else list(map(_jsonable, value))
    names = [name if type(name) is str else _dumps(name) for name in _jsonable(list(value))]
    result = dict(zip(names, _jsonable(list(value.values())), strict=True))
    if len(result) < len(names):
        raise ValueError("two keys of a dict would be written alike")
    return result
