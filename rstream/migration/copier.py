"""Brings one stream on the target up to a description of the source's.

The source moves on meanwhile, and the copy may stop after any transaction. The order of the steps
keeps the target fit for workers throughout:

1. Groups are created, with their cursors at 0.
2. Pending records of the entries that have arrived are brought up to date.
3. New entries arrive, each in one transaction with its pending records.
4. Only then do the cursors move, to where they were *before* any of that was read. So an entry
   below a cursor is either pending on the target or has been acknowledged on the source.
5. What the source has deleted is deleted.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rstream.backends.endpoint import Command, OvertakenError
from rstream.backends.entries import ZERO, Entry, Id, PageSize, id_of, reach, up_to
from rstream.migration import pending
from rstream.migration.comparison import Pair
from rstream.migration.description import NO_EXPIRY, Description, Group
from rstream.migration.pending import Record
from rstream.migration.replica import Replica


class _Page(NamedTuple):
    """All that the source had in a range of IDs, at one instant."""

    entries: list[Entry]
    records: dict[bytes, list[Record]]  # by group
    end: Id
    floor: Id | None  # the first ID in the whole stream


class Copier:
    def __init__(self, pair: Pair, replica: Replica, on_copied: Callable[[int], None]) -> None:
        self._pair = pair
        self._key = pair.key
        self._replica = replica
        self._on_copied = on_copied
        self._size = PageSize()
        self._settled: Description | None = None  # what step 4 last reproduced

    def copy(self, wanted: Description) -> None:
        self._replica.retention = wanted.retention
        self._match_groups(wanted)
        for group in wanted.groups:
            self._match_pending(group)
            self._match_consumers(group)
        self._append(wanted)
        self._delete(wanted)

    @property
    def _held(self) -> Description:
        if self._replica.state is None:
            raise OvertakenError
        return self._replica.state

    def _match_groups(self, wanted: Description) -> None:
        key, held = self._key, self._replica.state
        commands: list[Command] = []
        if held is None:
            held, self._settled = Description(), None
            commands += [
                self._replica.parking.clear(),
                ("XGROUP", "CREATE", key, "scaffold", "0", "MKSTREAM"),  # makes an empty stream
                ("XGROUP", "DESTROY", key, "scaffold"),
            ]
        if held.retention:
            commands.append(("RS.SETRETENTION", key))
        old, new = held.groups.keys(), wanted.groups.keys()
        commands += [("XGROUP", "DESTROY", key, name) for name in old - new]
        commands += [("XGROUP", "CREATE", key, name, "0") for name in new - old]
        if commands:
            groups = {name: held.groups.get(name, Group()) for name in new}
            self._replica.commit(commands, replace(held, groups=groups))

    def _match_pending(self, group: bytes) -> None:
        for added, altered, removed, _ in self._pair.pending_changes(group, self._held):
            commands = list(pending.restore(self._key, group, added + altered))
            if removed:
                commands.append(("XACK", self._key, group, *removed))
            growth = {group: len(added) - len(removed)}
            self._replica.commit(commands, _with_more_pending(self._held, growth))

    def _match_consumers(self, group: bytes) -> None:
        missing, surplus = self._pair.consumer_changes(group)
        commands = [("XGROUP", "CREATECONSUMER", self._key, group, name) for name in missing]
        commands += [("XGROUP", "DELCONSUMER", self._key, group, name) for name in surplus]
        if commands:
            self._replica.commit(commands, self._held)

    def _append(self, wanted: Description) -> None:
        """The last page shares a transaction with step 4, which is all that a standby needs."""
        if self._held.last_id == wanted.last_id:
            if wanted != self._settled:
                self._settle(wanted, [_trim(self._key, wanted.first_id)], self._held)
            return
        while self._held.last_id < wanted.last_id:
            page = self._read_page(wanted)
            commands, outcome = self._write_page(page)
            if page.end == wanted.last_id:
                self._settle(wanted, commands, outcome)
            else:
                self._replica.commit(commands, outcome)
            self._on_copied(len(page.entries))

    def _read_page(self, wanted: Description) -> _Page:
        key, after, end, count = self._key, self._held.last_id, wanted.last_id, self._size.count
        asking: list[Command] = [
            ("XINFO", "GROUPS", key),  # fails if the stream is gone, where XRANGE would not
            ("XRANGE", key, "-", "+", "COUNT", 1),
            ("XRANGE", key, f"({after}", str(end), "COUNT", count),
        ]
        for group in wanted.groups:
            asking += pending.questions(key, group, after, end, count)
        _, first, entries, *lists = self._pair.source.run(key, *asking)
        records = {
            group: pending.from_replies(clock, rows, self._pair.target)
            for group, clock, rows in zip(wanted.groups, lists[::2], lists[1::2], strict=True)
        }
        self._size.learn(entries)
        end = min(reach(rows, count, end) for rows in (entries, *records.values()))
        records = {group: up_to(rows, end) for group, rows in records.items()}
        return _Page(up_to(entries, end), records, end, id_of(first[0]) if first else None)

    def _write_page(self, page: _Page) -> tuple[list[Command], Description]:
        """Only an entry can be made pending, so a dangling record gets one for a moment."""
        key, held, entries = self._key, self._held, page.entries
        dangling = {record.id for records in page.records.values() for record in records}
        dangling.difference_update(id for id, _ in entries)
        if dangling:
            entries = sorted([*entries, *((id, [b"", b""]) for id in dangling)], key=id_of)
        commands: list[Command] = [("XADD", key, id, *fields) for id, fields in entries]
        for group, records in page.records.items():
            commands += pending.restore(key, group, records)
        commands.append(_trim(key, page.floor))
        holes = [id for id in dangling if page.floor and Id.parse(id) > page.floor]
        if holes:
            commands.append(("XDEL", key, *holes))
        return commands, replace(
            _with_more_pending(held, {group: len(rows) for group, rows in page.records.items()}),
            last_id=page.end,
            entries_added=held.entries_added + len(entries),
            max_deleted_id=max([held.max_deleted_id, *map(Id.parse, holes)]),
        )

    def _settle(self, wanted: Description, commands: list[Command], held: Description) -> None:
        """Do step 4, in one transaction with `commands`, which lead to `held`."""
        outcome = replace(
            wanted,
            max_deleted_id=_max_deleted_id(wanted, held.max_deleted_id),
            groups={
                name: replace(group, pending=held.groups[name].pending)
                for name, group in wanted.groups.items()
            },
        )
        self._replica.commit([*commands, *self._settings(wanted, held)], outcome)
        self._settled = wanted

    def _settings(self, wanted: Description, held: Description) -> Iterator[Command]:
        key = self._key
        yield _set_counters(key, wanted)
        for name, group in wanted.groups.items():
            position = (str(group.cursor), "ENTRIESREAD", group.entries_read)
            yield ("XGROUP", "SETID", key, name, *position)
        if wanted.idempotency != held.idempotency and self._pair.target.has_idempotency:
            duration, size = wanted.idempotency
            yield ("XCFGSET", key, "IDMP-DURATION", duration, "IDMP-MAXSIZE", size)
        if self._settled is None or wanted.delayed != self._settled.delayed:
            yield from self._replica.parking.park(wanted.delayed)
        if wanted.expires_at == NO_EXPIRY:
            yield ("PERSIST", key)
        else:
            yield ("PEXPIREAT", key, wanted.expires_at)

    def _delete(self, wanted: Description) -> None:
        """The target has all that the source had, so the lengths tell how much is left to find."""
        if self._held.length <= wanted.length:
            return
        key = self._key
        for gone in self._pair.deleted_entries(self._held, wanted.max_deleted_id):
            (first,) = self._pair.source.run(key, ("XRANGE", key, "-", "+", "COUNT", 1))
            floor = id_of(first[0]) if first else None
            holes = [id for id in gone if floor and Id.parse(id) > floor]  # the rest were trimmed
            commands = [_trim(key, floor)]
            if holes:
                commands += [("XDEL", key, *holes), _set_counters(key, wanted)]
            highest = max([self._held.max_deleted_id, *map(Id.parse, holes)])
            outcome = replace(self._held, max_deleted_id=_max_deleted_id(wanted, highest))
            self._replica.commit(commands, outcome)
            if self._held.length <= wanted.length:
                return


def _trim(key: bytes, floor: Id | None) -> Command:
    return ("XTRIM", key, "MAXLEN", 0) if floor is None else ("XTRIM", key, "MINID", str(floor))


def _set_counters(key: bytes, stream: Description) -> Command:
    counters = ("ENTRIESADDED", stream.entries_added, "MAXDELETEDID", str(stream.max_deleted_id))
    return ("XSETID", key, str(stream.last_id), *counters)


def _max_deleted_id(wanted: Description, present: Id) -> Id:
    """Return what it is after `_set_counters`: XSETID takes 0-0 to mean "no change"."""
    return present if wanted.max_deleted_id == ZERO else wanted.max_deleted_id


def _with_more_pending(stream: Description, growth: dict[bytes, int]) -> Description:
    groups = {
        name: replace(group, pending=group.pending + growth.get(name, 0))
        for name, group in stream.groups.items()
    }
    return replace(stream, groups=groups)
