"""Where a stream on the target differs from that on the source. Reads a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rstream.backends.endpoint import Endpoint
from rstream.backends.entries import ZERO, Entry, Id, id_of, pages, reach, up_to
from rstream.migration import pending
from rstream.migration.description import Description
from rstream.migration.errors import show
from rstream.migration.pending import RECORDS_PER_PAGE, Record


class PendingChanges(NamedTuple):
    """What would make a stretch of the target's pending list like the source's."""

    added: list[Record]
    altered: list[Record]
    removed: list[bytes]
    displaced: list[Record]  # what the target has in place of each of `altered`


@dataclass(frozen=True, slots=True)
class Pair:
    """One key, on both sides."""

    source: Endpoint
    target: Endpoint
    key: bytes

    def originals(self, page: list[Entry]) -> dict[bytes, list[bytes]]:
        """Return the source's fields, by ID, for those of a page of the target's that it has."""
        low, high = sorted((id_of(page[0]), id_of(page[-1])))
        (found,) = self.source.run(
            self.key, ("XRANGE", self.key, str(low), str(high), "COUNT", len(page))
        )
        return dict(found)

    def deleted_entries(self, held: Description, hint: Id) -> Iterator[list[bytes]]:
        """Yield IDs that only the target has, for the caller to delete before it asks for more.

        Nothing lists deletions. But most are of old entries, or just below the highest one, `hint`.
        """
        forwards = pages(self.target, self.key, "-", str(held.last_id))
        backwards = pages(self.target, self.key, str(hint), "-", backwards=True)
        for page in _in_turn(backwards, forwards):
            originals = self.originals(page)
            if gone := [id for id, _ in page if id not in originals]:
                yield gone

    def pending_changes(self, group: bytes, held: Description) -> Iterator[PendingChanges]:
        """Compare the pending lists as far as the target's entries go.

        A record whose entry the target lacks can be removed, but neither made nor altered.
        """
        after = ZERO
        while after < held.last_id:
            asking = pending.questions(self.key, group, after, held.last_id, RECORDS_PER_PAGE)
            wanted, present = (
                pending.from_replies(clock, rows, self.target)
                for clock, rows in (side.run(self.key, *asking) for side in self._sides())
            )
            after = min(reach(rows, RECORDS_PER_PAGE, held.last_id) for rows in (wanted, present))
            old = {record.id: record for record in up_to(present, after)}
            new = {record.id: record for record in up_to(wanted, after)}
            unlike = [record for record in new.values() if not record.matches(old.get(record.id))]
            unlike = self._with_entries(unlike, held)
            changes = PendingChanges(
                added=[record for record in unlike if record.id not in old],
                altered=[record for record in unlike if record.id in old],
                removed=[id for id in old if id not in new],
                displaced=[old[record.id] for record in unlike if record.id in old],
            )
            if any(changes):
                yield changes

    def _with_entries(self, records: list[Record], held: Description) -> list[Record]:
        if held.first_id is None:
            return []
        records = [record for record in records if id_of(record) >= held.first_id]
        doubtful = up_to(records, held.max_deleted_id)
        if not doubtful:
            return records
        found = self.target.run(self.key, *(("XRANGE", self.key, id, id) for id, *_ in doubtful))
        present = [record for record, entry in zip(doubtful, found, strict=True) if entry]
        return present + records[len(doubtful) :]

    def consumer_changes(self, group: bytes) -> tuple[set[bytes], set[bytes]]:
        """Return the consumers that the target lacks, and its idle ones that the source lacks."""
        wanted, present = (pending.consumers(side, self.key, group) for side in self._sides())
        idle = {name for name, count in present.items() if not count}
        return wanted.keys() - present.keys(), idle - wanted.keys()

    def difference(self, wanted: Description, held: Description) -> str | None:
        """Name something, other than the content of entries, in which the two differ."""
        for name in ("length", "first_id", "last_id", "entries_added", "expires_at"):
            if getattr(wanted, name) != getattr(held, name):
                return f"its {name.replace('_', ' ')} differs"
        if wanted.max_deleted_id not in (ZERO, held.max_deleted_id):  # XSETID cannot reset it
            return "its max deleted id differs"
        if wanted.groups.keys() != held.groups.keys():
            return "its groups differ"
        for group, state in wanted.groups.items():
            copy = held.groups[group]
            if (state.cursor, state.entries_read) != (copy.cursor, copy.entries_read):
                return f"the cursor of group {show(group)} differs"
            if any(self.pending_changes(group, held)):
                return f"the pending entries of group {show(group)} differ"
            if any(self.consumer_changes(group)):
                return f"the consumers of group {show(group)} differ"
        return None

    def _sides(self) -> tuple[Endpoint, Endpoint]:
        return self.source, self.target


def _in_turn(*readers: Iterator[list[Entry]]) -> Iterator[list[Entry]]:
    """Read a page only when it is wanted, so that it shows what the caller has done meanwhile."""
    active = list(readers)
    while active:
        reader = active.pop(0)
        if page := next(reader, None):
            yield page
            active.append(reader)
