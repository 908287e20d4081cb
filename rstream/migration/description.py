"""A stream at one instant: all but its entries, its pending lists and its consumers' names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rstream.backends.endpoint import Command, Endpoint, as_map, checked
from rstream.backends.entries import ZERO, Entry, Id, id_of

NO_EXPIRY = -1
UNKNOWN = -1
DEFAULT_IDEMPOTENCY = (100, 100)

Delayed = tuple[bytes, ...]  # when it is due, in Unix ms; then field, value...


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    cursor: Id = ZERO
    entries_read: int = UNKNOWN
    pending: int = 0
    consumers: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Description:
    """The defaults describe a stream that has just been created."""

    length: int = 0
    first_id: Id | None = None
    last_entry: Entry | None = None
    last_id: Id = ZERO
    entries_added: int = 0
    max_deleted_id: Id = ZERO
    expires_at: int = NO_EXPIRY  # Unix ms
    groups: Mapping[bytes, Group] = field(default_factory=dict)
    idempotency: tuple[int, int] = DEFAULT_IDEMPOTENCY  # XCFGSET's duration and size
    idempotent_ids: int = 0
    retention: tuple[bytes, ...] = ()  # the options of RS.SETRETENTION
    delayed: tuple[Delayed, ...] = ()


def describe(endpoint: Endpoint, key: bytes) -> Description | None:
    """Return None unless `key` holds a stream."""
    return from_replies(endpoint.attempt(key, questions(endpoint, key)))


def questions(endpoint: Endpoint, key: bytes) -> list[Command]:
    """Return the commands whose replies, from one transaction, `from_replies` takes."""
    ours = [("RS.GETRETENTION", key), ("RS.LISTDELAYED", key)] if endpoint.is_rstream else []
    streams = [("XINFO", "STREAM", key), ("XINFO", "GROUPS", key)]
    return [("TYPE", key), ("PEXPIRETIME", key), *streams, *ours]


def from_replies(replies: list[Any]) -> Description | None:
    if checked(replies[:1]) != [b"stream"]:
        return None
    _, expires_at, stream, groups, *ours = checked(replies)
    retention, delayed = ours or (None, ())
    info = as_map(stream)
    added = info[b"entries-added"]
    duration, size = DEFAULT_IDEMPOTENCY
    return Description(
        length=info[b"length"],
        first_id=id_of(info[b"first-entry"]) if info[b"length"] else None,
        last_entry=info[b"last-entry"],
        last_id=Id.parse(info[b"last-generated-id"]),
        entries_added=added,
        max_deleted_id=Id.parse(info[b"max-deleted-entry-id"]),
        expires_at=expires_at,
        groups={group[b"name"]: _group(group, added) for group in map(as_map, groups)},
        idempotency=(info.get(b"idmp-duration", duration), info.get(b"idmp-maxsize", size)),
        idempotent_ids=info.get(b"iids-tracked", 0),
        retention=_options(as_map(retention or [])),
        delayed=tuple((b"%d" % due, *fields) for due, fields in delayed),
    )


def _group(info: dict[bytes, Any], entries_added: int) -> Group:
    read = info[b"entries-read"]
    return Group(
        cursor=Id.parse(info[b"last-delivered-id"]),
        entries_read=UNKNOWN if read is None else min(read, entries_added),  # as Redis 8 stores it
        pending=info[b"pending"],
        consumers=info[b"consumers"],
    )


def _options(limits: dict[bytes, Any]) -> tuple[bytes, ...]:
    words: list[bytes] = []
    for name, value in limits.items():
        if value is not None:
            words += name, value if isinstance(value, bytes) else b"%d" % value
    return tuple(words)
