"""Writes JSON Lines, each entry with its own fields in its own order.

A stream records no types. A field is written without quotes if every value of it is JSON other than
a string, spelled as the reader would store it; so one `007` keeps a whole field text. Among
strings, only `null` goes without quotes.
"""

from collections.abc import Iterable
from json.encoder import encode_basestring
from typing import IO

from rstream._engine.json_text import are_values
from rstream._engine.lines_out import PairLines
from rstream.files.blocks import Block
from rstream.files.formats import ID_COLUMN

_MOST_TYPED_FIELDS = 100_000  # the rest are strings
_UNESCAPED = bytes(range(ord(" "), 256)).translate(None, b'"\\')


class JsonWriter:
    def __init__(self, *, raw: bool) -> None:
        self._id_member = b"" if raw else b'"%b":"ID",' % ID_COLUMN.encode()
        self._is_bare: dict[bytes, bool] = {}

    def study(self, block: Block) -> None:
        for name, values in block.values.items():
            block.require_text(name)
            if self._is_bare.get(name, len(self._is_bare) < _MOST_TYPED_FIELDS):
                self._is_bare[name] = are_values(values)

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        lines = PairLines(
            b"{%bNAME:VALUE,NAME:VALUE}" % self._id_member,
            lambda text: encode_basestring(text.decode()),
            plain=_UNESCAPED,
            quote=b'"',
            bare_names=[name for name, is_bare in self._is_bare.items() if is_bare],
            bare_value=b"null",
        )
        for block in blocks:
            file.write(lines.write(block.entries))
