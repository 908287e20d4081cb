"""`rstream promote`."""

from contextlib import closing

import click

from rstream import migration
from rstream.cli.addresses import open_address
from rstream.cli.output import say
from rstream.cli.replies import as_json


@click.command()
@click.argument("standby")
@click.option("--json", is_flag=True, help="Print the outcome as a JSON object.")
def promote(standby: str, json: bool) -> None:
    """Put a standby into service.

    `migrate --follow` must have ended. The standby's retention and delayed entries come into force,
    and the migration's own keys are removed.

    \b
    Examples:
      rstream promote standby
    """
    with closing(open_address(standby, create=False)) as client:
        streams = migration.promote(client)
    say(as_json({"streams": streams}) if json else f"promoted: streams {streams:,}")
