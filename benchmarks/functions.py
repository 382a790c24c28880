"""The user's functions, which every contestant runs.

They follow `examples/`, which cannot be used here because no peer should pay for importing minimr. For the same
reason the batched ones import Arrow when called. No reduce relies on the order of its values, which most peers lose.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

Pair = tuple[Any, Any]
Pairs = Iterator[Pair]
Row = dict[str, Any]

PATTERN = r"[Ww]ater|[Ff]ire"
MATCH = re.compile(PATTERN)
WORD = re.compile(r"\w+")
TERM = re.compile(r"\w{4,}")
REQUEST = re.compile(r'"[A-Z]+ (\S+) [^"]*" (\d{3}) (\d+)')


def words(path: str, line: str) -> Pairs:
    for word in line.split():
        yield word, 1


def bigrams(path: str, line: str) -> Pairs:
    for pair in pairwise(line.split()):
        yield pair, 1


def five_grams(path: str, line: str) -> Pairs:
    words = line.split()
    for start in range(len(words) - 4):
        yield " ".join(words[start : start + 5]), 1


def at_least_four(gram: str, counts: Sequence[int]) -> Pairs:
    if (total := sum(counts)) >= 4:
        yield gram, total


def matches(path: str, line: str) -> Pairs:
    if MATCH.search(line):
        yield path, line


def by_key(path: str, record: bytes) -> Pairs:
    yield record[:10], record


def key_and_payload(path: str, line: str) -> Pairs:
    yield line[:10], line[10:]


def distinct_words(path: str, text: str) -> Pairs:
    name = os.path.basename(path)
    for word in set(WORD.findall(text)):
        yield word, name


def backwards(path: str, line: str) -> Pairs:
    source, *targets = line.split()
    for target in targets:
        yield target, source


def list_names(key: str, names: Sequence[str]) -> Pairs:
    yield key, ",".join(sorted(names))


def postings(path: str, text: str) -> Pairs:
    name = os.path.basename(path)
    positions = defaultdict(list)
    for position, word in enumerate(WORD.findall(text.lower())):
        positions[word].append(position)
    for word, found in positions.items():
        yield word, (name, found)


def list_postings(word: str, postings: Sequence[tuple[str, list[int]]]) -> Pairs:
    yield word, " ".join(f"{name}:{found}" for name, found in sorted(postings))


def page(path: str, row: Row) -> Pairs:
    yield row["page"], 1


def query_and_day(path: str, row: Row) -> Pairs:
    yield (row["query"].lower(), datetime.fromisoformat(row["time"]).date()), 1


def requests(path: str, line: str) -> Pairs:
    if match := REQUEST.search(line):
        page, status, size = match.groups()
        yield page, (1, int(status >= "400"), int(size))


def add_columns(rows: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    return tuple(map(sum, zip(*rows, strict=True)))


def page_terms(path: str, page: Row) -> Pairs:
    yield urlsplit(page["url"]).hostname, Counter(TERM.findall(page["text"].lower()))


def most_frequent(host: str, vectors: Sequence[Counter[str]]) -> Pairs:
    total: Counter[str] = Counter()
    for vector in vectors:
        total.update(vector)
    ranked = sorted(total.items(), key=lambda item: (-item[1], item[0]))
    yield host, " ".join(f"{term}:{count}" for term, count in ranked[:10])


@cache
def topics() -> dict[str, str]:
    return {f"site-{n}.example": f"topic {n % 20}" for n in range(900)}


def summarise(path: str, page: Row) -> Pairs:
    yield page["url"], (topics().get(urlsplit(page["url"]).netloc, "unknown"), len(page["text"].split()))


def visits(path: str, row: Row) -> Pairs:
    yield row["visitor"], (datetime.fromisoformat(row["time"]).timestamp(), row["page"])


def sessions(visitor: int, visits: Sequence[tuple[float, str]]) -> Pairs:
    """The first page of each session, which a day's pause ends."""
    last = float("-inf")
    for time, page in visits:
        if time - last > 86_400:
            yield visitor, (int(time), page)
        last = time


@dataclass(frozen=True, order=True)
class Cell:
    row: int
    column: int


KEY_TYPES: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": lambda digits: int(digits) / 8,
    "bytes": str.encode,
    "tuple": lambda digits: divmod(int(digits), 1000),
    "date": lambda digits: date.fromordinal(700_000 + int(digits)),
    "dataclass": lambda digits: Cell(*divmod(int(digits), 1000)),
}


def numbers_as(key_type: str) -> Callable[[str, str], Pairs]:
    convert = KEY_TYPES[key_type]

    def numbers(path: str, line: str) -> Pairs:
        for digits in line.split():
            yield convert(digits), 1

    return numbers


def spell_key(key: Any, counts: Sequence[int]) -> Pairs:
    """For keys that have no one obvious form as text."""
    yield repr(key), sum(counts)


def batched_words(path: str, lines: Any) -> Pairs:
    import pyarrow.compute as pc

    pieces = pc.utf8_split_whitespace(lines).flatten()
    yield pieces.filter(pc.binary_length(pieces).cast("bool")), 1


def batched_by_key(path: str, records: Any) -> Pairs:
    import pyarrow.compute as pc

    yield pc.binary_slice(records, 0, 10), records


def batched_matches(path: str, lines: Any) -> Pairs:
    import pyarrow.compute as pc

    yield path, lines.filter(pc.match_substring_regex(lines, PATTERN))
