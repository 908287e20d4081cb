"""Writes Parquet. A column gets a type only if all its values read back as the same text."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rstream._engine.pages import are_floats, are_integers, are_text
from rstream.files.blocks import Block
from rstream.files.formats import ID_COLUMN, NO_ZERO_FRACTION

_ROW_GROUP_BYTES = 32 << 20


class _Kind(NamedTuple):
    type: Any
    holds: Callable[[list[bytes]], bool]
    has_no_zero_fraction: bool = False

    def field(self, name: str) -> Any:
        metadata = {NO_ZERO_FRACTION: b"1"} if self.has_no_zero_fraction else None
        return pa.field(name, self.type, metadata=metadata)


def _array(values: Sequence[bytes | None], type: Any) -> Any:
    array = pa.array(values, pa.binary())
    return array if type == pa.binary() else array.cast(pa.string()).cast(type)


def _time(type: Any, pattern: bytes, has_no_zero_fraction: bool = False) -> _Kind:
    """`pattern` is what follows the date."""
    is_spelling = re.compile(rb"(?!0000)\d{4}-\d\d-\d\d" + pattern).fullmatch

    def holds(values: list[bytes]) -> bool:
        try:
            return all(map(is_spelling, values)) and _array(values, type) is not None
        except ValueError:  # ArrowInvalid is one: there is no such time
            return False

    return _Kind(type, holds, has_no_zero_fraction)


def _timestamp(unit: str, decimals: int, zone: str | None) -> _Kind:
    fraction = rb"\.\d{%d}" % decimals if decimals else b""
    pattern = rb"T\d\d:\d\d:[0-5]\d" + fraction + (b"Z" if zone else b"")
    return _time(pa.timestamp(unit, zone), pattern, not decimals)


_KINDS = (
    _Kind(pa.int64(), are_integers),
    _Kind(pa.float64(), partial(are_floats, zero_fraction=True)),
    _Kind(pa.float64(), partial(are_floats, zero_fraction=False), True),
    _Kind(pa.bool_(), {b"true", b"false"}.issuperset),
    _time(pa.date32(), b""),
    *(
        _timestamp(unit, decimals, zone)
        for unit, decimals in (("ms", 0), ("ms", 3), ("us", 6), ("ns", 9))  # Parquet has no "s"
        for zone in (None, "UTC")
    ),
    _Kind(pa.string(), are_text),
    _Kind(pa.binary(), lambda values: True),
)


class ParquetWriter:
    def __init__(self, *, raw: bool) -> None:
        self._is_raw = raw
        self._kinds: dict[bytes, list[_Kind]] = {}  # those still possible, the best first

    def study(self, block: Block) -> None:
        for name, values in block.values.items():
            kinds = self._kinds.get(name, _KINDS)
            self._kinds[name] = [kind for kind in kinds if kind.holds(values)]

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        fields = [kinds[0].field(name.decode()) for name, kinds in self._kinds.items()]
        schema = pa.schema(fields if self._is_raw else [pa.field(ID_COLUMN, pa.string()), *fields])
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            waiting, size = [], 0
            for ids, columns in (each for block in blocks for each in block.tables(self._kinds)):
                arrays = map(_array, columns if self._is_raw else [ids, *columns], schema.types)
                waiting.append(pa.table(list(arrays), schema=schema))
                size += waiting[-1].get_total_buffer_size()
                if size >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(waiting))
                    waiting, size = [], 0
            if waiting:
                writer.write_table(pa.concat_tables(waiting))
