"""What a table is, and what it is asked to measure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.datasets import Dataset
from benchmarks.report import Comparison


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    dataset: Dataset
    rows: Sequence[str]  # some of the table's own
    peers: Sequence[str]
    entries: int
    rounds: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    title: str
    notes: str  # the method and its bias, printed with the figures
    rows: Sequence[str]
    entries: int  # unless the command line says otherwise
    measure: Callable[[Plan], Iterator[Comparison]]
