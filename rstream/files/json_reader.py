"""Reads JSON Lines.

A string becomes its text. Any other value becomes compact JSON with its keys in order and its
numbers spelled as in the file: `1.50`, `true`, `null`, `{"a":[1,"x"]}`.
"""

from collections.abc import Iterator
from itertools import compress
from typing import Any

from rstream._engine.json_text import read_objects
from rstream.files.batches import RowError, Rows
from rstream.files.lines import Lines


def read_json_lines(lines: Lines) -> Iterator[Rows]:
    while chunk := lines.peek():
        numbers, failure = lines.take_chunk(), None
        objects: list[Any] = []
        try:
            read_objects(chunk, objects)
        except ValueError as error:
            failure = RowError(numbers[len(objects)], str(error))
        rows = Rows(numbers[: len(objects)], objects)
        if not all(objects):
            rows = Rows(list(compress(numbers, objects)), list(filter(None, objects)))
        if rows:
            yield rows
        if failure:
            raise failure
