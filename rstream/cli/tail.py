"""`rstream tail`."""

import os
import re
from contextlib import closing
from typing import Any

import click

from rstream.backends.endpoint import Endpoint
from rstream.backends.entries import id_of, pages
from rstream.cli.addresses import open_address
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.output import has_reader, warn
from rstream.cli.replies import entry_lines, quoted

_DEFAULT_LINES = 10
_WAIT_MS = 250  # between looks at whether anyone still reads the output
_BEFORE_ALL = "0-0"
_LARGEST_PART = 2**64 - 1
_AFTER_ALL = f"{_LARGEST_PART}-{_LARGEST_PART}"


def _parse_id(text: str) -> str:
    parts = re.fullmatch(r"([0-9]{1,20})(?:-([0-9]{1,20}))?", text)
    if parts is None or max(map(int, parts.groups("0"))) > _LARGEST_PART:
        raise click.BadParameter(f"{text!r} is not an ID, such as 1798790400000-0")
    return "{}-{}".format(*map(int, parts.groups("0")))


@click.command()
@click.argument("store")
@click.argument("stream", type=os.fsencode)
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Start with the last N entries.  [default: {_DEFAULT_LINES}]",
)
@click.option("--after", type=_parse_id, metavar="ID", help="Start after this ID; 0 for all.")
@click.option("-f", "--follow", is_flag=True, help="Go on with new entries, until Ctrl-C.")
@click.option("--json", is_flag=True, help="Print each entry as a JSON object.")
def tail(
    *, store: str, stream: bytes, lines: int | None, after: str | None, follow: bool, json: bool
) -> None:
    """Print the last entries of a stream, one to a line.

    It joins no group, so it takes nothing from the workers.

    \b
    Examples:
      rstream tail events orders
      rstream tail events orders -n 0 -f
      rstream tail events orders --after 0 --json
    """
    if lines is not None and after is not None:
        raise click.UsageError("give either --lines or --after")
    collect_garbage_rarely()
    with closing(open_address(store, create=False)) as client:
        endpoint = Endpoint(client)
        if not client.exists(stream):
            _report_absence(client, stream, follow)
            after = after or _BEFORE_ALL
        elif after is None:
            after = _id_before_last(endpoint, stream, _DEFAULT_LINES if lines is None else lines)
        if not follow:
            _print(endpoint, stream, after, _id_before_last(endpoint, stream, 0), json)
        while follow:
            after = _print(endpoint, stream, after, _AFTER_ALL, json)
            while not client.xread({stream: after}, count=1, block=_WAIT_MS):
                if not has_reader():
                    raise BrokenPipeError


def _report_absence(client: Any, stream: bytes, follow: bool) -> None:
    from rstream.workers.partitioned import is_partitioned  # the workers are slow to import

    complaint = f"there is no stream {quoted(stream)}"
    if is_partitioned(client, stream):
        raise click.ClickException(f"{complaint}: name a partition, as {quoted(stream + b':0')}")
    if not follow:
        raise click.ClickException(complaint)
    warn(f"rstream: {complaint} yet; waiting for it")


def _id_before_last(endpoint: Endpoint, stream: bytes, count: int) -> str:
    """Return the ID of the entry that comes before the last `count`."""
    for page in pages(endpoint, stream, "+", "-", backwards=True):
        if count < len(page):
            return str(id_of(page[count]))
        count -= len(page)
    return _BEFORE_ALL


def _print(endpoint: Endpoint, stream: bytes, after: str, last: str, json: bool) -> str:
    """Return the ID from which to go on."""
    if after != _AFTER_ALL:
        for page in pages(endpoint, stream, f"({after}", last):
            print(entry_lines(page, json=json), end="", flush=True)
            after = str(id_of(page[-1]))
    return after
