"""Reads JSON Lines.

A string becomes its text. Any other value becomes compact JSON with its keys in order and its
numbers spelled as in the file: `1.50`, `true`, `null`, `{"a":[1,"x"]}`.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from operator import methodcaller
from typing import Any

from rstream.files.batches import Batch, Columns, Event, RowError, Table, first_repeated, gather
from rstream.files.lines import Lines, is_unicode

SCALAR = r"-?(?:[1-9][0-9]*|0)(?:\.[0-9]+|)(?:[eE][-+]?[0-9]+|)|true|false|null"

_STRING = r'"([^"\\\x00-\x1f]*(?:\\[^\n][^"\\\x00-\x1f]*)*)"'
_MEMBER = re.compile(rf'([ \t]*[{{,][ \t]*"([^"\\]*)"[ \t]*:[ \t]*)(?:{_STRING}|{SCALAR})')
_LONGEST_REGULAR_LINE = 10_000
_TRIED = 64  # lines, before a pattern is run over a whole chunk


class _Number(str):
    """A JSON number as it was spelled, which a float would not keep."""

    __slots__ = ()


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {first_repeated(key for key, _ in pairs)!r} appears twice")
    return members


_decode = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_int=_Number, parse_float=_Number, parse_constant=_Number
).decode
encode = json.JSONEncoder(ensure_ascii=False).encode


def read_json_lines(lines: Lines) -> Iterator[Batch]:
    while chunk := lines.peek():
        numbers = lines.take_chunk()
        if columns := _regular_columns(chunk):
            yield Table(numbers, columns)
        elif columns := _sparse_columns(chunk):
            yield Table(numbers, columns, is_sparse=True)
        else:
            numbered = zip(numbers, chunk, strict=True)
            yield from gather((at, _event(at, line)) for at, line in numbered if line.strip())


def is_compact(text: str) -> bool:
    """Tell whether `text` is what the reader makes of some array or object."""
    try:
        return text.startswith(("[", "{")) and _compact(_decode(text)) == text
    except (ValueError, RecursionError):
        return False


def _regular_columns(chunk: list[str]) -> Columns | None:
    """Return the columns of flat objects that differ from the first only in their values.

    Programs write most files so, and one pattern reads them several times as fast as `json`.
    """
    if not (members := _flat_members(chunk[0])):
        return None
    pattern = "".join(
        re.escape(member[1]) + (f"({SCALAR})" if member[3] is None else _STRING)
        for member in members
    )
    columns = _captured(pattern, chunk)
    return dict(zip((each[2] for each in members), columns, strict=True)) if columns else None


def _sparse_columns(chunk: list[str]) -> Columns | None:
    """The same, where a key of the fullest object may be left out, or its value be a null."""
    if not (members := _flat_members(max(chunk, key=methodcaller("count", '":')))):
        return None
    names = [member[2] for member in members]
    value = rf'(?:{_STRING}|({SCALAR}))(?:, ?(?=")|(?=\}}))'
    pattern = r'\{(?=")' + "".join(f'(?:"{re.escape(name)}": ?{value}|)' for name in names)
    if not (columns := _captured(pattern, chunk)):
        return None
    return {
        name: [scalar or string for string, scalar in zip(strings, scalars, strict=True)]
        for name, strings, scalars in zip(names, columns[::2], columns[1::2], strict=True)
    }


def _flat_members(line: str) -> list[re.Match[str]] | None:
    if len(line) > _LONGEST_REGULAR_LINE:
        return None
    members = list(_MEMBER.finditer(line))
    try:
        return members if [member[2] for member in members] == list(_event(0, line)) else None
    except RowError:
        return None


def _captured(members: str, chunk: list[str]) -> list[list[Any]] | None:
    """Return a column for each group of the pattern, if it fits every line up to its brace."""
    pattern = re.compile(rf"(?m)^{members}[ \t]*\}}[ \t]*\r?(?:\n|\Z)")
    if max(map(len, chunk)) > _LONGEST_REGULAR_LINE or not all(map(pattern.match, chunk[:_TRIED])):
        return None
    # The pieces are: what precedes a match, its groups, what precedes the next, and so on.
    text, step = "".join(chunk), pattern.groups + 1
    pieces = pattern.split(text)
    if len(pieces) != len(chunk) * step + 1:
        return None
    columns = [pieces[start::step] for start in range(1, step)]
    try:
        return list(map(_unescaped, columns)) if "\\" in text else columns
    except ValueError:
        return None


def _unescaped(column: list[Any]) -> list[Any]:
    present = [each for each in column if each is not None]
    texts: list[str] = json.loads('["' + '","'.join(present) + '"]')
    "".join(texts).encode()  # raises for half of a surrogate pair
    if len(present) == len(column):
        return texts
    remaining = iter(texts)
    return [None if each is None else next(remaining) for each in column]


def _event(number: int, line: str) -> Event:
    if line.lstrip().startswith("["):
        advice = "if the file is one array, convert it to JSON Lines, as `jq -c '.[]'` does"
        raise RowError(number, f"expected a JSON object, not an array; {advice}")
    try:
        members = _decode(line.rstrip())
        if not isinstance(members, dict) or not members:
            raise ValueError("expected a JSON object with at least one key")
        event = {
            name: str(value) if isinstance(value, str) else _compact(value)
            for name, value in members.items()
        }
    except json.JSONDecodeError as error:
        problem = f"bad JSON at column {error.colno} ({error.msg})"
        raise RowError(number, f"{problem}; write one whole object on each line") from None
    except RecursionError:
        raise RowError(number, "the JSON is nested too deeply") from None
    except ValueError as error:
        raise RowError(number, str(error)) from None
    if "\\u" in line and not all(map(is_unicode, chain(event, event.values()))):
        raise RowError(number, "a \\u escape is half of a surrogate pair, which is not text")
    return dict(event)


def _compact(value: object) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return "[" + ",".join(map(_compact, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{encode(k)}:{_compact(v)}" for k, v in value.items()) + "}"
    return encode(value)
