"""Samples from a Redis or a Redis Cluster, with plain commands that only read.

Streams are taken a page at a time, in three pipelines: the streams and their groups, then the
groups' consumers, then the consumers' oldest entries. Anything may be gone by the next.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from redis.exceptions import AskError, NoPermissionError

from rstream.backends.cluster import is_cluster, primaries
from rstream.backends.endpoint import Command, as_map
from rstream.backends.entries import Id, id_of
from rstream.backends.refusals import code_of, is_gone
from rstream.monitoring.sample import Consumer, Group, Stream

# The most that is read to count one group's lag. However large the entries are, it gets past the
# 1,000 at which the alert fires.
MOST_COUNTED = 10_000
_LEAST_COUNTED = 1024
_COUNTED_BYTES = 16 << 20
_PAGE_BYTES = 1 << 20
_PAGE = 1000  # keys or entries

_Fields = dict[bytes, Any]


class RedisSource:
    def __init__(self, client: Any) -> None:
        self._client = client

    def streams(self, pattern: bytes) -> dict[bytes, Stream]:
        return {stream.name: stream for node in self._nodes() for stream in node.streams(pattern)}

    def storage(self) -> None:
        return None

    def _nodes(self) -> list["_Node"]:
        if is_cluster(self._client):
            self._client.nodes_manager.initialize()  # a former primary would deny having any stream
        return list(map(_Node, primaries(self._client)))


class _Node:
    def __init__(self, client: Any) -> None:
        self._client = client

    def streams(self, pattern: bytes) -> Iterator[Stream]:
        cursor = b"0"
        while True:
            scan = "SCAN", cursor, "MATCH", pattern, "COUNT", _PAGE, "TYPE", "stream"
            (cursor, keys), (seconds, microseconds) = self._ask([scan, ("TIME",)])
            yield from self._describe(keys, int(seconds) + int(microseconds) / 1e6)
            if cursor == b"0":
                return

    def _describe(self, keys: list[bytes], now: float) -> Iterable[Stream]:
        # The groups come first, so that no cursor is newer than what is known of its stream.
        replies = self._ask(
            (*command, key)
            for key in keys
            for command in (("XINFO", "GROUPS"), ("XINFO", "STREAM"), ("MEMORY", "USAGE"))
        )
        streams = {}
        groups = []
        for key, rows, reply, size in zip(keys, *(replies[i::3] for i in range(3)), strict=True):
            if rows is not None and reply is not None:
                info = as_map(reply)
                added = info.get(b"entries-added")  # not before Redis 7.0
                streams[key] = stream = Stream(key, info[b"length"], size, added, None, [])
                groups += [(stream, self._group(stream, info, as_map(row))) for row in rows]
        self._complete(groups, now)
        return streams.values()

    def _group(self, stream: Stream, info: _Fields, row: _Fields) -> Group:
        """Return a group with its lag, but nothing yet about what is pending."""
        cursor, estimate = row[b"last-delivered-id"], row.get(b"lag")
        group = Group(row[b"name"], cursor, None, row[b"pending"], 0, [])
        if not stream.length or Id.parse(cursor) >= id_of(info[b"last-entry"]):
            return group._replace(lag=0)
        if Id.parse(cursor) < id_of(info[b"first-entry"]):
            return group._replace(lag=stream.length)
        # Redis's figure can be wrong only once entries have been removed.
        if stream.entries_added == stream.length and MOST_COUNTED < (estimate or 0) < stream.length:
            return group._replace(lag=estimate)
        counted, is_all = self._count(stream, cursor, info[b"last-entry"][0])
        if is_all:
            return group._replace(lag=counted)
        return group._replace(lag_counted=counted, lag_estimate=estimate)

    def _count(self, stream: Stream, after: bytes, last: bytes) -> tuple[int, bool]:
        """Count entries up to the bound, and tell whether that was all of them."""
        entry_size = (stream.size or 0) // stream.length + 1
        most = min(max(_COUNTED_BYTES // entry_size, _LEAST_COUNTED), MOST_COUNTED)
        page = min(max(_PAGE_BYTES // entry_size, 1), _PAGE)
        counted = 0
        while counted < most:
            wanted = min(page, most - counted)
            (entries,) = self._ask([("XRANGE", stream.name, b"(" + after, last, "COUNT", wanted)])
            counted += len(entries or ())
            if not entries or (after := entries[-1][0]) == last:
                return counted, True
        return counted, False

    def _complete(self, groups: list[tuple[Stream, Group]], now: float) -> None:
        """Find each group's consumers and oldest entry, and add it to its stream."""
        replies = self._ask(
            command
            for stream, group in groups
            for command in (
                ("XINFO", "CONSUMERS", stream.name, group.name),
                _first_pending(stream, group),
            )
        )
        holders = []
        for (stream, group), rows, first in zip(groups, replies[::2], replies[1::2], strict=True):
            if rows is None or first is None:
                continue
            age = max(now - id_of(first[0]).ms / 1000, 0) if first else 0
            stream.groups.append(group._replace(oldest_pending_age=age))
            for row in map(as_map, rows):
                consumer = Consumer(row[b"name"], row[b"pending"], row[b"idle"] / 1000, 0)
                if consumer.pending:
                    holders.append((stream, stream.groups[-1], consumer))
                else:
                    stream.groups[-1].consumers.append(consumer)

        replies = self._ask(
            (*_first_pending(stream, group), one.name) for stream, group, one in holders
        )
        for (_, group, consumer), first in zip(holders, replies, strict=True):
            if first:
                group.consumers.append(consumer._replace(oldest_pending_idle=first[0][2] / 1000))
            elif first is not None:
                group.consumers.append(consumer._replace(pending=0))

    def _ask(self, commands: Iterable[Command]) -> list[Any]:
        """Return plain replies, in bytes, with None for what is not there to be told."""
        commands = list(commands)
        with self._client.pipeline(transaction=False) as pipeline:
            pipeline.response_callbacks = {}
            for command in commands:
                pipeline.execute_command(*command, NEVER_DECODE=True)
            replies = pipeline.execute(raise_on_error=False)
        return [_checked(*pair) for pair in zip(commands, replies, strict=True)]


def _checked(command: Command, reply: Any) -> Any:
    if not isinstance(reply, Exception):
        return reply
    if is_gone(reply) or isinstance(reply, AskError):
        return None
    is_barred = isinstance(reply, NoPermissionError) or code_of(reply) == "unknown"
    if command[0] == "MEMORY" and is_barred:  # as some hosted services have it
        return None
    raise reply


def _first_pending(stream: Stream, group: Group) -> Command:
    return "XPENDING", stream.name, group.name, "-", "+", 1
