"""Consecutive rows of a file, as every reader gives them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any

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
    """Rows with only text, and their fields in one order. Much faster than `Rows`."""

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

    def spell(self) -> tuple[bytes, bytes]:
        """Return the names, and the values, in a form that no way of batching changes."""
        values = _interleaved(list(self.columns.values()))
        if not self.is_sparse:
            return _spell_names(self.columns).encode() * len(self), _terminated(values)
        spelled = [[f"{name}\0"] * len(self) for name in self.columns]
        names = _interleaved([*spelled, ["\1"] * len(self)])
        cells = _interleaved([*self.columns.values(), self.lines])
        present = compress(names, [each is not None for each in cells])
        return "".join(present).encode(), _terminated([v for v in values if v is not None])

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
        return [row.get(name) for row in self.rows]

    def without(self, name: str) -> "Batch":
        rows = [row.copy() for row in self.rows]
        for row in rows:
            row.pop(name, None)
        return Rows(self.lines, rows)

    def first_empty(self) -> int | None:
        return None if all(self.rows) else self.rows.index({})

    def spell(self) -> tuple[bytes, bytes]:
        values = chain.from_iterable(map(dict.values, self.rows))
        texts = [each if isinstance(each, str) else each.hex() for each in values]
        return "".join(map(_spell_names, self.rows)).encode(), _terminated(texts)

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


def first_repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _interleaved(columns: list[Sequence[Any]]) -> list[Any]:
    cells: list[Any] = [None] * (len(columns) * len(columns[0]))
    for start, column in enumerate(columns):
        cells[start :: len(columns)] = column
    return cells


def _spell_names(names: Iterable[str]) -> str:
    return "\0".join([*names, "\1"])


def _terminated(values: list[str]) -> bytes:
    values.append("")
    return "\0".join(values).encode()
