"""The model's parameters, under the paper's names and with its defaults."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

# Far beyond any real system, yet no product of parameters overflows a float.
HUGE = 1e30
# The simulation holds every message of the shuffle in memory.
MAX_MESSAGES = 10**7


class ParameterError(ValueError):
    """A parameter is unknown, or has a value that the model cannot take."""


def _parameter(default: float, meaning: str, low: float = 0, high: float = HUGE) -> Any:
    return field(default=default, metadata={"meaning": meaning, "range": (low, high)})


@dataclass(frozen=True)
class Parameters:
    """One system and one job. A value out of range raises `ParameterError`."""

    V: float = _parameter(1e12, "bytes of input", low=1)
    epsilon: float = _parameter(8.0, "bytes in one control message")
    m: int = _parameter(1000, "mappers", low=1, high=10**6)
    r: int = _parameter(100, "reducers", low=1, high=10**4)
    l: int = _parameter(100, "channels that the network carries at full speed", low=1)  # noqa: E741
    gamma: float = _parameter(0.1, "bytes of map output per byte of input")
    C: float = _parameter(1e-8, "seconds to send a byte")
    A: float = _parameter(1e-7, "seconds to map a byte")
    a_master: float = _parameter(1e-7, "seconds per step of the master")
    a_sort: float = _parameter(1e-7, "sorting x bytes takes a_sort * x * log2(x) seconds")
    a_red: float = _parameter(1e-6, "seconds to reduce a byte")
    delta: float = _parameter(1.0, "key frequencies are uniform from 1 - delta to 1 + delta", high=1)
    k: int = _parameter(10, "partitions per reducer in the static method", low=1)
    keys: int = _parameter(10**6, "distinct keys", low=1, high=10**7)
    seed: int = _parameter(0, "seed of the key frequencies")

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, (low, high) = getattr(self, spec.name), spec.metadata["range"]
            if not low <= value <= high:
                raise ParameterError(f"{spec.name} must be between {low:g} and {high:g}, not {value}")
        if self.k * self.r > self.keys:
            raise ParameterError(f"k * r = {self.k * self.r} partitions cannot be filled from keys = {self.keys}")
        if self.m * self.r > MAX_MESSAGES:
            raise ParameterError(f"m * r = {self.m * self.r} messages are too many: the limit is {MAX_MESSAGES}")

    @classmethod
    def parse(cls, assignments: Iterable[str]) -> Self:
        """The defaults, changed by `name=value` strings.

        >>> Parameters.parse(["m=1e4"]).m
        10000
        """
        types = {spec.name: spec.type for spec in fields(cls)}
        values: dict[str, Any] = {}
        for assignment in assignments:
            name, equals, text = (part.strip() for part in assignment.partition("="))
            if not equals:
                raise ParameterError(f"expected name=value, not {assignment!r}")
            if name not in types:
                raise ParameterError(f"unknown parameter {name!r}; the parameters are {', '.join(types)}")
            values[name] = _whole_number(name, text) if types[name] is int else _number(name, text)
        return cls(**values)


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ParameterError(f"{name} must be a number, not {text!r}") from None


def _whole_number(name: str, text: str) -> int:
    number = _number(name, text)
    if not number.is_integer():
        raise ParameterError(f"{name} must be a whole number, not {text!r}")
    # A float would round a long seed.
    return int(text) if text.isdecimal() else int(number)
