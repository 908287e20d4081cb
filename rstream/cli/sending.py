"""Runs one command on a store, a Redis or a cluster, with none of redis-py's shaping."""

from collections.abc import Sequence
from typing import Any

import click

from rstream import Store


def send(client: Any, command: Sequence[bytes | str | int], *, may_block: bool = False) -> Any:
    """Return the plain reply. With `may_block`, a server has as long as it likes to begin it."""
    if isinstance(client, Store):
        return client.execute_command(*command)
    pool = _node_for(client, command).connection_pool
    connection = pool.get_connection()
    try:
        connection.send_command(*command)
        while may_block and not connection.can_read(timeout=1):
            pass
        return connection.read_response(disable_decoding=True)
    finally:
        pool.release(connection)


def _node_for(client: Any, command: Sequence[bytes | str | int]) -> Any:
    if not hasattr(client, "get_node_from_key"):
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
    return client.get_redis_connection(client.get_node_from_key(keys[0]))
