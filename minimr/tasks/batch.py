"""A batch: consecutive records, or keys, that one of the user's functions is called on."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from minimr.columns import Column
from minimr.messages import Mark
from minimr.tasks.faults import Place


class Batch(ABC):
    """Maps and reduces differ only in their batches: one caller runs, stops and guards them both."""

    role: str  # "map" or "reduce"
    function: Any  # None if `columns` has the pairs ready
    keys: Iterable[Any]
    records: Any
    start: bytes
    end: bytes
    total: float  # the attempt's work, in the units of `done`
    restart: float

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def position(self, index: int) -> bytes: ...

    @abstractmethod
    def done(self, index: int) -> float:
        """The work of the attempt that comes before this record."""

    @abstractmethod
    def place(self, index: int) -> Place: ...

    @abstractmethod
    def near(self, index: int) -> str:
        """Words for where a record is that cost nothing to find."""

    @abstractmethod
    def divide(self, index: int, count: int) -> list[Mark]:
        """The attempt's range from this record on, in about so many equal pieces."""

    @abstractmethod
    def columns(self) -> Iterator[tuple[list[Any] | Column, Column]]:
        """The keys and values as they are, for when there is no function to call."""
