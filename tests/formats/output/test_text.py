import csv
import dataclasses
import enum
import io
import json
import math
import random
import struct
import uuid
from collections import Counter, deque, namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimr.columns import to_column
from minimr.formats.output import Unwritable, text
from minimr.formats.output.lines import lines

FORMATS = ["tsv", "csv", "jsonl", "txt"]
Point = namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


class Shouting(str):
    def __str__(self):
        return self.upper()


@dataclasses.dataclass
class Visit:
    page: str
    when: date


def written(pairs, format):
    keys, values = zip(*pairs, strict=True)
    return bytes(lines(to_column(keys), to_column(values), format))


texts = st.text('ab1 ,"\t\r\n\0\\=+-@.\x1f\x7fé\ufeff\uffee\u2028😀', max_size=5)
atoms = [texts, texts.map(str.encode), st.integers(-(2**63), 2**63 - 1), st.floats(), st.booleans(), st.none()]
atoms += [st.dates()]
typed = st.recursive(
    st.sampled_from(atoms),
    lambda inner: st.lists(inner, min_size=1, max_size=3).map(lambda f: st.tuples(*f)),
    max_leaves=4,
)
mixed = st.recursive(
    st.one_of(atoms), lambda inner: st.lists(inner, max_size=2) | st.lists(inner, max_size=2).map(tuple)
)


@st.composite
def batches(draw):
    kinds = typed | st.just(mixed)
    return draw(st.lists(st.tuples(draw(kinds), draw(kinds)), min_size=2, max_size=8))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(batches())
def test_columns_and_their_slices_give_the_bytes_of_single_pairs(pairs):
    keys, values = (to_column(side) for side in zip(*pairs, strict=True))
    for format in FORMATS:
        for start, stop in [(0, len(pairs)), (1, len(pairs)), (0, 1)]:
            expected = b"".join(text.line(key, value, format) for key, value in pairs[start:stop])
            assert bytes(lines(keys[start:stop], values[start:stop], format)) == expected


def test_floats_are_written_as_repr():
    rng = random.Random(1)
    floats = [rng.uniform(-10, 10) * 10.0 ** rng.randint(-8, 18) for _ in range(20_000)]
    floats += [round(number, rng.randint(-2, 5)) for number in floats]
    floats += struct.unpack("5000d", rng.randbytes(40_000))
    floats += [math.nextafter(10.0**power, to) for power in range(-8, 18) for to in (0, 10.0**power, math.inf)]
    assert written([(0, number) for number in floats], "txt").decode().split() == list(map(repr, floats))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(texts, st.tuples(texts, texts)), min_size=1))
def test_csv_reader_gets_any_text_back_from_tsv(pairs):
    file = io.TextIOWrapper(io.BytesIO(written(pairs, "tsv")), "utf-8-sig", newline="")
    assert list(csv.reader(file, "excel-tab")) == [[key, *value] for key, value in pairs]


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        texts | st.text() | st.integers() | st.floats() | st.booleans() | st.none(),
        lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(texts, inner),
        max_leaves=6,
    )
)
def test_json_is_what_json_dumps_writes(value):
    assert (
        written([("k", value)], "jsonl").decode() == json.dumps({"key": "k", "value": value}, ensure_ascii=False) + "\n"
    )


