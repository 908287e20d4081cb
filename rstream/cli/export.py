"""`rstream export`."""

import gzip
import io
import os
import sys
from contextlib import ExitStack, closing
from json import dumps
from typing import IO, Any, cast

import click

from rstream.cli.addresses import open_address
from rstream.cli.file_options import STANDARD, format_by_name, format_option
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.output import escape, say, warn
from rstream.cli.progress import progress_bar
from rstream.files.exporting import Export
from rstream.files.formats import is_gzip
from rstream.files.replacing import replacing

_GZIP_LEVEL = 6  # as the gzip program; Python's 9 is several times as slow


@click.command()
@click.argument("store")
@click.argument("stream", type=os.fsencode)
@click.argument("file", default=STANDARD)
@format_option
@click.option("--min", "start", default="-", metavar="ID", help="The first ID, or a time in ms.")
@click.option("--max", "end", default="+", metavar="ID", help="The last ID, or a time in ms.")
@click.option(
    "--field",
    "fields",
    type=os.fsencode,
    multiple=True,
    metavar="NAME",
    help="Only this field. May be repeated.",
)
@click.option(
    "--raw",
    is_flag=True,
    help="The fields alone: no IDs, and in CSV no guard against a spreadsheet's formulas.",
)
@click.option("--json", is_flag=True, help="Print the summary as a JSON object.")
def export(
    *,
    store: str,
    stream: bytes,
    file: str,
    file_format: str | None,
    start: str,
    end: str,
    fields: tuple[bytes, ...],
    raw: bool,
    json: bool,
) -> None:
    """Write a stream to a CSV, JSON Lines or Parquet file.

    A name that ends in .gz is compressed. Without FILE, JSON Lines go to standard output. Importing
    the file gives the same entries, with the same IDs.

    \b
    Examples:
      rstream export events orders orders.parquet
      rstream export events orders recent.csv.gz --min 1798790400000
      rstream export redis://localhost orders --format csv | head
    """
    file_format = file_format or ("jsonl" if file == STANDARD else format_by_name(file))
    is_standard = file == STANDARD or _is_standard_output(file)
    is_shown = is_standard and sys.stdout.isatty()
    if is_shown and (file_format == "parquet" or is_gzip(file)):
        raise click.UsageError("that is not for a terminal; name a file, or redirect the output")
    if json and is_standard:
        raise click.UsageError("--json is the summary, and needs FILE; for entries, use --format")
    collect_garbage_rarely()
    with ExitStack() as stack:
        client = stack.enter_context(closing(open_address(store, create=False)))
        job = Export(
            client, stream, file_format, start=start, end=end, fields=set(fields) or None, raw=raw
        )
        output = cast("IO[bytes]", _Screen()) if is_shown else sys.stdout.buffer
        if not is_standard:
            output = stack.enter_context(replacing(file))
        if is_gzip(file):
            compressor = gzip.GzipFile("", "wb", _GZIP_LEVEL, output)
            output = cast("IO[bytes]", stack.enter_context(compressor))
        show = stack.enter_context(progress_bar(2 * job.length, is_wanted=not is_shown))
        job.survey(lambda: show(job.found, "reading"))
        job.write(output, lambda: show(job.length + job.written, "writing"))
    if removed := job.found - job.written:
        warn(f"rstream: entries left out, as they were removed during the export: {removed:,}")
    if json:
        say(dumps({"exported": job.written, "removed_meanwhile": removed}))
    elif not is_standard:
        say(f"entries exported: {job.written:,}")


def _is_standard_output(file: str) -> bool:
    return os.path.exists(file) and os.path.samestat(os.stat(file), os.fstat(sys.stdout.fileno()))


class _Screen(io.RawIOBase):
    """Takes whole lines of text, and shows them with their control characters escaped."""

    def write(self, data: Any) -> int:
        for line in data.decode().split("\n")[:-1]:
            print("\t".join(map(escape, line.split("\t"))))
        return len(data)
