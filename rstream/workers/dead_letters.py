"""Where dead letters go, what they hold, and sending them back."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from rstream.workers.backend import Backend, Group
from rstream.workers.membership import RELEASED
from rstream.workers.message import Message, encode, show
from rstream.workers.partitioned import Partitioned, streams_of

ORIGIN, ID, GROUP, ATTEMPTS, ERROR = _ADDED_FIELDS = (
    b"dead:origin",
    b"dead:id",
    b"dead:group",
    b"dead:attempts",
    b"dead:error",
)
DEAD_SUFFIX = b":dead"  # of the default name of their stream
LONGEST_ERROR = 2000  # characters
_PAGE = 100


class DeadLetter(NamedTuple):
    stream: bytes  # where it lies
    id: bytes
    fields: dict[bytes, bytes]


def dead_letter_streams(
    backend: Backend, source: str | bytes | Partitioned, given: str | bytes | None
) -> dict[bytes, bytes]:
    """Map each of the source's streams to the one for its dead letters."""
    streams = streams_of(source)
    name = encode(source.name if isinstance(source, Partitioned) else source)
    if given is None and backend.is_spread(name):
        targets = {stream: backend.sibling(stream, DEAD_SUFFIX) for stream in streams}
    else:
        targets = dict.fromkeys(streams, name + DEAD_SUFFIX if given is None else encode(given))
    for stream, target in targets.items():
        if target in targets:
            raise ValueError(f"dead_letter must not be {show(target)!r}, which the worker reads")
        backend.require_same_slot(stream, target)
    return targets


def dead_letter_fields(
    own: Mapping[bytes, bytes], group: Group, message: Message, reason: str
) -> dict[bytes, bytes]:
    return {
        **own,
        ORIGIN: group.stream,
        ID: encode(message.id),
        GROUP: group.name,
        ATTEMPTS: encode(message.attempt),
        ERROR: reason[:LONGEST_ERROR].encode(errors="backslashreplace"),
    }


def retry_dead_letters(
    store: Any,
    stream: str | bytes | Partitioned,
    *,
    group: str | bytes | None = None,
    ids: Collection[str | bytes] | None = None,
    dead_letter: str | bytes | None = None,
) -> int:
    """Send the dead letters of `stream` back, with all their attempts, and return how many.

    `group` picks those of one group, and `ids` picks by ID in the dead-letter stream.

    Each goes back under its old ID, and only to the group in which it failed. If the entry has
    since been trimmed it is added anew, and so reaches every group. Each is moved in one atomic
    step, so two callers at once send nothing twice.
    """
    if isinstance(ids, (str, bytes)):
        raise TypeError(f"ids must be a collection of IDs, such as [{ids!r}]")
    backend = Backend(store)
    found = find_dead_letters(backend, stream, group=group, ids=ids, dead_letter=dead_letter)
    return sum(_send_back(backend, *letter) for letter in found)


def find_dead_letters(
    backend: Backend,
    stream: str | bytes | Partitioned,
    *,
    group: str | bytes | None = None,
    ids: Collection[str | bytes] | None = None,
    dead_letter: str | bytes | None = None,
) -> Iterator[DeadLetter]:
    """Yield those that `retry_dead_letters` would send back."""
    targets = dead_letter_streams(backend, stream, dead_letter)
    for dead_stream in dict.fromkeys(targets.values()):
        for dead_id, letter in _letters(backend, dead_stream, ids):
            if not all(name in letter for name in _ADDED_FIELDS) or letter[ORIGIN] not in targets:
                continue  # the dead-letter stream is shared with others
            if group is None or letter[GROUP] == encode(group):
                yield DeadLetter(dead_stream, dead_id, letter)


def _letters(
    backend: Backend, stream: bytes, ids: Collection[str | bytes] | None
) -> Iterator[tuple[bytes, dict[bytes, bytes]]]:
    if ids is not None:
        for id in ids:
            yield from backend.raw_range(stream, id, id, 1)
        return
    # A letter that is sent back may fail again at once, so stop at what is now the last.
    start, end = b"-", backend.last_id(stream)
    while page := backend.raw_range(stream, start, end, _PAGE):
        yield from page
        start = b"(" + page[-1][0]


def _send_back(
    backend: Backend, dead_stream: bytes, dead_id: bytes, letter: dict[bytes, bytes]
) -> bool:
    own = own_fields(letter)
    original = backend.raw_fields(letter[ORIGIN], letter[ID])
    # In a stream that was deleted and made again, the ID may be that of some other entry.
    is_same = original is not None and (not own or own_fields(original) == own)
    id = letter[ID] if is_same else b"0-0"
    group = Group(letter[ORIGIN], letter[GROUP])
    return backend.revive(
        group, RELEASED, id, own or letter, dead_stream=dead_stream, dead_id=dead_id
    )


def own_fields(fields: dict[bytes, bytes]) -> dict[bytes, bytes]:
    return {name: value for name, value in fields.items() if name not in _ADDED_FIELDS}
