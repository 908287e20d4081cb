"""`rstream tail`."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import click

from rstream.cli.addresses import open_address
from rstream.cli.output import has_reader, say, warn
from rstream.cli.replies import Entry, as_json, as_lines, entry_from, quoted
from rstream.cli.sending import send

_DEFAULT_LINES = 10
_PAGE = 1000  # entries
_PAGE_BYTES = 4 << 20
_WAIT_MS = 250  # between looks at whether anyone still reads the output
_BEFORE_ALL = b"0-0"
_LARGEST_PART = 2**64 - 1
_AFTER_ALL = b"%d-%d" % (_LARGEST_PART, _LARGEST_PART)


def _parse_id(text: str) -> bytes:
    parts = re.fullmatch(r"([0-9]{1,20})(?:-([0-9]{1,20}))?", text)
    if parts is None or max(map(int, parts.groups("0"))) > _LARGEST_PART:
        raise click.BadParameter(f"{text!r} is not an ID, such as 1798790400000-0")
    return b"%d-%d" % tuple(map(int, parts.groups("0")))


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
    *, store: str, stream: bytes, lines: int | None, after: bytes | None, follow: bool, json: bool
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
    show = as_json if json else _as_line
    with closing(open_address(store, create=False)) as client:
        if not client.exists(stream):
            _report_absence(client, stream, follow)
            after = after or _BEFORE_ALL
        elif after is None:
            after = _id_before_last(client, stream, _DEFAULT_LINES if lines is None else lines)
        if not follow:
            _print(client, stream, after, _id_before_last(client, stream, 0), show)
        while follow:
            after = _print(client, stream, after, _AFTER_ALL, show)
            while not client.xread({stream: after}, count=1, block=_WAIT_MS):
                if not has_reader():
                    raise BrokenPipeError


def _as_line(entry: Entry) -> str:
    return next(as_lines(entry))


def _report_absence(client: Any, stream: bytes, follow: bool) -> None:
    complaint = f"there is no stream {quoted(stream)}"
    if client.exists(stream + b":partitions"):
        raise click.ClickException(f"{complaint}: name a partition, as {quoted(stream + b':0')}")
    if not follow:
        raise click.ClickException(complaint)
    warn(f"rstream: {complaint} yet; waiting for it")


def _id_before_last(client: Any, stream: bytes, count: int) -> bytes:
    """Return the ID of the entry that comes before the last `count`."""
    for page in _pages(client, "XREVRANGE", stream, b"+", b"-"):
        if count < len(page):
            return page[count].id
        count -= len(page)
    return _BEFORE_ALL


def _print(
    client: Any, stream: bytes, after: bytes, last: bytes, show: Callable[[Entry], str]
) -> bytes:
    """Return the ID from which to go on."""
    if after != _AFTER_ALL:
        for page in _pages(client, "XRANGE", stream, b"(" + after, last):
            say(*map(show, page))
            after = page[-1].id
    return after


def _pages(
    client: Any, name: str, stream: bytes, start: bytes, end: bytes
) -> Iterator[list[Entry]]:
    """Pages start at one entry, and grow only while the entries are small."""
    count = 1
    while reply := send(client, [name, stream, start, end, "COUNT", count]):
        yield [entry_from(each) for each in reply]
        if len(reply) < count or reply[-1][0] == end:
            return
        start = b"(" + reply[-1][0]
        size = sum(sum(map(len, fields)) for _, fields in reply)
        count = max(min(4 * count, _PAGE, count * _PAGE_BYTES // max(size, 1)), 1)
