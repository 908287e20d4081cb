"""What has been imported into a stream, so that a second run adds only the rest.

Receipts are entries of a stream of their own, in the same cluster slot. Each says how many rows of
a file are in, and has a digest of them. The digest covers names and values, not the file's bytes,
so it survives a move, a pipe, a repair further down, and an editor that changes the line ends.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from rstream import DataError
from rstream.files.batches import Batch
from rstream.migration.endpoint import Command, Endpoint, as_map
from rstream.migration.entries import ZERO, Id, pages

PREFIX = b"rstream:import:"


class Digest:
    """Of some rows, however they were split into batches."""

    def __init__(self) -> None:
        self._hash = sha256()
        self.rows = 0

    def plus(self, batch: Batch) -> "Digest":
        result = Digest()
        result._hash = self._hash.copy()
        result._hash.update(batch.spell())
        result.rows = self.rows + len(batch)
        return result

    @property
    def value(self) -> bytes:
        return self._hash.hexdigest().encode()


class StreamState(NamedTuple):
    last: Id = ZERO
    added: int = 0  # ever
    first: Id | None = None  # the first ever, if none has been removed

    @classmethod
    def read(cls, endpoint: Endpoint, stream: bytes) -> "StreamState":
        kind, reply = endpoint.attempt(stream, [("TYPE", stream), ("XINFO", "STREAM", stream)])
        if kind == b"none":
            return cls()
        if isinstance(reply, Exception):
            raise reply
        info = as_map(reply)
        if (added := info.get(b"entries-added")) is None:
            raise DataError("an import needs Redis 7.0 or later")
        is_whole = added and added == info[b"length"]
        first = Id.parse(info[b"first-entry"][0]) if is_whole else None
        return cls(Id.parse(info[b"last-generated-id"]), added, first)


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    id: bytes = b"*"
    start: bytes  # the digest of the first row, by which a file is recognised
    path: bytes  # empty for a pipe
    rows: int
    digest: bytes
    added: int  # the least that the stream's count of added entries was afterwards
    latest: int  # the millisecond of the stream's last ID afterwards, unless the clock gave it
    is_forced: bool  # by --again
    is_complete: bool = False

    @classmethod
    def parse(cls, id: bytes, reply: Any) -> "Receipt":
        fields = as_map(reply)
        return cls(
            id=id,
            start=fields[b"start"],
            path=fields[b"path"],
            rows=int(fields[b"rows"]),
            digest=fields[b"digest"],
            added=int(fields[b"added"]),
            latest=int(fields[b"latest"]),
            is_forced=fields[b"forced"] == b"1",
            is_complete=fields[b"complete"] == b"1",
        )

    def command(self, key: bytes) -> Command:
        return (
            *("XADD", key, "*", "start", self.start, "path", self.path, "rows", self.rows),
            *("digest", self.digest, "added", self.added, "latest", self.latest),
            *("forced", int(self.is_forced), "complete", int(self.is_complete)),
        )

    def holds_for(self, stream: StreamState) -> bool:
        """False if the entries were refused, or the stream has been deleted since."""
        latest = max(self.latest, Id.parse(self.id).ms)
        return stream.added >= self.added and (stream.first is None or stream.first.ms <= latest)


def key_for(endpoint: Endpoint, stream: bytes) -> bytes:
    return PREFIX + endpoint.tag(stream) + b":" + stream


def read_receipts(endpoint: Endpoint, key: bytes, after: bytes = b"0-0") -> list[Receipt]:
    """Return the receipts, oldest first."""
    found = pages(endpoint, key, f"({after.decode()}", "+")
    return [Receipt.parse(id, fields) for page in found for id, fields in page]
