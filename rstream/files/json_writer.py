"""Writes JSON Lines, each entry with its own fields in its own order.

A stream records no types. A field is written without quotes if every value of it is JSON other than
a string, spelled as the reader would store it; so one `007` keeps a whole field text. Among
strings, only `null` goes without quotes.
"""

import re
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring
from typing import IO

from rstream.files.blocks import Block, Group
from rstream.files.formats import ID_COLUMN
from rstream.files.json_reader import SCALAR, is_compact

_MOST_TYPED_FIELDS = 100_000  # the rest are strings

# An integer beyond 64 bits is a label, which most readers would round.
_is_scalar = re.compile(rf"(?!-?[0-9]{{20,}}\Z)(?:{SCALAR})").fullmatch


class JsonWriter:
    def __init__(self, *, raw: bool) -> None:
        self._is_raw = raw
        self._is_bare: dict[str, bool] = {}

    def study(self, group: Group) -> None:
        for name in group.columns:
            texts = group.texts(name)
            if self._is_bare.get(name, len(self._is_bare) < _MOST_TYPED_FIELDS):
                self._is_bare[name] = all(_is_scalar(t) or is_compact(t) for t in set(texts))

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        for block in blocks:
            file.write(block.joined(map(self._lines, block.groups)))

    def _lines(self, group: Group) -> Iterator[str]:
        columns: dict[str, Iterable[str]] = {}
        if not self._is_raw:
            columns[ID_COLUMN] = map(encode_basestring, group.ids)
        for name in group.columns:
            texts = group.texts(name)
            columns[name] = texts if self._is_bare.get(name) else _strings(texts)
        members = (encode_basestring(name).replace("%", "%%") + ":%s" for name in columns)
        template = "{" + ",".join(members) + "}"
        return map(template.__mod__, zip(*columns.values(), strict=True))


def _strings(texts: list[str]) -> Iterable[str]:
    if "null" in texts:
        return [text if text == "null" else encode_basestring(text) for text in texts]
    return map(encode_basestring, texts)
