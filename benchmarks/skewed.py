"""Jobs with skew in their reduces. Each line of an input is a key and what one value of it costs, in microseconds.

minimr skew benchmarks/skewed.py benchmarks/data/skew-zipf-8s.txt -p sleep=true --workers 8
"""

import math
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from xxhash import xxh3_64_intdigest

import minimr
from minimr.shuffle.codec import encode

KEYS = 1600  # of the paper's instances
_TURNS_PER_MICROSECOND = 40  # of `_compute`, on the machine that the docs name


def job(sleep: bool = False, ranked: bool = False) -> minimr.Job:
    """Reducers compute, or sleep. With `ranked`, each partition takes equally many keys in order, as in the paper."""
    spend = _sleep if sleep else _compute

    def parse(path: str, line: str) -> Iterator[tuple[int, int]]:
        key, microseconds = line.split()
        yield int(key), int(microseconds)

    def work(key: int, costs: list[int]) -> Iterator[tuple[int, int]]:
        spend(sum(costs))
        yield key, len(costs)

    return minimr.Job(parse, work, partition=(lambda key, n: key * n // KEYS) if ranked else None)


def _sleep(microseconds: int) -> None:
    time.sleep(microseconds / 1e6)


def _compute(microseconds: int) -> None:
    total = 0
    for number in range(microseconds * _TURNS_PER_MICROSECOND):
        total ^= number


Keys = dict[int, tuple[int, int]]  # the number of values, and the relative cost of each


def easy(chance: random.Random) -> Keys:
    """The paper's frequencies, uniform from nothing to twice the mean, in no order."""
    return {key: (chance.randint(1, 99), 1) for key in range(KEYS)}


def hard(chance: random.Random) -> Keys:
    """The same, with the most frequent keys first."""
    return dict(enumerate(sorted(easy(chance).values(), reverse=True)))


def zipf(chance: random.Random, exponent: float = 1.0) -> Keys:
    names = chance.sample(range(10**6), 4000)
    scale = 80_000 / sum(rank**-exponent for rank in range(1, len(names) + 1))
    return {name: (math.ceil(scale * rank**-exponent), 1) for rank, name in enumerate(names, 1)}


def dominant(chance: random.Random) -> Keys:
    """One key has over a third of the values."""
    return zipf(chance, 1.5)


def hidden(chance: random.Random) -> Keys:
    """All keys are the same size, but 1% cost 200 times as much, and these share one of `fine`'s 80 partitions."""
    names = chance.sample(range(10**6), 20_000)
    costly = [name for name in names if xxh3_64_intdigest(encode(name)) % 80 == 0][:80]
    cheap = [name for name in names if name not in costly][:7920]
    return dict.fromkeys(cheap, (4, 1)) | dict.fromkeys(costly, (4, 200))


def clumped(chance: random.Random) -> Keys:
    """The same costly keys, but next to each other: hashing spreads them, and ranges of keys do not."""
    return {key: (4, 200 if 5000 <= key < 5080 else 1) for key in range(8000)}


def late(chance: random.Random) -> Keys:
    """One key of the usual size costs a tenth of the whole, and comes last of all in order."""
    return {key: (4, 222 if key == 1999 else 1) for key in range(2000)}


SHAPES: dict[str, Callable[[random.Random], Keys]] = {
    shape.__name__: shape for shape in (easy, hard, zipf, dominant, hidden, clumped, late)
}
RANKED = {"easy", "hard"}


def write_input(shape: str, seconds: float, folder: Path) -> Path:
    """A file whose reduces take about so long in all."""
    chance = random.Random(1)
    keys = SHAPES[shape](chance)
    unit = seconds * 1e6 / sum(count * cost for count, cost in keys.values())
    lines = [f"{key} {round(cost * unit)}\n" for key, (count, cost) in keys.items() for _ in range(count)]
    chance.shuffle(lines)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"skew-{shape}-{seconds:g}s.txt"
    path.write_text("".join(lines))
    return path
