"""A range of a stream, read in blocks of a bounded size.

XRANGE's plain reply is used in place of `iter_columns`: Redis has it too, it shows repeated names,
and it tells `426` from `426.0`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from rstream import DataError
from rstream.files.batches import first_repeated
from rstream.migration.endpoint import Endpoint
from rstream.migration.entries import Entry

# XRANGE limits no bytes, so a page is sized by the one before, and is never long.
_PAGE_ENTRIES = 256
_BLOCK_ENTRIES = 4096
_MOST_BYTES = 4 << 20
_GROWTH = 4


@dataclass(frozen=True, slots=True)
class Group:
    """The entries of a block that have the same names in the same order."""

    positions: list[int]  # in the block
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

    def joined(self, lines_by_group: Iterable[Iterable[str]]) -> bytes:
        """Return a line for each entry, put back in the stream's order."""
        ordered = [""] * (self.length + 1)
        for group, lines in zip(self.groups, lines_by_group, strict=True):
            for position, line in zip(group.positions, lines, strict=True):
                ordered[position] = line
        return "\n".join(ordered).encode()


def read_blocks(
    endpoint: Endpoint, stream: bytes, start: str, end: str, fields: Collection[bytes] | None
) -> Iterator[Block]:
    """With `fields`, leave out all others, and the entries that have none of them."""
    entries: list[Entry] = []
    count, size = 1, 0
    while True:
        (page,) = endpoint.run(stream, ("XRANGE", stream, start, end, "COUNT", count))
        page_size = sum(map(len, chain.from_iterable([pairs for _, pairs in page])))
        entries += page
        size += page_size
        is_last = len(page) < count or page[-1][0].decode() == end
        if is_last or size >= _MOST_BYTES or len(entries) >= _BLOCK_ENTRIES:
            yield _block(entries if fields is None else _narrowed(entries, fields))
            entries, size = [], 0
        if is_last:
            return
        start = f"({page[-1][0].decode()}"
        count = max(min(count * _GROWTH, count * _MOST_BYTES // (page_size + 1), _PAGE_ENTRIES), 1)


def _narrowed(entries: list[Entry], fields: Collection[bytes]) -> list[Entry]:
    narrowed: list[Entry] = []
    for id, pairs in entries:
        chosen = (pairs[at : at + 2] for at in range(0, len(pairs), 2) if pairs[at] in fields)
        if kept := list(chain.from_iterable(chosen)):
            narrowed.append((id, kept))
    return narrowed


def _block(entries: list[Entry]) -> Block:
    positions: dict[tuple[bytes, ...], list[int]] = {}
    for position, (_, pairs) in enumerate(entries):
        positions.setdefault(tuple(pairs[::2]), []).append(position)
    return Block(len(entries), [_group(entries, *each) for each in positions.items()])


def _group(entries: list[Entry], raw_names: tuple[bytes, ...], positions: list[int]) -> Group:
    ids = [entries[position][0].decode() for position in positions]
    elsewhere = "which no format here can hold; `rstream migrate` can copy it"
    try:
        names = list(map(bytes.decode, raw_names))
    except UnicodeDecodeError as error:
        raise _refusal(ids[0], error.object, f"has a name that is not UTF-8, {elsewhere}") from None
    if (repeated := first_repeated(names)) is not None:
        raise _refusal(ids[0], repeated, f"comes twice, {elsewhere}")
    columns = zip(*[entries[position][1][1::2] for position in positions], strict=True)
    return Group(positions, ids, dict(zip(names, columns, strict=True)))


def _refusal(id: str, name: str | bytes, problem: str) -> DataError:
    return DataError(f"entry {id}, field {name!r:.60}: {problem}, or choose others with --field")