@pytest.mark.parametrize(
    ("value", "field", "as_json"),
    [
        (None, "", "null"),
        (True, "True", "true"),
        (10**30, "1" + "0" * 30, "1" + "0" * 30),
        (math.nan, "nan", "NaN"),
        (-math.inf, "-inf", "-Infinity"),
        ("é".encode(), "é", '"é"'),
        (bytearray(b"ab"), "ab", '"ab"'),
        (date(987, 1, 2), "0987-01-02", '"0987-01-02"'),
        (datetime(2020, 1, 2, 3, tzinfo=UTC), "2020-01-02T03:00:00+00:00", '"2020-01-02T03:00:00+00:00"'),
        (pd.Timestamp("2020-01-02"), "2020-01-02T00:00:00", '"2020-01-02T00:00:00"'),
        (pd.NaT, "", "null"),
        (time(3, 4), "03:04:00", '"03:04:00"'),
        (timedelta(minutes=1.5), "90.0", "90.0"),
        (Decimal("1.10"), "1.10", '"1.10"'),
        (Fraction(1, 3), "1/3", '"1/3"'),
        (uuid.UUID(int=0), str(uuid.UUID(int=0)), f'"{uuid.UUID(int=0)}"'),
        (PurePosixPath("a/b"), "a/b", '"a/b"'),
        (Colour.RED, "red", '"red"'),
        (Level.HIGH, "3", "3"),
        (Shouting("quiet"), "quiet", '"quiet"'),
        (Point(1, Level.HIGH), "1\t3", "[1, 3]"),
        ((1, (2, 3)), "[1, [2, 3]]", "[1, [2, 3]]"),
        ({10, 9, 1}, "[1, 9, 10]", "[1, 9, 10]"),
        (frozenset({None, 1}), "[1, null]", "[1, null]"),
        ([[], (), [(1, None)]], "[[], [], [[1, null]]]", "[[], [], [[1, null]]]"),
        ({}, "{}", "{}"),
        (deque([1]), "[1]", "[1]"),
        (Counter({1: 2}), '"{""1"": 2}"', '{"1": 2}'),
        (
            Visit("/", date(2020, 1, 2)),
            '"{""page"": ""/"", ""when"": ""2020-01-02""}"',
            '{"page": "/", "when": "2020-01-02"}',
        ),
        (np.uint64(2**63), str(2**63), str(2**63)),
        (np.float64(0.1), "0.1", "0.1"),
        (np.bool_(True), "True", "true"),
        (np.str_("a"), "a", '"a"'),
        (np.eye(2, dtype=int), "[[1, 0], [0, 1]]", "[[1, 0], [0, 1]]"),
        (np.datetime64("2020-01-02", "ns"), "2020-01-02T00:00:00", '"2020-01-02T00:00:00"'),
    ],
)
def test_each_type_is_written_as_documented(value, field, as_json):
    assert written([("k", value)], "tsv").decode() == f"k\t{field}\n"
    assert written([("k", value)], "jsonl").decode() == f'{{"key": "k", "value": {as_json}}}\n'


def test_an_empty_tuple_takes_no_column():
    assert written([("a", ()), ((), 1), ("", ()), ("b", (1, 2))], "tsv") == b'a\n1\n""\nb\t1\t2\n'


def test_txt_is_the_value_alone():
    pairs = [(object, 'a\t"b"'), (0, b"\xff\n\0"), (0, 5), (0, ["a"]), (0, ("a", 1))]
    assert written(pairs, "txt") == b'a\t"b"\n\xff\n\x005\n["a"]\na\t1\n'


def test_csv_disarms_formulas_and_leaves_numbers():
    formulas, others = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", '=A("b",1)'], ["-5", "+1.5e3", "a=b", ""]
    for convert in (str, str.encode):
        data = written([(convert(cell), -1) for cell in formulas + others], "csv").decode()
        expected = [[cell, "-1"] for cell in ["'" + formula for formula in formulas] + others]
        assert list(csv.reader(io.StringIO(data, newline=""))) == expected
    assert written([("=1", 1)], "tsv") == b"=1\t1\n"


def test_jsonl_escapes_lone_surrogates():
    assert json.loads(written([("\udcff", ["\ud800"])], "jsonl").decode()) == {"key": "\udcff", "value": ["\ud800"]}


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("format", "value", "cause"),
    [
        ("tsv", "a\udc80", "lone surrogate"),
        ("txt", "a\udc80", "lone surrogate"),
        ("jsonl", "\ud83d" + "\ude00", "two surrogates"),
        ("csv", b"\xff", "not UTF-8"),
        ("jsonl", b"\xff", "not UTF-8"),
        ("tsv", 1j, "type complex"),
        ("jsonl", [object()], "type object"),
        ("jsonl", {1: 0, "1": 0}, "written alike"),
        ("jsonl", {Colour.RED: 0, "red": 0}, "written alike"),
        ("jsonl", {(1, 2): 0}, "keys must be single values"),
        ("tsv", cycle(), "holds itself"),
        ("tsv", np.datetime64(1, "ns"), "microsecond"),
        ("tsv", pd.Timestamp(1), "microsecond"),
        ("tsv", timedelta(days=10**8, microseconds=1), "too long"),
        pytest.param("tsv", 10**5000, "digits", id="huge"),
        pytest.param("jsonl", [10**5000], "digits", id="huge in a list"),
    ],
)
def test_what_a_format_cannot_hold_is_an_error_naming_the_key(format, value, cause):
    with pytest.raises(Unwritable, match=rf"key \('bad', 2\) as {format}: .*{cause}"):
        written([(("good", 1), b"fine"), (("bad", 2), value)], format)
