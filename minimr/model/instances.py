"""Easy and hard instances: how much of the map output falls into each partition."""

from functools import lru_cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from minimr.model.parameters import Parameters

Floats = NDArray[np.float64]
Instance = Literal["hard", "easy"]
INSTANCES: tuple[Instance, ...] = get_args(Instance)


def partition_sizes(p: Parameters, instance: Instance, count: int) -> Floats:
    """The bytes in each of `count` partitions that hold equally many keys, give or take one."""
    weights = _key_weights(instance, p.keys, p.delta, p.seed)
    sums = np.add.reduceat(weights, np.arange(count) * p.keys // count)
    sizes: Floats = sums / sums.sum() * p.gamma * p.V
    return sizes


@lru_cache(maxsize=1)  # Drawing the keys costs more than simulating them, and a sweep keeps the same ones.
def _key_weights(instance: Instance, keys: int, delta: float, seed: int) -> Floats:
    """Relative key frequencies, in the order in which partitions take them: heaviest first, or as drawn."""
    weights = np.random.default_rng(seed).uniform(1 - delta, 1 + delta, keys)
    return np.sort(weights)[::-1] if instance == "hard" else weights
