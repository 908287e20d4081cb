"""`rstream worker`: a Worker around a function that is named on the command line."""

import inspect
import logging
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import click

from rstream.cli.addresses import open_address, sync_option
from rstream.cli.logs import show_log
from rstream.cli.output import has_reader
from rstream.cli.sources import dead_letter_option, partitions_option, source_named
from rstream.workers import Worker
from rstream.workers.options import Options, seconds
from rstream.workers.worker import is_async, require_handler

if TYPE_CHECKING:
    from rstream._types import SyncMode  # which imports NumPy

_DEFAULTS = inspect.signature(Worker).parameters


def _setting(name: str, metavar: str, kind: type, help: str) -> Callable[[Any], Any]:
    flag = f"--{name.replace('_', '-')}"
    return click.option(
        flag, type=kind, default=_DEFAULTS[name].default, metavar=metavar, help=help
    )


@click.command(context_settings={"show_default": True})
@click.argument("store")
@click.argument("stream", type=os.fsencode)
@click.argument("group", type=os.fsencode)
@click.argument("handler", metavar="MODULE:FUNCTION")
@_setting("concurrency", "N", int, "Handlers at once: threads, or tasks for an async def.")
@_setting("batch_size", "N", int, "Entries read at a time.")
@click.option("--batch", is_flag=True, help="Give the function a list of messages.")
@_setting("max_attempts", "N", int, "Attempts before an entry goes to the dead letters.")
@_setting("retry_backoff", "SECONDS", float, "The wait before the second attempt; it doubles.")
@_setting("claim_after", "SECONDS", float, "Take the entries of a worker that is so long silent.")
@dead_letter_option
@partitions_option
@click.option("--until-idle", is_flag=True, help="End once nothing is unread or pending.")
@click.option("--decode-responses", is_flag=True, help="Give the function str, not bytes.")
@sync_option
@click.option(
    "--log-level",
    type=click.Choice(["info", "warning", "error"]),
    default="info",
    help="What goes to standard error.",
)
def worker(
    *,
    store: str,
    stream: bytes,
    group: bytes,
    handler: str,
    dead_letter: bytes | None,
    partitions: int | None,
    until_idle: bool,
    decode_responses: bool,
    sync: "SyncMode",
    log_level: str,
    **settings: Any,
) -> None:
    """Call a function for each entry, as one consumer of a group.

    FUNCTION, plain or async, takes an rstream.Message. MODULE is looked for in the current
    directory first. A missing store, stream or group is created.

    SIGTERM or Ctrl-C lets running calls finish and hands back the other entries. A second signal
    does not wait.

    \b
    Examples:
      rstream worker events orders billing shop:bill
      rstream worker events orders billing shop:bill --concurrency 8 --until-idle
      rstream worker redis://localhost orders billing shop:bill --partitions 8
    """
    _check(settings)
    guard = _PipeGuard(_load(handler))
    show_log(log_level)
    client = open_address(store, create=True, sync=sync, decode_responses=decode_responses)
    with closing(client):
        source = source_named(client, stream, partitions)
        try:
            consumer = Worker(
                client, source, group, guard.handler, dead_letter=dead_letter, **settings
            )
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        guard.run(consumer, until_idle)


class _PipeGuard:
    """Ends the run if a handler prints to a closed pipe, which would fail every entry in turn."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._is_broken = False
        self.handler = self._await if is_async(function) else self._call

    def run(self, consumer: Worker, until_idle: bool) -> None:
        self._consumer = consumer
        consumer.run(until_idle=until_idle)
        if self._is_broken:
            raise BrokenPipeError

    def _call(self, message: object) -> object:
        try:
            return self._function(message)
        except BrokenPipeError:
            self._stop_if_unread()
            raise

    async def _await(self, message: object) -> object:
        try:
            return await self._function(message)
        except BrokenPipeError:
            self._stop_if_unread()
            raise

    def _stop_if_unread(self) -> None:
        if not has_reader():  # else the pipe is one of the handler's own
            self._is_broken = True
            logging.disable(logging.WARNING)  # a dead letter is still told of
            self._consumer.stop()


def _check(settings: dict[str, Any]) -> None:
    """Refuse what Worker would, before a store is created for it."""
    try:
        for name in "retry_backoff", "claim_after":
            seconds(name, settings[name])
        Options(**settings)
    except ValueError as error:
        name, _, complaint = str(error).partition(" ")
        raise click.UsageError(f"--{name.replace('_', '-')} {complaint}") from None


def _load(address: str) -> Callable[[Any], object]:
    module_name, _, attribute = address.partition(":")
    is_path = "/" in module_name or module_name.startswith(".") or module_name.endswith(".py")
    if not module_name or not attribute or is_path:
        raise click.UsageError(
            f"{address!r} is not MODULE:FUNCTION; for bill() in app/shop.py, give app.shop:bill"
        )
    sys.path.insert(0, os.getcwd())
    try:
        module = import_module(module_name)
    except Exception as error:
        raise click.ClickException(f"cannot import {module_name}: {_account(error)}") from None
    try:
        function: Callable[[Any], object] = attrgetter(attribute)(module)
        require_handler(function)
    except (AttributeError, TypeError) as error:
        raise click.ClickException(f"cannot use {address}: {error}") from None
    return function


def _account(error: Exception) -> str:
    """Return what went wrong in the user's code, and where, in one line."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        f" ({each.filename}, line {each.lineno})" for each in frames if each.name == "<module>"
    ]
    return f"{type(error).__name__}: {error}{theirs[-1] if theirs else ''}"
