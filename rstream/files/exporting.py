"""Writes a range of a stream to a file.

It takes two passes. The first settles the columns and their types, and finds what the format cannot
hold before a byte is written. Both end at the entry that was last when the export began.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import IO, Any, Protocol

from rstream import DataError
from rstream.backends.endpoint import Endpoint
from rstream.files.blocks import REPLACED, Block, read_blocks
from rstream.files.csv_writer import CsvWriter
from rstream.files.formats import EMPTY_COLUMN, ID_COLUMN
from rstream.files.json_writer import JsonWriter

_MOST_COLUMNS = 10_000


class Writer(Protocol):
    def study(self, block: Block) -> None:
        """Take note of entries that `write` will be given, or refuse them."""

    def write(self, blocks: Iterable[Block], file: IO[bytes]) -> None: ...


class Export:
    """`start` and `end` are as XRANGE takes them. `raw` leaves out all that is not a field."""

    def __init__(
        self,
        client: Any,
        stream: bytes,
        file_format: str,
        *,
        start: str = "-",
        end: str = "+",
        fields: Collection[bytes] | None = None,
        raw: bool = False,
    ) -> None:
        self._endpoint = Endpoint(client)
        self._stream, self._start, self._fields = stream, start, fields
        self._writer = _writer_for(file_format, raw)
        self._has_columns = file_format != "jsonl"
        self._names: set[bytes] = set()
        if self._endpoint.run(stream, ("TYPE", stream)) != [b"stream"]:
            raise DataError(f"there is no stream named {stream.decode(errors='replace')!r}")
        self.length, last = self._endpoint.run(
            stream, ("XLEN", stream), ("XREVRANGE", stream, end, start, "COUNT", 1)
        )
        self._end: str | None = last[0][0].decode() if last else None
        self.found = 0
        self.written = 0  # fewer than found, if some were removed between the passes

    def survey(self, report: Callable[[], None]) -> None:
        unmet = set(self._fields or ())
        for block in self._blocks():
            self._note_names(block)
            self._writer.study(block)
            unmet.difference_update(block.values)
            self.found += len(block)
            report()
        if unmet and self._end is not None:
            raise DataError(f"no entry has the field {min(unmet).decode(errors='replace')!r}")

    def write(self, file: IO[bytes], report: Callable[[], None]) -> None:
        self._writer.write(self._surveyed_blocks(report), file)

    def _note_names(self, block: Block) -> None:
        for name in ID_COLUMN.encode(), EMPTY_COLUMN.encode():
            if name in block.values:
                raise block.refusal(name, "an export keeps this name for itself; rename it")
        for name in block.values if self._has_columns else ():
            self._names.add(name)
            if len(self._names) > _MOST_COLUMNS:
                problem = f"there are over {_MOST_COLUMNS:,} field names; export to JSON Lines"
                raise block.refusal(name, problem)

    def _surveyed_blocks(self, report: Callable[[], None]) -> Iterator[Block]:
        for block in self._blocks():
            self.written += len(block)
            if self.written > self.found:
                raise DataError(REPLACED)
            yield block
            report()

    def _blocks(self) -> Iterator[Block]:
        if self._end is not None:
            yield from read_blocks(
                self._endpoint, self._stream, self._start, self._end, self._fields
            )


def _writer_for(file_format: str, raw: bool) -> Writer:
    if file_format == "parquet":
        from rstream.files.parquet_writer import ParquetWriter

        return ParquetWriter(raw=raw)
    if file_format == "jsonl":
        return JsonWriter(raw=raw)
    return CsvWriter(b"\t" if file_format == "tsv" else b",", raw=raw)
