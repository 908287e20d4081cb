"""Writes CSV that is safe to open in a spreadsheet, and that the reader restores exactly."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import IO

from rstream.files.blocks import Block, Group
from rstream.files.formats import EMPTY_COLUMN, ID_COLUMN
from rstream.files.formulas import any_needs_guard, guard

# Every delimiter that a spreadsheet may split at, which the `csv` module cannot be told to quote.
_needs_quotes = re.compile(r'[",;\t|\r\n]').search


class CsvWriter:
    def __init__(self, delimiter: str, *, raw: bool) -> None:
        self._delimiter = delimiter
        self._is_raw = raw
        self._names: dict[str, None] = {}
        self._widths: set[int] = set()

    def study(self, group: Group) -> None:
        for name in group.columns:
            if not name or "\0" in name:
                raise group.refusal(0, name, "CSV cannot hold this name; export to JSON Lines")
            if "\0" in "".join(texts := group.texts(name)):
                at = next(at for at, text in enumerate(texts) if "\0" in text)
                raise group.refusal(at, name, "CSV cannot hold a NUL; export to JSON Lines")
            self._names[name] = None
        self._widths.add(len(group.columns))

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        lists_empty = not self._is_raw and bool(self._widths - {len(self._names)})
        header = [*[ID_COLUMN] * (not self._is_raw), *self._names, *[EMPTY_COLUMN] * lists_empty]
        if header:
            file.write(f"{self._delimiter.join(self._cells(header))}\n".encode())
        for block in blocks:
            file.write(block.joined(self._lines(group, lists_empty) for group in block.groups))

    def _lines(self, group: Group, lists_empty: bool) -> Iterator[str]:
        columns: list[Iterable[str]] = [] if self._is_raw else [group.ids]
        columns += [
            self._cells(group.texts(name)) if name in group.columns else repeat("")
            for name in self._names
        ]
        if lists_empty:
            columns.append(self._cells(_empty_fields(group)))
        return map(self._delimiter.join, zip(*columns, strict=False))

    def _cells(self, texts: Sequence[str]) -> Sequence[str]:
        if not self._is_raw and any_needs_guard(texts):
            texts = list(map(guard, texts))
        if _needs_quotes("".join(texts)):
            return [_quoted(text) if _needs_quotes(text) else text for text in texts]
        return texts


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _empty_fields(group: Group) -> list[str]:
    suspects = {name: values for name, values in group.columns.items() if not all(values)}
    lists = (
        [name for name, values in suspects.items() if not values[at]]
        for at in range(len(group.ids))
    )
    return [json.dumps(names, ensure_ascii=False) if names else "" for names in lists]
