"""Runs one command on a store, a Redis or a cluster, with none of redis-py's shaping."""

from collections.abc import Sequence
from typing import Any

import click

from rstream import Store
from rstream.backends.cluster import is_cluster, node_for


def send(client: Any, command: Sequence[bytes | str | int], *, may_block: bool = False) -> Any:
    """Return the plain reply. With `may_block`, a server has as long as it likes to begin it."""
    if isinstance(client, Store):
        return client.execute_command(*command)
    pool = _destination(client, command).connection_pool
    connection = pool.get_connection()
    try:
        connection.send_command(*command)
        while may_block and not connection.can_read(timeout=1):
            pass
        return connection.read_response(disable_decoding=True)
    finally:
        pool.release(connection)


def _destination(client: Any, command: Sequence[bytes | str | int]) -> Any:
    if not is_cluster(client):
        return client
    from redis import ResponseError

    any_node = client.get_redis_connection(client.get_default_node())
    try:
        keys = send(any_node, ["COMMAND", "GETKEYS", *command])
    except ResponseError as error:
        if str(error).startswith("Invalid"):
            return any_node  # which will say what is wrong with the command
        keys = []
    if not keys:
        raise click.UsageError(
            "no key leads to a node of the cluster, so give one node's redis:// URL"
        )
    return node_for(client, keys[0])
