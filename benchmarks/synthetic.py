"""Made-up data. Each generator is endless, and gives the same chunks on every run."""

import csv
import io
import json
import string
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Any

import numpy as np

ROWS = 5000
HOSTS = 1000
START = datetime(2024, 1, 1)


def records() -> Iterator[bytes]:
    """Records of 100 bytes that are also lines: a random key of 10, a payload of 89 and a line feed."""
    rng = np.random.default_rng(0)
    alphabet = np.frombuffer((string.digits + string.ascii_letters).encode(), np.uint8)
    while True:
        rows = rng.choice(alphabet, (ROWS, 100))
        rows[:, -1] = ord("\n")
        yield rows.tobytes()


def numbers() -> Iterator[bytes]:
    """Lines of ten whole numbers below a million. Read as a graph, the first is a page that links to the others."""
    rng = np.random.default_rng(0)
    for first in count(0, ROWS):
        sources = np.arange(first, first + ROWS) % 10**6
        rows = np.column_stack([sources, _skewed(rng, 10**6, (ROWS, 9))])
        yield "".join(" ".join(map(str, row)) + "\n" for row in rows.tolist()).encode()


def visits() -> Iterator[list[dict[str, Any]]]:
    """Requests to a group of web sites, one a second."""
    rng = np.random.default_rng(0)
    for first in count(0, ROWS):
        columns = {
            "time": [(START + timedelta(seconds=first + n)).isoformat() for n in range(ROWS)],
            "visitor": rng.integers(100_000, size=ROWS).tolist(),
            "host": [host(n) for n in _skewed(rng, HOSTS, ROWS).tolist()],
            "page": [f"/articles/{n}" for n in _skewed(rng, 50_000, ROWS).tolist()],
            "query": [f"topic {n}" for n in _skewed(rng, 5000, ROWS).tolist()],
            "status": rng.choice([200, 304, 404, 500], ROWS, p=[0.85, 0.1, 0.04, 0.01]).tolist(),
            "bytes": rng.integers(200, 90_000, ROWS).tolist(),
            "trace": [f"{n:016x}" for n in rng.integers(2**63, size=ROWS).tolist()],
        }
        yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def visits_jsonl() -> Iterator[bytes]:
    for rows in visits():
        yield "".join(json.dumps(row) + "\n" for row in rows).encode()


def visits_csv() -> Iterator[bytes]:
    for n, rows in enumerate(visits()):
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        if n == 0:
            writer.writeheader()
        writer.writerows(rows)
        yield text.getvalue().encode()


def access_log() -> Iterator[bytes]:
    """The visits in the Common Log Format."""
    for rows in visits():
        yield "".join(map(_log_line, rows)).encode()


def host(number: int) -> str:
    return f"site-{number}.example"


def _log_line(row: dict[str, Any]) -> str:
    address = "10.{}.{}.{}".format(*row["visitor"].to_bytes(3))
    time = datetime.fromisoformat(row["time"]).strftime("%d/%b/%Y:%H:%M:%S +0000")
    return f'{address} - - [{time}] "GET {row["page"]} HTTP/1.1" {row["status"]} {row["bytes"]}\n'


def _skewed(rng: np.random.Generator, limit: int, shape: int | tuple[int, int]) -> np.ndarray:
    """Numbers below `limit` whose frequency falls as 1/n, like that of words."""
    return (limit ** rng.random(shape)).astype(np.int64) - 1
