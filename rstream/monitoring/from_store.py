"""Samples from a store, or from a server in front of one. rules/surveying.pyx gives the replies."""

import math
from itertools import accumulate
from typing import Any

from rstream.monitoring.sample import Consumer, Group, Storage, Stream


class StoreSource:
    def __init__(self, client: Any) -> None:
        self._client = client

    def streams(self, pattern: bytes) -> dict[bytes, Stream]:
        streams = {}
        cursor = b"0"
        while True:
            page, cursor = self._ask("RS.SURVEY", cursor, "MATCH", pattern)
            for name, length, size, added, delayed, rows in page:
                groups = [_group(*row) for row in rows]
                streams[name] = Stream(name, length, size, added, delayed, groups)
            if cursor == b"0":
                return streams

    def storage(self) -> Storage | None:
        if (reply := self._ask("RS.STORAGE")) is None:
            return None
        size, microseconds, buckets = reply
        bounds = [math.inf if bound is None else bound / 1e6 for bound, _ in buckets]
        counts = accumulate(count for _, count in buckets)
        return Storage(size, microseconds / 1e6, list(zip(bounds, counts, strict=True)))

    def _ask(self, *command: str | bytes) -> Any:
        return self._client.execute_command(*command, NEVER_DECODE=True)


def _group(name: bytes, cursor: bytes, lag: int, pending: int, age: int, rows: list[Any]) -> Group:
    consumers = [
        Consumer(who, held, idle / 1000, oldest / 1000) for who, held, idle, oldest in rows
    ]
    return Group(name, cursor, lag, pending, age / 1000, consumers)
