"""Opens the store or the Redis that an argument names."""

from pathlib import Path
from typing import Any

import click

import rstream
from rstream._connect import resembles_url
from rstream._types import SyncMode
from rstream.cli.output import without_password


def open_address(address: str, *, create: bool, sync: SyncMode = "always") -> Any:
    """Return what `rstream.connect` does. Without `create`, a path must hold a store already."""
    if not create and not resembles_url(address) and not Path(address, "checkpoint").exists():
        raise click.ClickException(f"there is no store at {without_password(address)}")
    try:
        return rstream.connect(address, sync=sync)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
