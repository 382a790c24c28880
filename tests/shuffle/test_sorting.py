"""`arrange` against `sorted`, at the sizes where it changes its method."""

import random
from itertools import groupby

import numpy as np
import pytest

from minimr import columns
from minimr.shuffle import codec
from minimr.shuffle.sorting import arrange

KEYS = {
    "distinct": lambda chance: chance.randbytes(10),
    "short": lambda chance: chance.randbytes(chance.randrange(3)),
    "one": lambda chance: "same",
    "one byte each": lambda chance: None,
    "heavy tail": lambda chance: str(int(chance.paretovariate(0.2))),
    "a few twice": lambda chance: chance.randrange(-100_000, 100_000),
    "shared prefix": lambda chance: "https://example.org/" * 3 + str(chance.randrange(10**6)),
    "prefix past the last round": lambda chance: "x" * 250 + str(chance.randrange(10**5)),
    "prefixes of each other": lambda chance: "a" * chance.randrange(300),
    "two letters": lambda chance: format(chance.getrandbits(24), "b"),
    "tuples": lambda chance: (chance.choice("ab") * 30, chance.randrange(50), chance.choice([None, "\0", b"\xff"])),
}


@pytest.mark.parametrize("count", [1, 50, 2_000, 6_000, 17_000])
@pytest.mark.parametrize("kind", KEYS)
def test_rows_are_sorted_stably_and_grouped(kind, count):
    chance = random.Random(count)
    keys = [codec.encode(KEYS[kind](chance)) for _ in range(count)]
    order, bounds = arrange(columns.binary([b"before", *keys, b"after"])[1:-1])
    assert order.tolist() == sorted(range(count), key=keys.__getitem__)
    assert np.diff(bounds).tolist() == [len(list(group)) for _, group in groupby(sorted(keys))]
