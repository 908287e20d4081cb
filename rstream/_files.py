"""Events from a CSV or JSON Lines file, gzip-compressed or not, read as a stream.

Every value is text, as it is in a stream, and none is altered or dropped:

- A CSV cell stays as written, even if empty or `NA`. The delimiter is a comma, semicolon, tab or
  bar. Blank rows are skipped, and so, with a logged warning, are title lines above the header.
- A JSON string becomes its text. Any other value becomes compact JSON with its keys in order and
  its numbers spelled as in the file: `1.50`, `true`, `null`, `{"a":[1,"x"]}`. A stream records no
  types, so a field holding `"1"` reads back like one holding `1`.

Whatever cannot be read without guessing raises a DataError that names the line.
"""

import csv
import gzip
import json
import logging
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from rstream import DataError

Event = dict[str, str]

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 100
_MAX_CELL_CHARACTERS = 512 << 20

_log = logging.getLogger("rstream")


class _LineError(Exception):
    """A problem on a line, from code that does not know the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def is_event_file(path: str | os.PathLike[str]) -> bool:
    """Tell, by its name alone, whether `read_events` takes this file."""
    return _format_of(Path(path)) is not None


def read_events(path: str | os.PathLike[str], *, encoding: str = "utf-8-sig") -> Iterator[Event]:
    """Yield a file's events in order. Those before a bad line are yielded before it raises."""
    path = Path(path)
    file_format = _format_of(path)
    if file_format is None:
        raise DataError(f"{path}: the name must end in .csv, .tsv, .jsonl or .ndjson (then .gz)")
    open_text = gzip.open if path.suffix.lower() == ".gz" else open
    # Escaping puts off a decoding error until its line is known.
    with open_text(path, "rt", encoding=encoding, errors="surrogateescape", newline="") as file:
        lines = _checked_lines(file, encoding.removesuffix("-sig"))
        try:
            yield from _csv_events(lines, path) if file_format == "csv" else _json_events(lines)
        except _LineError as error:
            raise DataError(f"{path}, {error}") from None


def _format_of(path: Path) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return {".csv": "csv", ".tsv": "csv", ".jsonl": "json", ".ndjson": "json"}.get(suffix)


def _checked_lines(file: Iterable[str], encoding: str) -> Iterator[str]:
    not_text = f"not {encoding} text; save the file as UTF-8"
    number = 0
    try:
        for number, line in enumerate(file, 1):
            if "\0" in line or not _is_unicode(line):
                raise _LineError(number, not_text)
            yield line
    except UnicodeError:
        raise _LineError(number + 1, not_text) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _LineError(number + 1, f"bad gzip data: {error}") from None


def _is_unicode(text: str) -> bool:
    """Tell whether `text` is free of lone surrogates, which have no UTF-8 form."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _first_repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


# ---- CSV ----


class _Row(NamedTuple):
    line: int  # where it starts: a quoted cell may span lines
    cells: list[str]


class _Layout(NamedTuple):
    delimiter: str = ","
    padded: bool = False  # a space follows each delimiter
    titles: int = 0  # rows above the header


def _csv_events(lines: Iterator[str], path: Path) -> Iterator[Event]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    sample = list(islice(lines, _SAMPLE_LINES))
    layout = _find_layout(sample)
    rows = _rows(chain(sample, lines), layout)
    for title in islice(rows, layout.titles):
        text = "".join(title.cells)
        _log.warning("%s, line %d: skipped %.60r, above the header", path, title.line, text)
    header = next(rows, None)
    if header is None:
        return
    names = _column_names(header)
    has_unnamed = "" in names
    for row in rows:
        if row.cells == header.cells:
            raise _LineError(row.line, f"repeats the header of line {header.line}; remove it")
        if has_unnamed or len(row.cells) != len(names):
            yield _irregular_event(row, names, header.line)
        else:
            yield dict(zip(names, row.cells, strict=True))


def _rows(lines: Iterable[str], layout: _Layout) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    reader = csv.reader(
        lines, delimiter=layout.delimiter, skipinitialspace=layout.padded, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        advice = 'close every quoted cell, and write a quote inside one as ""'
        raise _LineError(line, f"bad CSV ({error}); {advice}") from None


def _find_layout(sample: list[str]) -> _Layout:
    """Choose the delimiter under which most rows are as wide as their header."""
    best, best_fit = _Layout(), (0, 0)
    for delimiter in _DELIMITERS:
        rows: list[list[str]] = []
        with suppress(_LineError):  # the wrong delimiter, or the sample ends inside a cell
            rows.extend(row.cells for row in _rows(sample, _Layout(delimiter)))
        filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
        titles = next((i for i, count in enumerate(filled) if count > 1), None)
        if titles is None:
            continue
        header, *body = rows[titles:]
        matching = sum(len(cells) == len(header) for cells in body)
        if titles and 2 * matching <= len(body):
            continue  # no table follows: more likely one column, with this delimiter in its text
        if (matching, len(header)) > best_fit:
            padded = all(cell.startswith(" ") for cell in header[1:])
            best, best_fit = _Layout(delimiter, padded, titles), (matching, len(header))
    return best


def _column_names(header: _Row) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    if (repeated := _first_repeated(filter(None, names))) is not None:
        advice = "rename one, or add a header if this line is data"
        raise _LineError(header.line, f"the header has two columns named {repeated!r}; {advice}")
    return names


def _irregular_event(row: _Row, names: list[str], header_line: int) -> Event:
    """Accept a row that differs from its header only by empty cells without a name."""
    if any(names[len(row.cells) :]) or any(row.cells[len(names) :]):
        raise _LineError(
            row.line,
            f"{len(row.cells)} cells, but the header on line {header_line} has {len(names)}; "
            "complete or remove the row, and quote any cell that holds the delimiter",
        )
    event = {}
    for column, (name, cell) in enumerate(zip(names, row.cells, strict=False), 1):
        if name:
            event[name] = cell
        elif cell:
            problem = f"column {column} holds {cell!r:.60} but has no name on line {header_line}"
            raise _LineError(row.line, f"{problem}; name it in the header")
    return event


# ---- JSON Lines ----


class _Number(str):
    """A JSON number as it was spelled, which a float would not keep."""

    __slots__ = ()


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {_first_repeated(key for key, _ in pairs)!r} appears twice")
    return members


_decode = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_int=_Number, parse_float=_Number, parse_constant=_Number
).decode
_encode = json.JSONEncoder(ensure_ascii=False).encode


def _json_events(lines: Iterable[str]) -> Iterator[Event]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            event = _json_event(line.rstrip())
        except json.JSONDecodeError as error:
            problem = f"bad JSON at column {error.colno} ({error.msg})"
            raise _LineError(number, f"{problem}; write one whole object on each line") from None
        except RecursionError:
            raise _LineError(number, "the JSON is nested too deeply") from None
        except ValueError as error:
            raise _LineError(number, str(error)) from None
        yield event


def _json_event(line: str) -> Event:
    members = _decode(line)
    if not isinstance(members, dict) or not members:
        raise ValueError("expected a JSON object with at least one key")
    event = {
        name: str(value) if isinstance(value, str) else _compact(value)
        for name, value in members.items()
    }
    if "\\u" in line and not all(map(_is_unicode, chain(event, event.values()))):
        raise ValueError("a \\u escape is half of a surrogate pair, which is not text")
    return event


def _compact(value: object) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return "[" + ",".join(map(_compact, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_encode(k)}:{_compact(v)}" for k, v in value.items()) + "}"
    return _encode(value)
