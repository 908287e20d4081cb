"""`rstream import`."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timezone, tzinfo
from importlib import import_module
from itertools import chain, islice
from json import dumps
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from rstream.cli.addresses import open_address, sync_option
from rstream.cli.file_options import STANDARD, format_by_name, format_option
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.logs import show_log
from rstream.cli.output import say, warn
from rstream.cli.progress import progress_bar
from rstream.files.batches import RowError
from rstream.files.importing import Import, Tally
from rstream.files.numbering import Numbering
from rstream.files.reading import Source
from rstream.files.times import UNITS, Clock

if TYPE_CHECKING:
    from rstream._types import SyncMode


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding, such as cp1252 or utf-16") from None
    return name


def _delimiter(text: str) -> str:
    delimiter = "\t" if text in ("tab", r"\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise click.BadParameter("give one character other than a quote, or the word tab")
    return delimiter


def _names(text: str) -> list[str]:
    try:
        names = next(csv.reader([text.encode().decode()]))
    except (csv.Error, UnicodeError):
        names = []
    if not any(map(str.strip, names)):
        raise click.BadParameter("give names with commas between them, as in time,user,price")
    return names


def _zone(name: str) -> tzinfo:
    try:
        if name.upper() == "UTC":  # needs no database of zones
            return timezone.utc
        if re.fullmatch(r"[-+]\d\d:?\d\d", name):
            return datetime.strptime(name, "%z").tzinfo or timezone.utc
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a zone, such as Asia/Tokyo or +09:00") from None


@click.command("import")
@click.argument("store")
@click.argument("stream", type=os.fsencode)
@click.argument("file")
@format_option
@click.option("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="If not UTF-8.")
@click.option("--delimiter", type=_delimiter, metavar="CHAR", help="CSV: between the cells.")
@click.option(
    "--header-line", type=click.IntRange(1, 2**62), metavar="N", help="CSV: where the table starts."
)
@click.option("--columns", type=_names, metavar="A,B", help="CSV: the names, if it has no header.")
@click.option("--time-column", metavar="NAME", help="Make the IDs from this column's times.")
@click.option("--time-unit", type=click.Choice(list(UNITS)), help="Of times that are numbers.")
@click.option("--timezone", "zone", type=_zone, metavar="ZONE", help="Of times that name none.")
@click.option("--time-format", metavar="FORMAT", help="As for strptime, if not ISO 8601.")
@click.option("--allow-late", is_flag=True, help="Give a row that is out of order the next ID.")
@click.option("--new-ids", is_flag=True, help="Do not keep the IDs that an export holds.")
@click.option("--new-file", is_flag=True, help="FILE has replaced one of the same name.")
@click.option("--same-stream", is_flag=True, help="STREAM was trimmed since, but never deleted.")
@click.option("--again", is_flag=True, help="Add every row, even if it was imported before.")
@sync_option
@click.option("--json", is_flag=True, help="Print the summary as a JSON object.")
def import_(
    *,
    store: str,
    stream: bytes,
    file: str,
    file_format: str | None,
    encoding: str,
    delimiter: str | None,
    header_line: int | None,
    columns: list[str] | None,
    time_column: str | None,
    time_unit: str | None,
    zone: tzinfo | None,
    time_format: str | None,
    allow_late: bool,
    new_ids: bool,
    new_file: bool,
    same_stream: bool,
    again: bool,
    sync: "SyncMode",
    json: bool,
) -> None:
    """Add the rows of a CSV, JSON Lines or Parquet file to a stream.

    FILE may be gzip-compressed, or - for standard input. No row is added twice: after a bad row,
    Ctrl-C or a crash, or when the file has grown, run the same command again.

    \b
    Examples:
      rstream import events orders orders.csv
      rstream import events readings log.jsonl.gz --time-column ts --time-unit ms
      cat orders.csv | rstream import redis://localhost orders - --format csv
    """
    source = Source(
        name="standard input" if file == STANDARD else file,
        format=file_format or format_by_name(file),
        encoding=encoding,
        delimiter=delimiter,
        header_line=header_line,
        columns=columns,
    )
    if source.format not in ("csv", "tsv") and (delimiter or header_line or columns):
        raise click.UsageError("--delimiter, --header-line and --columns are only for CSV")
    if time_column is None and (time_unit or zone or time_format or allow_late):
        raise click.UsageError("the options about times need --time-column")
    if time_column is not None and new_ids:
        raise click.UsageError("give either --time-column or --new-ids")
    if time_unit and (time_format or zone):
        raise click.UsageError("--time-unit counts from 1970 in UTC, so it takes no format or zone")
    numbering = Numbering(
        keeps_ids=not new_ids,
        time_column=time_column,
        clock=Clock(unit=time_unit, zone=zone, format=time_format),
        allows_late=allow_late,
    )
    show_log()
    collect_garbage_rarely()
    import_module("numpy")  # for `xadd_columns`; if it is missing, say so before starting
    with ExitStack() as stack:
        opened = sys.stdin.fileno() if file == STANDARD else file
        data = stack.enter_context(open(opened, "rb", closefd=file != STANDARD))
        is_file = file != STANDARD and os.path.isfile(file)
        tally = stack.enter_context(_reporting(source, json))
        batches = stack.enter_context(closing(source.batches(data)))
        first = list(islice(batches, 1))  # before a store is created for it
        client = stack.enter_context(closing(open_address(store, create=True, sync=sync)))
        path = os.fsencode(os.path.abspath(file)) if is_file else b""
        run = Import(
            client,
            stream,
            numbering,
            tally,
            path=path,
            again=again,
            is_new_file=new_file,
            is_same_stream=same_stream,
        )
        show = stack.enter_context(progress_bar(os.path.getsize(file) if is_file else None))
        run.add_all(
            chain(first, batches),
            lambda: show(data.tell() if is_file else 0, f"{tally.imported:,} rows"),
        )


@contextmanager
def _reporting(source: Source, json: bool) -> Iterator[Tally]:
    """Say what is in the stream, however the run ends."""
    tally, bad_line, is_complete = Tally(), None, False
    try:
        yield tally
        is_complete = True
    except RowError as error:
        bad_line = error.line
        warn(f"rstream: {source.explain(error)}")
        raise click.exceptions.Exit(1) from None
    finally:
        counts = f"rows imported: {tally.imported:,}"
        if tally.skipped:
            counts += f"; skipped, as an earlier run imported them: {tally.skipped:,}"
        if json:
            summary = {"imported": tally.imported, "skipped": tally.skipped}
            say(dumps({**summary, "complete": is_complete, "bad_line": bad_line}))
        elif is_complete:
            say(counts)
        if tally.last_line and not is_complete:
            reach = source.place(tally.last_line)
            reach += ", and none after it" if bad_line else " at least"
            warn(f"rstream: {counts}. The stream has the rows up to {reach}; a rerun adds the rest")
        elif bad_line:
            warn("rstream: nothing was imported")
