"""The calls that a worker makes, alike on a Store and on any redis-py client."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from itertools import chain
from typing import Any, NamedTuple

from rstream._engine.store import Store
from rstream._errors import DataError
from rstream.backends.cluster import hash_tag, is_cluster, slot_of
from rstream.backends.endpoint import as_map
from rstream.backends.packing import guard_packer
from rstream.backends.refusals import code_of, is_from_redis_py, knows
from rstream.workers.message import Output, encode, show

Id = Any  # as the client returns it: bytes, or str with decode_responses
Entry = tuple[Id, dict[Any, Any]]
Outputs = Mapping[Id, Sequence[Output]]

KEEP_COUNT = -1


class Delivery(NamedTuple):
    """A line of the pending list."""

    id: Id
    owner: bytes
    idle: float  # seconds; negative if XNACK released it
    attempts: int


class Group(NamedTuple):
    stream: bytes
    name: bytes


class Backend:
    """Makes no call until it is used. Keys and consumers' names are always `bytes` here."""

    def __init__(self, client: Any) -> None:
        if isinstance(getattr(client, "store", None), Store):  # from rstream.asyncio
            client = client.store
        if not hasattr(client, "xreadgroup"):
            raise TypeError(
                f"expected a Store or a redis-py client, not {client!r}; "
                "rstream.connect(url) opens either"
            )
        if inspect.iscoroutinefunction(client.execute_command):
            raise TypeError(
                "expected a synchronous redis-py client, as from rstream.connect(url); "
                "Worker.run_async() keeps its calls off the event loop"
            )
        if not isinstance(client, Store):
            guard_packer()
        self.client = client
        self.is_cluster = is_cluster(client)
        self.locks: Any = getattr(client, "_handle", None)  # proof of life, on a Store

    # ---- Keys and text ----

    def slot(self, key: bytes) -> int:
        """One command may name several keys only if their slots are equal."""
        return slot_of(key) if self.is_cluster else 0

    def sibling(self, key: bytes, suffix: bytes) -> bytes:
        """Return `key` with a suffix, in the same slot."""
        return b"{%b}%b" % (key, suffix) if self.is_spread(key) else key + suffix

    def is_spread(self, key: bytes) -> bool:
        """Whether adding a suffix to `key` may change its slot."""
        return self.is_cluster and hash_tag(key) == key

    def require_same_slot(self, stream: bytes, target: bytes) -> None:
        if self.slot(target) != self.slot(stream):
            raise DataError(
                f"on Redis Cluster, {show(target)!r} must be in the hash slot of {show(stream)!r}; "
                f"name it like {show(self.sibling(stream, b':name'))!r}"
            )

    def as_returned(self, text: bytes) -> Any:
        """Return `text` as the client would: decoded, if it decodes responses."""
        return text.decode() if self._decodes else text

    @cached_property
    def _decodes(self) -> bool:
        return isinstance(self.client.execute_command("ECHO", "", **self._any_node()), str)

    def _any_node(self) -> dict[str, Any]:
        """Return the options for a command that has no key by which a cluster could route it."""
        return {"target_nodes": self.client.get_default_node()} if self.is_cluster else {}

    # ---- Redis's own commands ----

    def create_group(self, group: Group) -> bool:
        """Return False if the group was there already."""
        try:
            self.client.xgroup_create(group.stream, group.name, id="0", mkstream=True)
        except Exception as error:
            if code_of(error) != "BUSYGROUP":
                raise
            return False
        return True

    def read(
        self, group: bytes, consumer: bytes, streams: Iterable[bytes], count: int, block: int | None
    ) -> dict[Any, list[Entry]]:
        """Return unread entries by stream."""
        reply = self.client.xreadgroup(group, consumer, dict.fromkeys(streams, ">"), count, block)
        if not isinstance(reply, dict):
            return dict(reply or ())
        # With protocol=3, redis-py wraps each stream's entries in one more list.
        return {key: got[0] if isinstance(got[0], list) else got for key, got in reply.items()}

    def raw_range(
        self, stream: bytes, start: Id, end: Id, count: int
    ) -> list[tuple[bytes, dict[bytes, bytes]]]:
        """XRANGE, as bytes even if the client decodes responses."""
        command = "XRANGE", stream, start, end, "COUNT", count
        reply = self.client.execute_command(*command, NEVER_DECODE=True, keys=[stream])
        return [(id, as_map(fields)) for id, fields in reply]

    def raw_fields(self, stream: bytes, id: Id) -> dict[bytes, bytes] | None:
        entries = self.raw_range(stream, id, id, 1)
        return entries[0][1] if entries else None

    def last_id(self, stream: bytes) -> bytes:
        """Return the ID of the newest entry, or 0-0."""
        command = "XREVRANGE", stream, "+", "-", "COUNT", 1
        reply = self.client.execute_command(*command, NEVER_DECODE=True, keys=[stream])
        return bytes(reply[0][0]) if reply else b"0-0"

    def holdings(self, group: Group) -> tuple[int, dict[bytes, int]]:
        """Return how many entries are pending: in all, and by owner."""
        summary = self.client.xpending(*group)
        owners = {encode(row["name"]): row["pending"] for row in summary["consumers"]}
        return summary["pending"], owners

    def deliveries(
        self, group: Group, count: int, *, owner: bytes | None = None, min_idle: int | None = None
    ) -> list[Delivery]:
        """Return the start of the pending list."""
        rows = self.client.xpending_range(*group, "-", "+", count, owner, min_idle)
        return [
            Delivery(
                row["message_id"],
                encode(row["consumer"]),
                row["time_since_delivered"] / 1000,
                row["times_delivered"],
            )
            for row in rows
        ]

    def consumers(self, group: Group) -> dict[bytes, float]:
        """Return the seconds since each consumer was last seen."""
        rows = self.client.xinfo_consumers(*group)
        return {encode(row["name"]): row["idle"] / 1000 for row in rows}

    def is_drained(self, group: Group) -> bool:
        """Whether nothing is unread or pending. The group's lag is unknown after deletions."""
        if self.holdings(group)[0]:
            return False
        for row in self.client.xinfo_groups(group.stream):
            if encode(row["name"]) == group.name and not row["pending"]:
                cursor = encode(row["last-delivered-id"])
                return all(id == cursor for id, _ in self.raw_range(group.stream, cursor, "+", 2))
        return False

    # ---- The atomic operation, which rules/settling.pyx defines ----

    def ack(
        self,
        group: Group,
        owner: bytes,
        ids: Collection[Id],
        outputs: Outputs | None = None,
    ) -> list[Id]:
        """Ack what `owner` holds of `ids`, adding the outputs of those. Return the other IDs."""
        lost: list[Id] = self._settle("ACK", group, *_ack_arguments(owner, ids, outputs or {}))
        return lost

    def ack_each(
        self, owner: bytes, acks: Sequence[tuple[Group, Collection[Id], Outputs]]
    ) -> list[list[Id] | None]:
        """Do several `ack`s in one pipeline. None means: try that one alone. Not for a cluster."""
        with self.client.pipeline(transaction=False) as pipeline:
            for group, ids, outputs in acks:
                command = self._command("ACK", group, *_ack_arguments(owner, ids, outputs))
                pipeline.execute_command(*command)
            try:
                replies = pipeline.execute(raise_on_error=False)
            except DataError:  # an output past a store's limits ends the pipeline there
                return [None] * len(acks)
        return [None if isinstance(reply, Exception) else reply for reply in replies]

    def transfer(
        self,
        group: Group,
        ids: Collection[Id],
        owner: bytes,
        heir: bytes,
        *,
        attempts: int = KEEP_COUNT,
        min_idle: int = 0,
    ) -> tuple[list[Id], list[Id]]:
        """Give `heir` what `owner` holds of `ids`, with a fresh lease.

        Return two lists of IDs that stay put: those not held, and those of deleted entries.
        """
        lost, gone = self._settle("PASS", group, [owner, min_idle, heir, attempts, *ids])
        return lost, gone

    def remove_if_empty(self, group: Group, consumer: bytes) -> None:
        self._settle("LEAVE", group, [consumer])

    def revive(
        self,
        group: Group,
        heir: bytes,
        id: bytes,
        fields: Mapping[bytes, bytes],
        *,
        dead_stream: bytes,
        dead_id: bytes,
    ) -> bool:
        """Trade a dead letter for its entry. Return False if someone else has done so."""
        arguments = [heir, id, dead_stream, dead_id, *chain.from_iterable(fields.items())]
        return bool(self._settle("REVIVE", group, arguments, [dead_stream]))

    def _settle(
        self, verb: str, group: Group, arguments: list[Any], other_keys: Collection[bytes] = ()
    ) -> Any:
        command = self._command(verb, group, arguments, other_keys)
        try:
            return self.client.execute_command(*command)
        except Exception as error:
            if not is_from_redis_py(error, "NoScriptError"):
                raise
        return self.client.eval(self._script[0], *command[2:])  # and the node learns the script

    def _command(
        self, verb: str, group: Group, arguments: list[Any], other_keys: Collection[bytes]
    ) -> tuple[Any, ...]:
        for key in other_keys:
            self.require_same_slot(group.stream, key)
        if self._is_native:
            return "RS.SETTLE", verb, *group, *arguments
        keys = group.stream, *other_keys
        return "EVALSHA", self._script[1], len(keys), *keys, verb, *group, *arguments

    @cached_property
    def _script(self) -> tuple[bytes, str]:
        source = files(__package__).joinpath("settle.lua").read_bytes()
        return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()

    @cached_property
    def _is_native(self) -> bool:
        return knows(self.client, "RS.SETTLE", **self._any_node())


def _ack_arguments(
    owner: bytes, ids: Collection[Id], outputs: Outputs
) -> tuple[list[Any], set[bytes]]:
    """Return them, and the streams that they add to."""
    arguments = [owner, 0, len(ids), *ids]
    targets = set()
    for id, its_outputs in outputs.items():
        for target, fields in its_outputs:
            targets.add(target)
            arguments += id, target, len(fields), *chain.from_iterable(fields.items())
    return arguments, targets
