"""Where Redis Cluster keeps a key. Any other client counts as a cluster of one node."""

from binascii import crc_hqx
from typing import Any

SLOTS = 16384


def is_cluster(client: Any) -> bool:
    return hasattr(client, "get_node_from_key")


def hash_tag(key: bytes) -> bytes:
    """Return the part of a key by which Redis Cluster places it."""
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return tag if tag and closed else key


def slot_of(key: bytes) -> int:
    return crc_hqx(hash_tag(key), 0) % SLOTS


def node_for(client: Any, key: bytes) -> Any:
    """Return a client of the one server that has `key`."""
    if not is_cluster(client):
        return client
    return client.get_redis_connection(client.get_node_from_key(key))


def primaries(client: Any) -> list[Any]:
    """Return a client of each server that has a share of the keys."""
    if not is_cluster(client):
        return [client]
    return [client.get_redis_connection(node) for node in client.get_primaries()]
