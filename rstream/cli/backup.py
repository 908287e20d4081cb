"""`rstream backup`."""

from contextlib import closing
from pathlib import Path

import click

from rstream.cli.addresses import directory_only, open_address
from rstream.cli.output import say
from rstream.cli.progress import bytes_bar
from rstream.cli.replies import as_json


@click.command()
@click.argument("store", callback=directory_only)
@click.argument("dest", callback=directory_only)
@click.option("--json", is_flag=True, help="Print the result as a JSON object.")
def backup(*, store: str, dest: str, json: bool) -> None:
    """Copy a store as it is at one moment, while others use it.

    DEST is a new or empty directory, and becomes an ordinary store. Every checksum is verified on
    the way. If the backup fails, nothing is left of it.

    \b
    Examples:
      rstream backup events events-monday
      rstream backup events events-tuesday --json
    """
    with closing(open_address(store, create=False)) as client, bytes_bar("copying") as progress:
        client.backup(dest, progress)
    size = sum(file.stat().st_size for file in Path(dest).iterdir() if file.is_file())
    say(as_json({"path": dest, "bytes": size}) if json else f"backed up to {dest}: {size:,} bytes")
