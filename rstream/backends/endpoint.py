"""A Store, a Redis or a Redis Cluster behind one face, which gives plain replies.

redis-py's shaped replies will not do: a dict loses an entry's repeated field names.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from rstream._engine.store import Store
from rstream._errors import Error
from rstream.backends.cluster import SLOTS, is_cluster, node_for, primaries, slot_of
from rstream.backends.packing import guard_packer
from rstream.backends.refusals import is_gone, knows

Command = Sequence[bytes | str | int]

_KEYS_PER_SCAN = 1000


class OvertakenError(Error):
    """A stream or a group went away in the middle of a step, which has to be planned again."""


class Endpoint:
    """`client` is as from `rstream.connect`, and must not decode responses."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, Store):
            guard_packer()
        self._client = client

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
        return knows(primaries(self._client)[0], name)

    def incarnation(self) -> set[str]:
        """Return something that changes when a server restarts or another takes its place."""
        if isinstance(self._client, Store):
            return set()
        return {node.info("server")["run_id"] for node in primaries(self._client)}

    def pipeline(self, key: bytes) -> Any:
        """Return a transaction for the keys in the slot of `key`."""
        return _pipeline(node_for(self._client, key), transaction=True)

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
        for node in primaries(self._client):
            yield from _scan(node, "MATCH", pattern, "TYPE", "stream")

    def other_keys(self) -> Iterator[bytes]:
        for node in primaries(self._client):
            for keys in _scan(node):
                kinds = checked(_send(node, [("TYPE", key) for key in keys]))
                for key, kind in zip(keys, kinds, strict=True):
                    if kind not in (b"stream", b"none"):
                        yield key

    def tag(self, key: bytes) -> bytes:
        """Return a hash tag that puts another key in the slot of this one."""
        return b"{%d}" % (self._tag_of_slot[slot_of(key)] if is_cluster(self._client) else 0)

    @cached_property
    def _tag_of_slot(self) -> dict[int, int]:
        tags: dict[int, int] = {}
        numbers = count()
        while len(tags) < SLOTS:
            number = next(numbers)
            tags.setdefault(slot_of(b"%d" % number), number)
        return tags


def queue(pipeline: Any, commands: Iterable[Command]) -> None:
    for command in commands:
        pipeline.execute_command(*command)


def checked(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise OvertakenError(reply) if is_gone(reply) else reply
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
