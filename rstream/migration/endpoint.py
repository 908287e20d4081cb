"""A Store, a Redis or a Redis Cluster behind one face, which gives plain replies.

redis-py's shaped replies will not do: a dict loses an entry's repeated field names.
"""

from binascii import crc_hqx
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from rstream._engine.store import Store
from rstream.migration.errors import OvertakenError

Command = Sequence[bytes | str | int]

_SLOTS = 16384
_KEYS_PER_SCAN = 1000


class Endpoint:
    """`client` is as from `rstream.connect`, and must not decode responses."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._is_cluster = hasattr(client, "get_node_from_key")

    @cached_property
    def is_rstream(self) -> bool:
        """True of a store, and of a server in front of one."""
        return self._knows("RS.DELAYED")

    @cached_property
    def can_release(self) -> bool:
        return self._knows("XNACK")

    @cached_property
    def has_idempotency(self) -> bool:
        return self._knows("XCFGSET")

    def _knows(self, name: str) -> bool:
        """Without its arguments a command is refused either way, but in other words."""
        (refusal,) = _send(self._nodes()[0], [(name,)])
        return "wrong number of arguments" in str(refusal)

    def incarnation(self) -> set[str]:
        """Return something that changes when a server restarts or another takes its place."""
        if isinstance(self._client, Store):
            return set()
        return {node.info("server")["run_id"] for node in self._nodes()}

    def pipeline(self, key: bytes) -> Any:
        """Return a transaction for the keys in the slot of `key`."""
        client = self._client
        if self._is_cluster:
            client = client.get_redis_connection(client.get_node_from_key(key))
        return _pipeline(client, transaction=True)

    def attempt(self, key: bytes, commands: Iterable[Command]) -> list[Any]:
        """Run a transaction. The error of a command that fails stands in for its reply."""
        with self.pipeline(key) as pipeline:
            queue(pipeline, commands)
            return list(pipeline.execute(raise_on_error=False))

    def run(self, key: bytes, *commands: Command) -> list[Any]:
        """Run a transaction, and raise the first error in it."""
        return checked(self.attempt(key, commands))

    def scan_streams(self, pattern: bytes = b"*") -> Iterator[list[bytes]]:
        """Yield the keys of streams, a short call's worth at a time. A key may come twice."""
        for node in self._nodes():
            yield from _scan(node, "MATCH", pattern, "TYPE", "stream")

    def other_keys(self) -> Iterator[bytes]:
        for node in self._nodes():
            for keys in _scan(node):
                kinds = checked(_send(node, [("TYPE", key) for key in keys]))
                for key, kind in zip(keys, kinds, strict=True):
                    if kind not in (b"stream", b"none"):
                        yield key

    def tag(self, key: bytes) -> bytes:
        """Return a hash tag that puts another key in the slot of this one."""
        return b"{%d}" % (self._tag_of_slot[self._client.keyslot(key)] if self._is_cluster else 0)

    @cached_property
    def _tag_of_slot(self) -> dict[int, int]:
        tags: dict[int, int] = {}
        numbers = count()
        while len(tags) < _SLOTS:
            number = next(numbers)
            tags.setdefault(crc_hqx(b"%d" % number, 0) % _SLOTS, number)
        return tags

    def _nodes(self) -> list[Any]:
        if not self._is_cluster:
            return [self._client]
        return [self._client.get_redis_connection(node) for node in self._client.get_primaries()]


def queue(pipeline: Any, commands: Iterable[Command]) -> None:
    for command in commands:
        pipeline.execute_command(*command)


def checked(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            gone = str(reply).startswith(("NOGROUP", "WRONGTYPE", "no such key"))
            raise OvertakenError(reply) if gone else reply
    return replies


def as_map(reply: Any) -> dict[bytes, Any]:
    """RESP3 has maps, and RESP2 names and values in turn."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))


def _pipeline(node: Any, *, transaction: bool) -> Any:
    pipeline = node.pipeline(transaction=transaction)
    if not isinstance(node, Store):
        pipeline.response_callbacks = {}
    return pipeline


def _send(node: Any, commands: Iterable[Command]) -> list[Any]:
    with _pipeline(node, transaction=False) as pipeline:
        queue(pipeline, commands)
        return list(pipeline.execute(raise_on_error=False))


def _scan(node: Any, *filters: bytes | str) -> Iterator[list[bytes]]:
    cursor = b"0"
    while True:
        command = ("SCAN", cursor, "COUNT", _KEYS_PER_SCAN, *filters)
        ((cursor, keys),) = checked(_send(node, [command]))
        yield keys
        if cursor == b"0":
            return
