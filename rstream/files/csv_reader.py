"""Reads CSV as people save it.

A cell stays as written, even if empty or `NA`. The delimiter is a comma, semicolon, tab or bar.
Blank rows are skipped, and so, with a logged warning, are title lines above the header. Only in an
export, which is known by its ID column, are formula guards taken off and absent fields left out.
"""

import csv
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from rstream.files.batches import Batch, Columns, Event, RowError, Table, first_repeated, gather
from rstream.files.formats import EMPTY_COLUMN, ID_COLUMN
from rstream.files.formulas import NUMBER, unguard
from rstream.files.lines import MOST_CHARACTERS, Lines

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 100

_log = logging.getLogger("rstream")


class _Row(NamedTuple):
    line: int  # where it starts: a quoted cell may span lines
    cells: list[str]


class _Layout(NamedTuple):
    delimiter: str
    padded: bool = False  # a space follows each delimiter
    titles: int = 0  # rows above the header

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=True
        )

    def columns(self, lines: list[str]) -> list[Sequence[str]] | None:
        """Return what `parse` does, transposed, if each line is a row and all are as wide."""
        text, delimiter = "".join(lines), self.delimiter
        if self.padded or '"' in text:
            try:
                columns: list[Sequence[str]] = list(zip(*self.parse(lines), strict=True))
            except (csv.Error, ValueError):
                return None
            return columns if columns and len(columns[0]) == len(lines) else None
        # Without quotes one split finds every cell, and each line's end as a cell of its own.
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        cells = text.removesuffix("\n").replace("\n", f"{delimiter}\n{delimiter}").split(delimiter)
        width = lines[0].count(delimiter) + 1
        ends = cells[width :: width + 1]
        if len(cells) + 1 != len(lines) * (width + 1) or ends.count("\n") != len(ends):
            return None
        return [cells[start :: width + 1] for start in range(width)]


