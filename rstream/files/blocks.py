"""A range of a stream, read in blocks of a bounded size.

XRANGE's plain reply is used in place of `iter_columns`: Redis has it too, it shows repeated names,
and it tells `426` from `426.0`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from rstream import DataError
from rstream.files.batches import first_repeated
from rstream.migration.endpoint import Endpoint
from rstream.migration.entries import Entry, PageSize, pages

_PAGE_ENTRIES = 256  # few, as the entries may suddenly be far larger than those before
_BLOCK_ENTRIES = 4096
_MOST_BYTES = 4 << 20

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Group:
    """The entries of a block that have the same names in the same order."""

    positions: Sequence[int]  # in the block
    ids: list[str]
    columns: dict[str, Sequence[bytes]]

    def texts(self, name: str) -> list[str]:
        texts: list[str] = []
        try:
            texts.extend(map(bytes.decode, self.columns[name]))
        except UnicodeDecodeError:
            problem = "is not UTF-8 text, which this format needs; export to Parquet"
            raise self.refusal(len(texts), name, problem) from None
        return texts

    def refusal(self, index: int, name: str, problem: str) -> DataError:
        return _refusal(self.ids[index], name, problem)


@dataclass(frozen=True, slots=True)
class Block:
    length: int
    groups: list[Group]

    def ordered(self, items_by_group: Iterable[Iterable[_Item]]) -> list[_Item]:
        """Take an item for each entry of each group, and put them in the stream's order."""
        items = list(chain.from_iterable(items_by_group))
        if len(self.groups) == 1:
            return items
        ordered = items.copy()
        positions = chain.from_iterable(group.positions for group in self.groups)
        for position, item in zip(positions, items, strict=True):
            ordered[position] = item
        return ordered

    def joined(self, lines_by_group: Iterable[Iterable[str]]) -> bytes:
        return "\n".join([*self.ordered(lines_by_group), ""]).encode()


def read_blocks(
    endpoint: Endpoint, stream: bytes, start: str, end: str, fields: Collection[bytes] | None
) -> Iterator[Block]:
    """With `fields`, leave out all others, and the entries that have none of them."""
    entries: list[Entry] = []
    size, full_at = PageSize(_PAGE_ENTRIES), _MOST_BYTES
    for page in pages(endpoint, stream, start, end, size=size):
        entries += page if fields is None else _narrowed(page, fields)
        if entries and (size.bytes_read >= full_at or len(entries) >= _BLOCK_ENTRIES):
            yield _block(entries)
            entries, full_at = [], size.bytes_read + _MOST_BYTES
    if entries:
        yield _block(entries)


def _narrowed(entries: list[Entry], fields: Collection[bytes]) -> list[Entry]:
    narrowed: list[Entry] = []
    for id, pairs in entries:
        chosen = (pairs[at : at + 2] for at in range(0, len(pairs), 2) if pairs[at] in fields)
        if kept := list(chain.from_iterable(chosen)):
            narrowed.append((id, kept))
    return narrowed


def _block(entries: list[Entry]) -> Block:
    if whole := _group(entries, range(len(entries))):
        return Block(len(entries), [whole])
    positions: dict[tuple[bytes, ...], list[int]] = {}
    for position, (_, pairs) in enumerate(entries):
        positions.setdefault(tuple(pairs[::2]), []).append(position)
    groups = (_group([entries[at] for at in each], each) for each in positions.values())
    return Block(len(entries), list(filter(None, groups)))


def _group(entries: list[Entry], positions: Sequence[int]) -> Group | None:
    """Return None unless all have the same names."""
    rows = list(map(itemgetter(1), entries))
    if len(set(map(len, rows))) > 1:
        return None
    raw_names, width, cells = rows[0][::2], len(rows[0]), list(chain.from_iterable(rows))
    if cells[::2] != raw_names * len(rows):
        return None
    ids = list(map(bytes.decode, map(itemgetter(0), entries)))
    elsewhere = "which no format here can hold; `rstream migrate` can copy it"
    try:
        names = list(map(bytes.decode, raw_names))
    except UnicodeDecodeError as error:
        raise _refusal(ids[0], error.object, f"has a name that is not UTF-8, {elsewhere}") from None
    if (repeated := first_repeated(names)) is not None:
        raise _refusal(ids[0], repeated, f"comes twice, {elsewhere}")
    columns = [cells[start::width] for start in range(1, width, 2)]
    return Group(positions, ids, dict(zip(names, columns, strict=True)))


def _refusal(id: str, name: str | bytes, problem: str) -> DataError:
    return DataError(f"entry {id}, field {name!r:.60}: {problem}, or choose others with --field")
