"""A stream and a group as SQLite tables, designed for speed.

The ID is the rowid, so an append goes to the right edge of the only B-tree, and there is no
secondary index. Fields are one `marshal` blob, the standard library's quickest encoding of a dict.
"""

import marshal
import sqlite3
import time
from collections.abc import Sequence

from benchmarks.datasets import Event
from benchmarks.peers.base import CONSUMER, Entry, Peer, Sink

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    CREATE TABLE entries (id INTEGER PRIMARY KEY, fields BLOB NOT NULL);
    CREATE TABLE pending (id INTEGER PRIMARY KEY, consumer TEXT, since_ms INT, deliveries INT);
    CREATE TABLE consumer_group (last_delivered INT NOT NULL);
    INSERT INTO consumer_group VALUES (0);
"""
_PAGE = "SELECT id, fields FROM entries WHERE id > ? ORDER BY id LIMIT ?"
_UNREAD = """
    SELECT id, fields FROM entries WHERE id > (SELECT last_delivered FROM consumer_group)
    ORDER BY id LIMIT ?
"""
_MARK_PENDING = "INSERT INTO pending SELECT id, ?, ?, 1 FROM entries WHERE id BETWEEN ? AND ?"


class SqlitePeer(Peer):
    version = f"SQLite {sqlite3.sqlite_version}"

    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.isolation_level = None  # a statement outside BEGIN commits by itself
        self.cursor = connection.cursor()
        self.cursor.executescript(_SCHEMA)

    def reported_bytes(self) -> int:
        return self._number("PRAGMA page_count") * self._number("PRAGMA page_size")

    def append(self, events: Sequence[Event]) -> None:
        execute, dumps = self.cursor.execute, marshal.dumps
        for event in events:
            execute("INSERT INTO entries (fields) VALUES (?)", (dumps(event),))

    def scan(self, page_size: int, sink: Sink) -> int:
        count = last = 0
        while page := self._entries(_PAGE, last, page_size):
            sink(page)
            count += len(page)
            last = page[-1][0]
        return count

    def consume(self, batch_size: int, batches: int, sink: Sink) -> int:
        acked = 0
        for _ in range(batches):
            batch = self._read_group(batch_size)
            sink(batch)
            acknowledge = f"DELETE FROM pending WHERE id IN ({','.join('?' * len(batch))})"
            acked += self.cursor.execute(acknowledge, [entry[0] for entry in batch]).rowcount
        return acked

    def deliver(self, batch_size: int, batches: int) -> None:
        for _ in range(batches):
            self._read_group(batch_size)

    def reset_group(self) -> None:
        self.cursor.execute("DELETE FROM pending")
        self.cursor.execute("UPDATE consumer_group SET last_delivered = 0")

    def length(self) -> int:
        return self._number("SELECT count(*) FROM entries")

    def pending(self) -> int:
        return self._number("SELECT count(*) FROM pending")

    def clear(self) -> None:
        self.cursor.execute("DELETE FROM entries")
        self.reset_group()

    def _read_group(self, count: int) -> list[Entry]:
        execute = self.cursor.execute
        execute("BEGIN IMMEDIATE")
        batch = self._entries(_UNREAD, count)
        first, last = batch[0][0], batch[-1][0]
        execute(_MARK_PENDING, (CONSUMER, time.time_ns() // 1_000_000, first, last))
        execute("UPDATE consumer_group SET last_delivered = ?", (last,))
        execute("COMMIT")
        return batch

    def _entries(self, query: str, *parameters: int) -> list[Entry]:
        loads = marshal.loads
        return [(id, loads(fields)) for id, fields in self.cursor.execute(query, parameters)]

    def _number(self, query: str) -> int:
        return int(self.cursor.execute(query).fetchone()[0])
