"""What has been imported into a stream, so that a second run adds only the rest.

Receipts are entries of a stream of their own, in the same cluster slot. Each says how many rows of
a file are in, and has a digest of them. The digest covers names and values, not the file's bytes,
so it survives a move, a pipe, a repair further down, and an editor that changes the line ends.

A receipt lapses with its stream, but nothing says whether a stream is the one that had its name
before. So a receipt names a *witness*, an entry that the stream had, and is weighed against what
the stream has now. Receipts that are known to be of one stream share a *lineage*, so that evidence
for one counts for all.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from rstream import DataError
from rstream.backends.endpoint import Command, Endpoint, as_map
from rstream.backends.entries import ZERO, Entry, Id, id_of, pages
from rstream.files.batches import Batch

PREFIX = b"rstream:import:"

_NO_WITNESS = b"0-0"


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
    removed: int = 0
    first: Id | None = None
    newest: Entry | None = None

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
        first = info[b"first-entry"] and id_of(info[b"first-entry"])
        last, removed = Id.parse(info[b"last-generated-id"]), added - info[b"length"]
        return cls(last, added, removed, first, info[b"last-entry"])

    @property
    def witness(self) -> bytes:
        return _as_witness(self.newest) if self.newest else _NO_WITNESS


def _as_witness(entry: Entry) -> bytes:
    id, pairs = entry
    return b"%b %b" % (id, sha256(b"\0".join(pairs)).hexdigest()[:32].encode())


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    id: bytes = b"*"
    start: bytes  # the digest of the first row, by which a file is recognised
    path: bytes  # empty for a pipe
    rows: int
    digest: bytes
    added: int  # the least that the stream's count of added entries was afterwards
    latest: int  # the millisecond of the stream's last ID afterwards, unless the clock gave it
    witness: bytes  # an ID and a digest
    lineage: bytes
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
            witness=fields[b"witness"],
            lineage=fields[b"lineage"],
            is_forced=fields[b"forced"] == b"1",
            is_complete=fields[b"complete"] == b"1",
        )

    def command(self, key: bytes) -> Command:
        return (
            *("XADD", key, "*", "start", self.start, "path", self.path, "rows", self.rows),
            *("digest", self.digest, "added", self.added, "latest", self.latest),
            *("witness", self.witness, "lineage", self.lineage),
            *("forced", int(self.is_forced), "complete", int(self.is_complete)),
        )

    def holds_for(self, stream: StreamState, witnesses: list[Entry]) -> bool | None:
        """False if the entries were refused, or the stream has been deleted since. None if it may
        have been, or only trimmed. `witnesses` has the entry with the witness's ID, if any."""
        if stream.added < self.added:
            return False
        if witnesses:
            return _as_witness(witnesses[0]) == self.witness
        if self.witness != _NO_WITNESS and not stream.removed:
            return False
        latest = max(self.latest, Id.parse(self.id).ms)
        if stream.first and stream.first.ms <= latest and stream.first > self.witness_id:
            return True
        if stream.first and stream.first.ms > latest and stream.removed < self.added:
            return False  # one of the entries that were counted would be left
        return True if stream.added == self.added and stream.last.ms <= latest else None

    @property
    def witness_id(self) -> Id:
        return Id.parse(self.witness.partition(b" ")[0])


def weigh(endpoint: Endpoint, stream: bytes, receipts: Iterable[Receipt]) -> dict[Receipt, bool]:
    """Return those that have not lapsed, and for each whether that is certain."""
    state, verdicts = StreamState.read(endpoint, stream), {}
    for receipt in receipts:
        id = str(receipt.witness_id)
        (witnesses,) = endpoint.run(stream, ("XRANGE", stream, id, id))
        verdicts[receipt] = receipt.holds_for(state, witnesses)
    proven = {receipt.lineage for receipt, holds in verdicts.items() if holds}
    return {each: each.lineage in proven for each, holds in verdicts.items() if holds is not False}


def key_for(endpoint: Endpoint, stream: bytes) -> bytes:
    return PREFIX + endpoint.tag(stream) + b":" + stream


def read_receipts(endpoint: Endpoint, key: bytes, after: bytes = b"0-0") -> list[Receipt]:
    """Return the receipts, oldest first."""
    found = pages(endpoint, key, f"({after.decode()}", "+")
    return [Receipt.parse(id, fields) for page in found for id, fields in page]
