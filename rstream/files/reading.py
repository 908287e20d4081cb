"""The one way from a file of any format, gzip-compressed or not, to its rows."""

import gzip
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from io import BufferedReader
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, cast

from rstream import DataError
from rstream.files.batches import Batch, Event, RowError
from rstream.files.csv_reader import read_csv
from rstream.files.formats import NAMING_RULE, format_of, is_gzip
from rstream.files.json_reader import read_json_lines
from rstream.files.lines import GZIP_ERRORS, Lines

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """How to read a file. What is None is found out from the file."""

    name: str
    format: str
    encoding: str = "utf-8"
    delimiter: str | None = None
    header_line: int | None = None
    columns: Sequence[str] | None = None  # for CSV without a header

    def place(self, line: int) -> str:
        return f"{'row' if self.format == 'parquet' else 'line'} {line}"

    def explain(self, error: RowError) -> str:
        return f"{self.name}, {self.place(error.line)}: {error}"

    def batches(self, file: BufferedReader) -> Generator[Batch]:
        """Yield batches, none empty. The rows before a bad one come before its RowError."""
        with ExitStack() as stack:
            data: IO[bytes] = file
            if is_gzip(self.name) or file.peek().startswith(_GZIP_MAGIC):
                data = cast("IO[bytes]", stack.enter_context(gzip.open(file)))
            if self.format == "parquet":
                from rstream.files.parquet_reader import read_parquet

                if data is not file or not file.seekable():
                    data = _spooled(data, stack.enter_context(TemporaryFile()))
                yield from read_parquet(data)
                return
            lines = stack.enter_context(closing(Lines(data, self.encoding)))
            if self.format == "jsonl":
                yield from read_json_lines(lines)
            else:
                yield from read_csv(
                    lines,
                    self.name,
                    delimiter=self.delimiter or ("\t" if self.format == "tsv" else None),
                    header_line=self.header_line,
                    names=self.columns,
                )


def is_event_file(path: str | os.PathLike[str]) -> bool:
    """Tell, by its name alone, whether `read_events` takes this file."""
    return format_of(os.fspath(path)) is not None


def read_events(path: str | os.PathLike[str], *, encoding: str = "utf-8") -> Iterator[Event]:
    """Yield a file's events in order. Those before a bad line are yielded before it raises."""
    name = os.fspath(path)
    if (file_format := format_of(name)) is None:
        raise DataError(f"{name}: {NAMING_RULE}")
    source = Source(name=name, format=file_format, encoding=encoding)
    with open(name, "rb") as file, closing(source.batches(file)) as batches:
        try:
            for batch in batches:
                yield from batch.events()
        except RowError as error:
            raise DataError(source.explain(error)) from None


def _spooled(data: IO[bytes], spool: IO[bytes]) -> IO[bytes]:
    """Parquet is read from its end, which a pipe or gzip does not allow."""
    try:
        copyfileobj(data, spool)
    except GZIP_ERRORS as error:
        raise RowError(1, f"bad gzip data: {error}") from None
    return spool
