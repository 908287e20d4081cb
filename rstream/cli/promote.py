"""`rstream promote`."""

from contextlib import closing

import click

from rstream import migration
from rstream.cli.addresses import open_address
from rstream.cli.output import say


@click.command()
@click.argument("standby")
def promote(standby: str) -> None:
    """Put a standby into service, once `migrate --follow` has ended.

    Its retention and delayed entries come into force, and the migration's own keys are removed.

    \b
    Example:
      rstream promote /mnt/standby/events
    """
    with closing(open_address(standby, create=False)) as client:
        say(f"promoted: streams {migration.promote(client):,}")
