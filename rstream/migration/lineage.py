"""Whether the target's stream is an earlier state of the source's. Each check says why not."""

from rstream.backends.entries import id_of, pages
from rstream.migration.comparison import Pair
from rstream.migration.description import NO_EXPIRY, Description
from rstream.migration.errors import show
from rstream.migration.pending import STAND_IN, Record, consumers, records


def discontinuity(pair: Pair, wanted: Description, held: Description) -> str | None:
    """The quick check, for a stream that a migration wrote: can the source have grown from it?"""
    if held.last_id > wanted.last_id or held.entries_added > wanted.entries_added:
        return "it is ahead of the source"
    too_short = held.length + wanted.entries_added - held.entries_added < wanted.length
    if too_short or (wanted.first_id and wanted.first_id < (held.first_id or held.last_id)):
        return "it lacks entries that the source still has"
    if held.last_entry is not None:
        id, fields = held.last_entry
        if pair.originals([held.last_entry]).get(id, fields) != fields:
            return f"entry {id.decode()} has other content"
    return None


def later_delivery(pair: Pair, held: Description, written_at: int) -> str | None:
    """A claim changes no fingerprint. But no record that a migration made is later than its
    receipt, since XCLAIM accepts no time in the future."""
    for name in held.groups:
        for record in records(pair.target, pair.key, name, held.last_id):
            if record.is_later_than(written_at):
                return _delivered_again(name, record)
    return None


def own_history(pair: Pair, wanted: Description, held: Description) -> str | None:
    """The thorough check, for a stream without a receipt. Whatever is in doubt counts."""
    if held.delayed:
        return "it has delayed entries"
    if held.retention not in ((), wanted.retention):
        return "it has another retention"
    if held.expires_at != NO_EXPIRY and wanted.expires_at == NO_EXPIRY:
        return "it has an expiry"
    return _own_entries(pair, wanted, held) or _own_group_work(pair, wanted, held)


def _own_entries(pair: Pair, wanted: Description, held: Description) -> str | None:
    """Entries below the source's first are taken as trimmed there, if later ones are shared."""
    shared = 0
    if wanted.first_id is not None:
        for page in pages(pair.target, pair.key, str(wanted.first_id), str(held.last_id)):
            originals = pair.originals(page)
            for id, fields in page:
                if originals.get(id) != fields:
                    return f"its entry {id.decode()} is not the source's"
            shared += len(page)
    return "none of its entries is in the source" if held.length and not shared else None


def _own_group_work(pair: Pair, wanted: Description, held: Description) -> str | None:
    for name, group in held.groups.items():
        if name not in wanted.groups:
            return f"the source has no group {show(name)}"
        if group.cursor > wanted.groups[name].cursor:
            return f"group {show(name)} has read further there"
        known = {STAND_IN, *consumers(pair.source, pair.key, name)}
        if strangers := consumers(pair.target, pair.key, name).keys() - known:
            return f"the source has no consumer {show(min(strangers))} in group {show(name)}"
        for changes in pair.pending_changes(name, held):
            if changes.added and id_of(changes.added[0]) <= group.cursor:
                return f"group {show(name)} has acknowledged {changes.added[0].id.decode()} there"
            for original, copy in zip(changes.altered, changes.displaced, strict=True):
                if copy.deliveries > original.deliveries or copy.is_later_than(original.time):
                    return _delivered_again(name, copy)
    return None


def _delivered_again(group: bytes, record: Record) -> str:
    return f"group {show(group)} has delivered {record.id.decode()} again there"
