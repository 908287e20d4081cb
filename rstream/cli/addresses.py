"""Opens the store or the Redis that an argument names."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rstream
from rstream._connect import resembles_url
from rstream.cli.output import without_password

if TYPE_CHECKING:
    from rstream._types import SyncMode  # which imports NumPy

_MAGIC = b"rstreamC"
_DECODING_OPTION = re.compile(r"(?<=[?&])decode_responses=[^&]*&?")

sync_option = click.option(
    "--sync",
    type=click.Choice(["always", "everysec", "never"]),
    default="always",
    show_default=True,
    help="When a store's writes reach the disk: with always, before they count as done.",
)


class NoStoreError(click.ClickException):
    pass


def open_address(
    address: str, *, create: bool, sync: SyncMode = "always", decode_responses: bool | None = None
) -> Any:
    """Return what `rstream.connect` does. Without `create`, a path must hold a store already.

    Without `decode_responses` the replies are bytes, even if an application's URL asks for text.
    """
    if decode_responses is None and resembles_url(address):
        address = _DECODING_OPTION.sub("", address)
    if address in ("", ":memory:"):  # what a command wrote there would be gone as it ended
        raise click.UsageError(f"a store must be a directory or a URL, not {address!r}")
    if not create and not resembles_url(address) and not holds_store(Path(address)):
        raise NoStoreError(f"there is no store at {without_password(address)}")
    try:
        return rstream.connect(address, sync=sync, decode_responses=bool(decode_responses))
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def directory_only(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
    """The callback of an argument for which Redis will not do."""
    if value is not None and (value in ("", ":memory:") or resembles_url(value)):
        raise click.BadParameter(f"a directory is needed, not {without_password(value)!r}")
    return value


def holds_store(directory: Path) -> bool:
    """True of a damaged one too, but not of some other program's file called "checkpoint"."""
    checkpoint = directory / "checkpoint"
    if not checkpoint.is_file():
        return False
    with checkpoint.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC or any(directory.glob("journal-*"))