def read_csv(
    lines: Lines,
    name: str,
    *,
    delimiter: str | None,
    header_line: int | None,
    names: Sequence[str] | None,
) -> Iterator[Batch]:
    """With `names` the file has no header. `name` is the file's, for the log."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    for _ in islice(lines, (header_line or 1) - 1):
        pass
    if header_line and not lines.peek(1):
        raise RowError(lines.number, f"the file ends before --header-line {header_line}")
    may_have_titles = header_line is None and names is None
    layout = _find_layout(lines.peek(_SAMPLE_LINES), delimiter or _DELIMITERS, may_have_titles)
    if names is not None:
        body = _Body(layout, _Row(0, list(names)), "--columns")
    elif header := _find_header(lines, layout, name):
        if header_line is None and all(NUMBER.fullmatch(cell.strip()) for cell in header.cells):
            advice = f"name the columns with --columns, or confirm with --header-line {header.line}"
            raise RowError(header.line, f"the header has only numbers, like a row; {advice}")
        body = _Body(layout, header, f"the header on line {header.line}")
    else:
        return
    while chunk := lines.peek():
        if columns := body.regular_columns(chunk):
            yield Table(lines.take_chunk(), columns, is_sparse=body.has_absent)
        else:
            rows = _rows(lines, layout, until=lines.number + len(chunk))
            yield from gather((row.line, body.event(row)) for row in rows)


def _rows(lines: Lines, layout: _Layout, until: float = float("inf")) -> Iterator[_Row]:
    """Yield the rows that are not blank, and start no later than the line `until`."""
    line = lines.number + 1
    try:
        for cells in layout.parse(lines):
            if _filled(cells):
                yield _Row(line, cells)
            line = lines.number + 1
            if line > until:
                return
    except csv.Error as error:
        advice = 'close every quoted cell, and write a quote inside one as ""'
        raise RowError(line, f"bad CSV ({error}); {advice}") from None


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _has_blank_row(columns: list[Sequence[str]]) -> bool:
    if any(all(map(str.strip, cells)) for cells in columns):
        return False
    return not all(map(str.strip, map("".join, zip(*columns, strict=True))))


def _find_layout(sample: list[str], delimiters: str, may_have_titles: bool) -> _Layout:
    """Choose the delimiter under which most rows are as wide as their header."""
    best, best_fit = _Layout(delimiters[0]), (0, 0)
    for delimiter in delimiters:
        if sample and sample[0].startswith(ID_COLUMN + delimiter):
            return _Layout(delimiter)
        rows: list[list[str]] = []
        with suppress(csv.Error):  # the wrong delimiter, or the sample ends inside a cell
            rows.extend(filter(_filled, _Layout(delimiter).parse(sample)))
        titles = next((i for i, cells in enumerate(rows) if _filled(cells) > 1), None)
        if titles is None or (titles and not may_have_titles):
            continue
        header, *body = rows[titles:]
        matching = sum(len(cells) == len(header) for cells in body)
        if titles and 2 * matching <= len(body):
            continue  # no table follows: more likely one column, with this delimiter in its text
        if (matching, len(header)) > best_fit:
            padded = all(cell.startswith(" ") for cell in header[1:])
            best, best_fit = _Layout(delimiter, padded, titles), (matching, len(header))
    return best


def _find_header(lines: Lines, layout: _Layout, name: str) -> _Row | None:
    rows = _rows(lines, layout)
    for title in islice(rows, layout.titles):
        text = "".join(title.cells)
        _log.warning("%s, line %d: skipped %.60r, above the header", name, title.line, text)
    return next(rows, None)


class _Body:
    """Makes events of the rows below a header."""

    def __init__(self, layout: _Layout, header: _Row, origin: str) -> None:
        self._layout = layout
        self._header = header.cells
        self._origin = origin  # of the names, for messages
        self._is_export = ID_COLUMN in header.cells
        self._names = list(map(unguard if self._is_export else str.strip, header.cells))
        self.has_absent = self._is_export and EMPTY_COLUMN in self._names
        if (repeated := first_repeated(filter(None, self._names))) is not None:
            advice = "rename one, or use --columns if this line is data"
            raise RowError(header.line, f"the header has two columns named {repeated!r}; {advice}")

    def regular_columns(self, chunk: list[str]) -> Columns | None:
        """Return the columns of lines that are each a row with nothing special about it."""
        columns = self._layout.columns(chunk)
        if columns is None or len(columns) != len(self._names):
            return None
        named = list(zip(self._names, columns, strict=True))
        if (
            (self._header[0] in columns[0] and tuple(self._header) in zip(*columns, strict=True))
            or any(not name and any(cells) for name, cells in named)
            or _has_blank_row(columns)
        ):
            return None
        texts = {name: self._texts(cells) for name, cells in named if name}
        if not self.has_absent:
            return texts
        if any(texts.pop(EMPTY_COLUMN)):
            return None
        return {name: [cell or None for cell in cells] for name, cells in texts.items()}

    def _texts(self, cells: Sequence[str]) -> Sequence[str]:
        return list(map(unguard, cells)) if self._is_export and "'" in "".join(cells) else cells

    def event(self, row: _Row) -> Event:
        """Accept a row that differs from the header only by empty cells without a name."""
        names, cells = self._names, self._texts(row.cells)
        if row.cells == self._header:
            raise RowError(row.line, f"repeats {self._origin}; remove it")
        if any(names[len(cells) :]) or any(cells[len(names) :]):
            raise RowError(
                row.line,
                f"{len(cells)} cells, but {self._origin} has {len(names)}; complete or remove the "
                "row, and quote any cell that holds the delimiter. If the header or the delimiter "
                f"{self._layout.delimiter!r} is the wrong one, use --header-line or --delimiter",
            )
        if "" in names:
            self._check_unnamed(row)
        event: Event = dict(zip(names, cells, strict=False))
        event.pop("", None)
        return _without_absent(event, row.line) if self.has_absent else event

    def _check_unnamed(self, row: _Row) -> None:
        for column, (name, cell) in enumerate(zip(self._names, row.cells, strict=False), 1):
            if cell and not name:
                problem = f"column {column} holds {cell!r:.60} but has no name in {self._origin}"
                advice = "name it there, or use --header-line if that is not the header"
                raise RowError(row.line, f"{problem}; {advice}")


def _without_absent(event: Event, line: int) -> Event:
    listed = event.pop(EMPTY_COLUMN)
    try:
        empty = set(json.loads(listed)) if listed else set()
    except (ValueError, TypeError, RecursionError):
        problem = f'{EMPTY_COLUMN} holds {listed!r:.60}; write a list such as ["note"], or nothing'
        raise RowError(line, problem) from None
    return {name: value for name, value in event.items() if value or name in empty}
