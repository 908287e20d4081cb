"""`rstream dead-letters`."""

import os
from contextlib import closing
from itertools import chain
from typing import Any

import click

from rstream.cli.addresses import open_address
from rstream.cli.output import say, warn
from rstream.cli.replies import Entry, as_json, as_lines, quoted
from rstream.cli.sources import dead_letter_option, partitions_option, source_named
from rstream.workers import Partitioned, retry_dead_letters
from rstream.workers import dead_letters as letters
from rstream.workers.backend import Backend
from rstream.workers.partitioned import is_partitioned


@click.command()
@click.argument("store")
@click.argument("stream", type=os.fsencode)
@click.option("--retry", is_flag=True, help="Send them back to the group in which they failed.")
@click.option("--group", type=os.fsencode, metavar="NAME", help="Only those of this group.")
@click.option(
    "--id",
    "ids",
    type=os.fsencode,
    multiple=True,
    metavar="ID",
    help="Only the one that is listed under this ID. May be repeated.",
)
@dead_letter_option
@partitions_option
@click.option("--json", is_flag=True, help="Print each one, or the count, as a JSON object.")
def dead_letters(
    *,
    store: str,
    stream: bytes,
    retry: bool,
    group: bytes | None,
    ids: tuple[bytes, ...],
    dead_letter: bytes | None,
    partitions: int | None,
    json: bool,
) -> None:
    """List the entries that workers gave up on, or retry them.

    STREAM is the one that the workers read.

    \b
    Examples:
      rstream dead-letters events orders
      rstream dead-letters events orders --group billing --json
      rstream dead-letters events orders --retry
    """
    with closing(open_address(store, create=False)) as client:
        if partitions and not is_partitioned(client, stream):  # Partitioned would make it so
            raise click.ClickException(f"{quoted(stream)} is not partitioned")
        source = source_named(client, stream, partitions)
        backend = Backend(client)
        _check_names(backend, source, group, dead_letter)
        choice: dict[str, Any] = {
            "group": group,
            "ids": list(dict.fromkeys(ids)) or None,
            "dead_letter": dead_letter,
        }
        found = letters.find_dead_letters(backend, source, **choice)
        if ids:
            found = iter(chosen := list(found))
            _require_all(ids, {letter.id for letter in chosen})
        if retry:
            count = retry_dead_letters(client, source, **choice)
            say(as_json({"retried": count}) if json else f"retried: {count:,}")
            return
        is_empty = True
        for letter in found:
            say(as_json(_record(letter)) if json else _line(letter))
            is_empty = False
        if is_empty and not json:
            warn("rstream: no dead letters")


def _check_names(
    backend: Backend, source: bytes | Partitioned, group: bytes | None, dead_letter: bytes | None
) -> None:
    """A mistyped name must not pass for a stream or a group without failures."""
    try:
        targets = letters.dead_letter_streams(backend, source, dead_letter)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    client = backend.client
    streams = [stream for stream in targets if client.exists(stream)]
    groups = {each["name"] for stream in streams for each in client.xinfo_groups(stream)}
    if isinstance(source, bytes) and not streams:
        complaint = f"there is no stream {quoted(source)}"
    elif group is not None and group not in groups:
        complaint = f"there is no group {quoted(group)}"
    else:
        return
    # The letters outlive their stream and group.
    if not any(letters.find_dead_letters(backend, source, group=group, dead_letter=dead_letter)):
        raise click.ClickException(complaint)


def _require_all(ids: tuple[bytes, ...], found: set[bytes]) -> None:
    if missing := [quoted(id) for id in ids if id not in found]:
        raise click.ClickException(
            f"there is no dead letter {', '.join(missing)}; give the ID that starts its line"
        )


def _line(letter: letters.DeadLetter) -> str:
    return next(as_lines(Entry(letter.id, list(chain(*letter.fields.items())))))


def _record(letter: letters.DeadLetter) -> dict[str, object]:
    fields = letter.fields
    attempts = fields[letters.ATTEMPTS]
    return {
        "id": letter.id,
        "origin": fields[letters.ORIGIN],
        "origin_id": fields[letters.ID],
        "group": fields[letters.GROUP],
        "attempts": int(attempts) if attempts.isdigit() else None,
        "error": fields[letters.ERROR],
        "fields": letters.own_fields(fields),
    }
