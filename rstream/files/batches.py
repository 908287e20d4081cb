"""Consecutive rows of a file, as every reader gives them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, AnyStr

from rstream._engine.spelling import spell_columns, spell_rows

Value = str | bytes  # bytes only from a binary column of Parquet
Event = dict[str, Value]
Columns = Mapping[str, Sequence[Any]]


class RowError(Exception):
    """A problem on a line, or a row of Parquet, from code that does not know the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass(frozen=True, slots=True)
class Table:
    """Rows with their fields in one order."""

    lines: Sequence[int]  # where each row starts
    columns: Columns
    is_sparse: bool = False  # a cell may be None, for an absent field

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Table":
        if part.indices(len(self)) == (0, len(self), 1):
            return self
        columns = {name: each[part] for name, each in self.columns.items()}
        return Table(self.lines[part], columns, self.is_sparse)

    def events(self) -> Iterable[Event]:
        rows = zip(*self.columns.values(), strict=True)
        events = map(zip, repeat(tuple(self.columns)), rows)
        if self.is_sparse:
            return ({name: value for name, value in each if value is not None} for each in events)
        return map(dict, events)

    def column(self, name: str) -> Sequence[Value | None]:
        return self.columns.get(name) or [None] * len(self)

    def without(self, name: str) -> "Batch":
        columns = {other: each for other, each in self.columns.items() if other != name}
        if not columns:
            return Rows(self.lines, [{}] * len(self))
        return Table(self.lines, columns, self.is_sparse)

    def first_empty(self) -> int | None:
        if not self.is_sparse or any(map(all, self.columns.values())):
            return None
        empty = (None,) * len(self.columns)
        rows = zip(*self.columns.values(), strict=True)
        return next((at for at, row in enumerate(rows) if row == empty), None)

    def spell(self) -> bytes:
        """Return the names and values in a form that no way of batching changes."""
        return spell_columns(list(self.columns), list(self.columns.values()))

    def add_to(self, pipeline: Any, stream: bytes, ids: Any | None) -> None:
        pipeline.xadd_columns(stream, self.columns, ids=ids)


@dataclass(frozen=True, slots=True)
class Rows:
    """Any rows. The methods are those of `Table`."""

    lines: Sequence[int]
    rows: list[Event]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Rows":
        return Rows(self.lines[part], self.rows[part])

    def events(self) -> Iterable[Event]:
        return self.rows

    def column(self, name: str) -> Sequence[Value | None]:
        return list(map(dict.get, self.rows, repeat(name)))

    def without(self, name: str) -> "Batch":
        rows = list(map(dict.copy, self.rows))
        for row in rows:
            row.pop(name, None)
        return Rows(self.lines, rows)

    def first_empty(self) -> int | None:
        return None if all(self.rows) else self.rows.index({})

    def spell(self) -> bytes:
        return spell_rows(self.rows)

    def add_to(self, pipeline: Any, stream: bytes, ids: Any | None) -> None:
        pipeline.xadd_many(stream, self.rows, ids=ids)


Batch = Table | Rows


def gather(numbered_events: Iterable[tuple[int, Event]]) -> Iterator[Rows]:
    """Yield the events as one batch, if there are any: those before a RowError too."""
    lines, rows, failure = [], [], None
    try:
        for line, event in numbered_events:
            lines.append(line)
            rows.append(event)
    except RowError as error:
        failure = error
    if rows:
        yield Rows(lines, rows)
    if failure:
        raise failure


def first_repeated(names: Iterable[AnyStr]) -> AnyStr | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
