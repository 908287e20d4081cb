"""What STREAM means to `worker` and `dead-letters`: a plain stream, or a partitioned one."""

import os
from typing import Any

import click

from rstream.cli.replies import quoted
from rstream.workers import Partitioned
from rstream.workers.partitioned import is_partitioned

dead_letter_option = click.option(
    "--dead-letter",
    type=os.fsencode,
    metavar="NAME",
    help="The stream for failed entries.  [default: STREAM:dead]",
)
partitions_option = click.option(
    "--partitions",
    type=click.IntRange(min=0),
    metavar="N",
    help="STREAM has N partitions; 0 for none.  [default: as stored]",
)


def source_named(client: Any, name: bytes, partitions: int | None) -> bytes | Partitioned:
    """Without `partitions`, take it as it is stored. 0 is a plain stream."""
    if partitions is not None:
        return Partitioned(client, name, partitions) if partitions else name
    if not is_partitioned(client, name):
        return name
    source = Partitioned(client, name)
    if client.exists(name):
        raise click.UsageError(
            f"{quoted(name)} is both a plain stream and a partitioned one: "
            f"give --partitions 0 or --partitions {source.partitions}"
        )
    return source
