"""Writes Parquet. A column gets a type only if all its values read back as the same text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rstream.files.blocks import Block, Group
from rstream.files.formats import ID_COLUMN, NO_ZERO_FRACTION

_ROW_GROUP_BYTES = 32 << 20


class _Kind(NamedTuple):
    type: Any
    is_spelling: Callable[[bytes], object] | None = None
    has_no_zero_fraction: bool = False

    def array(self, values: Sequence[bytes | None]) -> Any:
        array = pa.array(values, pa.binary())
        return array if self.type == pa.binary() else array.cast(pa.string()).cast(self.type)

    def holds(self, values: list[bytes]) -> bool:
        try:
            if self.is_spelling and not all(map(self.is_spelling, values)):
                return False
            self.array(values)
        except ValueError:  # ArrowInvalid is one
            return False
        return True

    def field(self, name: str) -> Any:
        metadata = {NO_ZERO_FRACTION: b"1"} if self.has_no_zero_fraction else None
        return pa.field(name, self.type, metadata=metadata)


def _timestamp(unit: str, decimals: int, zone: str | None) -> _Kind:
    fraction = rb"\.\d{%d}" % decimals if decimals else b""
    pattern = _DATE + rb"T\d\d:\d\d:[0-5]\d" + fraction + (b"Z" if zone else b"")
    return _Kind(pa.timestamp(unit, zone), re.compile(pattern).fullmatch, not decimals)


_DATE = rb"(?!0000)\d{4}-\d\d-\d\d"
_KINDS = (
    _Kind(pa.int64(), re.compile(rb"-?[1-9]\d*|0").fullmatch),
    _Kind(pa.float64(), lambda text: b"%r" % float(text) == text),
    _Kind(pa.float64(), lambda text: (b"%r" % float(text)).removesuffix(b".0") == text, True),
    _Kind(pa.bool_(), {b"true", b"false"}.__contains__),
    _Kind(pa.date32(), re.compile(_DATE).fullmatch),
    *(
        _timestamp(unit, decimals, zone)
        for unit, decimals in (("ms", 0), ("ms", 3), ("us", 6), ("ns", 9))  # Parquet has no "s"
        for zone in (None, "UTC")
    ),
    _Kind(pa.string()),
    _Kind(pa.binary()),
)


class ParquetWriter:
    def __init__(self, *, raw: bool) -> None:
        self._is_raw = raw
        self._kinds: dict[str, list[_Kind]] = {}  # those still possible, the best first

    def study(self, group: Group) -> None:
        for name, values in group.columns.items():
            distinct = list(set(values))
            kinds = [kind for kind in self._kinds.get(name, _KINDS) if kind.holds(distinct)]
            self._kinds[name] = kinds

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None:
        fields = [kinds[0].field(name) for name, kinds in self._kinds.items()]
        schema = pa.schema(fields if self._is_raw else [pa.field(ID_COLUMN, pa.string()), *fields])
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            waiting, size = [], 0
            for block in blocks:
                waiting.append(
                    pa.table([self._array(block, f.name) for f in schema], schema=schema)
                )
                size += waiting[-1].nbytes
                if size >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(waiting))
                    waiting, size = [], 0
            if size:
                writer.write_table(pa.concat_tables(waiting))

    def _array(self, block: Block, name: str) -> Any:
        if name == ID_COLUMN:
            return pa.array(block.ordered(group.ids for group in block.groups), pa.string())
        parts: Iterable[Sequence[bytes | None]] = (
            group.columns.get(name) or [None] * len(group.ids) for group in block.groups
        )
        return self._kinds[name][0].array(block.ordered(parts))
