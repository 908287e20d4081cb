"""`rstream exec`: one Redis command."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing

import click

import rstream
from rstream.cli.addresses import NoStoreError, open_address
from rstream.cli.output import say, warn
from rstream.cli.replies import as_json, as_lines, shaped
from rstream.cli.sending import send


class _EndsOptionsAtCommand(click.Command):
    """From COMMAND on all is data, be it `-5`, `--` or `--help`. Every option must be a flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        places = [place for place, word in enumerate(args) if not word.startswith("-")]
        if len(places) > 1 and "--" not in args[: places[1]]:
            args = [*args[: places[1]], "--", *args[places[1] :]]
        return super().parse_args(ctx, args)


@click.command(cls=_EndsOptionsAtCommand)
@click.argument("store")
@click.argument("command", nargs=-1, required=True, type=os.fsencode, metavar="COMMAND [ARG]...")
@click.option("--json", is_flag=True, help="Print the reply as JSON.")
def exec_(store: str, command: tuple[bytes, ...], json: bool) -> None:
    """Run one Redis command, and print its reply.

    Options go before COMMAND: all that follows it is sent as it is. A missing store is created only
    by a command that puts something in it.

    \b
    Examples:
      rstream exec events XINFO GROUPS orders
      rstream exec events XADD orders '*' user 101 balance -5
      rstream exec --json events XRANGE orders - + COUNT 2
    """
    if not command[0].strip():
        raise click.UsageError("COMMAND is empty")
    try:
        reply = shaped(command, _run(store, command))
    except Exception:
        if command[-1] == b"--json":
            warn("rstream: --json was sent as an argument; as an option it goes before the command")
        raise
    if json:
        say(as_json(reply))
    elif not isinstance(reply, bytes):
        say(*as_lines(reply))
    elif sys.stdout.isatty():
        say(*reply.decode(errors="surrogateescape").split("\r\n"))  # as in INFO
    else:
        sys.stdout.buffer.write(reply + b"\n")


def _run(store: str, command: Sequence[bytes]) -> object:
    try:
        client = open_address(store, create=False)
    except NoStoreError as absence:
        if not _fills_an_empty_store(command, absence):
            raise
        client = open_address(store, create=True)
    with closing(client):
        return send(client, command, may_block=True)


def _fills_an_empty_store(command: Sequence[bytes], absence: NoStoreError) -> bool:
    """Try it in memory, and in a transaction, where no command blocks."""
    with rstream.open() as trial:
        client = trial.client()
        try:
            client.execute_command("MULTI")
            client.execute_command(*command)
            (reply,) = client.execute_command("EXEC")
        except rstream.ResponseError as error:
            reply = error
        if isinstance(reply, Exception):
            raise click.ClickException(f"{absence.message}, and a new one would answer: {reply}")
        return trial.dbsize() > 0
