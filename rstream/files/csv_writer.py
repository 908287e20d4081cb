"""Writes CSV that is safe to open in a spreadsheet, and that the reader restores exactly."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import IO

from rstream._engine.lines_out import CsvLines
from rstream._engine.pages import lack_nul
from rstream.files.blocks import Block
from rstream.files.formats import EMPTY_COLUMN, ID_COLUMN
from rstream.files.formulas import FIRST_BYTES, guard

# Every delimiter that a spreadsheet may split at, which the `csv` module cannot be told to quote.
_NEED_QUOTES = b'",;\t|\r\n'


class CsvWriter:
    def __init__(self, delimiter: bytes, *, raw: bool) -> None:
        suspect = b"" if raw else FIRST_BYTES
        self._lines = CsvLines(delimiter, guard, special=_NEED_QUOTES, suspect=suspect)
        self._is_raw = raw
        self._names: dict[bytes, None] = {}
        self._entries = self._fields = 0

    def study(self, block: Block) -> None:
        for name, values in block.values.items():
            if not name or b"\0" in name:
                raise block.refusal(name, "CSV cannot hold this name; export to JSON Lines")
            block.require_text(name)
            block.require(name, lack_nul, "CSV cannot hold a NUL; export to JSON Lines")
            self._names[name] = None
            self._fields += len(values)
        self._entries += len(block)

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        has_ids = not self._is_raw
        lists_empty = has_ids and self._fields < self._entries * len(self._names)
        first, last = [ID_COLUMN.encode()] * has_ids, [EMPTY_COLUMN.encode()] * lists_empty
        if header := [*first, *self._names, *last]:
            file.write(self._lines.write([[name] for name in header]))
        for block in blocks:
            for ids, columns in block.tables(self._names):
                if lists_empty:
                    columns.append(self._empty_fields(columns))
                file.write(self._lines.write([ids, *columns] if has_ids else columns))

    def _empty_fields(self, columns: list[list[bytes]]) -> list[bytes]:
        names_by_row = defaultdict(list)
        for name, values in zip(self._names, columns, strict=True):
            if b"" in set(values):
                for row in (row for row, value in enumerate(values) if value == b""):
                    names_by_row[row].append(name.decode())
        cells = [b""] * len(columns[0])
        for row, names in names_by_row.items():
            cells[row] = _as_json(names).encode()
        return cells


_as_json = json.JSONEncoder(ensure_ascii=False).encode
