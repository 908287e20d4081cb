"""What a table is, and what it is asked to measure."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks import report
from benchmarks.datasets import Dataset
from benchmarks.report import Comparison

STEADY_ENTRIES = 200_000
MOST_REPEATS = 20
OWN_LENGTH = (
    f"A file is used at its own length. Below {STEADY_ENTRIES:,} entries, a sample is the mean of "
    f"enough runs to cover that many, up to {MOST_REPEATS}."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    dataset: Dataset
    rows: Sequence[str]  # some of the table's own
    peers: Sequence[str]
    entries: int
    rounds: int
    calls: re.Pattern[str]  # found in the labels of the wanted survey cases and axes of growth


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    title: str
    notes: str  # the method and its bias, printed with the figures
    rows: Sequence[str]
    entries: int  # unless the command line says otherwise
    measure: Callable[[Plan], Iterator[Comparison]]
    repeats_files: bool = True  # to the length of `entries`; or else a short one is used as it is
    heading: Callable[[], str] = report.heading
    lines: Callable[[Comparison], Iterator[str]] = report.lines


def repeats_for(entries: int) -> int:
    """Return how many runs over that many entries make one steady sample."""
    return min(-(-STEADY_ENTRIES // entries), MOST_REPEATS)
