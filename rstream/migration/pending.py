"""Pending lists and consumers: reading them, and the commands that reproduce them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from rstream.backends.endpoint import Command, Endpoint, as_map
from rstream.backends.entries import ZERO, Id, reach

RECORDS_PER_PAGE = 2000

# Owns released entries on a Redis without XNACK. Their time of 0 lets anyone claim them at once.
STAND_IN = b"rstream:released"

# XPENDING gives idle times, and Redis 7 lets the clock run on between it and TIME.
_CLOCK_SLACK_MS = 100


class Record(NamedTuple):
    id: bytes
    owner: bytes | None  # None if XNACK has released it
    time: int  # of the delivery, in Unix ms
    deliveries: int

    def matches(self, other: "Record | None") -> bool:
        return (
            other is not None
            and (self.owner, self.deliveries) == (other.owner, other.deliveries)
            and abs(self.time - other.time) <= _CLOCK_SLACK_MS
        )

    def is_later_than(self, time: int) -> bool:
        return self.time > time + _CLOCK_SLACK_MS


def questions(key: bytes, group: bytes, after: Id, end: Id, count: int) -> list[Command]:
    """Return the commands whose replies, from one transaction, `from_replies` takes."""
    return [("TIME",), ("XPENDING", key, group, f"({after}", str(end), count)]


def from_replies(clock: list[bytes], rows: list[Any], target: Endpoint) -> list[Record]:
    """Return the records in the form in which `target` can hold them."""
    now = int(clock[0]) * 1000 + int(clock[1]) // 1000
    nobody = None if target.can_release else STAND_IN
    return [
        Record(id, nobody, 0, count) if idle < 0 else Record(id, owner, max(now - idle, 0), count)
        for id, owner, idle, count in rows
    ]


def records(endpoint: Endpoint, key: bytes, group: bytes, end: Id) -> Iterator[Record]:
    """Yield a pending list as far as `end`."""
    after = ZERO
    while after < end:
        clock, rows = endpoint.run(key, *questions(key, group, after, end, RECORDS_PER_PAGE))
        yield from from_replies(clock, rows, endpoint)
        after = reach(rows, RECORDS_PER_PAGE, end)


def restore(key: bytes, group: bytes, records: Iterable[Record]) -> Iterator[Command]:
    """Yield a command for each run of like records. Their entries must exist."""
    for (owner, time, count), run in groupby(records, lambda record: record[1:]):
        ids = [record.id for record in run]
        options = ("RETRYCOUNT", count, "FORCE")
        if owner is None:
            yield ("XNACK", key, group, "FAIL", "IDS", len(ids), *ids, *options)
        else:
            yield ("XCLAIM", key, group, owner, 0, *ids, "TIME", time, *options, "JUSTID")


def consumers(endpoint: Endpoint, key: bytes, group: bytes) -> dict[bytes, int]:
    """Return how many entries each has pending."""
    (reply,) = endpoint.run(key, ("XINFO", "CONSUMERS", key, group))
    return {consumer[b"name"]: consumer[b"pending"] for consumer in map(as_map, reply)}
