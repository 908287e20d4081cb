"""A range of a stream, read in blocks of a bounded size.

XRANGE's plain reply is used in place of `iter_columns`: Redis has it too, it shows repeated names,
and it tells `426` from `426.0`.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any

from rstream import DataError
from rstream._engine.pages import are_text, columns_of, narrowed
from rstream.backends.endpoint import Endpoint
from rstream.backends.entries import Entry, PageSize, pages
from rstream.files.batches import first_repeated

_PAGE_ENTRIES = 256  # few, as the entries may suddenly be far larger than those before
_BLOCK_ENTRIES = 4096
_MOST_BYTES = 4 << 20
_MOST_CELLS = 1 << 20  # of a table, where an absent field takes one too
_ELSEWHERE = "which no format here can hold; `rstream migrate` can copy it"

REPLACED = "the stream was replaced during the export; run it again"


class Block:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def values(self) -> dict[bytes, list[bytes]]:
        """Those that each name has. It refuses names that no format can hold."""
        if (values := columns_of(self.entries, padded=False)) is None:
            repeats = ((id, first_repeated(pairs[::2])) for id, pairs in self.entries)
            id, name = next((id, name) for id, name in repeats if name is not None)
            raise _refusal(id, name, f"comes twice, {_ELSEWHERE}")
        if not are_text(list(values)):
            name = next(name for name in values if not are_text([name]))
            raise self.refusal(name, f"has a name that is not UTF-8, {_ELSEWHERE}")
        return values

    def tables(self, names: Collection[bytes]) -> Iterator[tuple[list[bytes], list[list[bytes]]]]:
        """Yield the IDs of some rows at a time, and a column for each name, None where absent."""
        step = _MOST_CELLS // len(names)
        for start in range(0, len(self), step):
            entries = self.entries[start : start + step]
            found = columns_of(entries, padded=True)
            if found is None or not all(map(names.__contains__, found)):
                raise DataError(REPLACED)
            absent: list[Any] = [None] * len(entries)
            yield list(map(itemgetter(0), entries)), [found.get(name, absent) for name in names]

    def require(self, name: bytes, test: Callable[[list[bytes]], bool], problem: str) -> None:
        """Refuse the first value of `name` that fails a test of a list of values."""
        if not test(self.values[name]):
            culprit = next(value for value in self.values[name] if not test([value]))
            raise self.refusal(name, problem, culprit)

    def require_text(self, name: bytes) -> None:
        self.require(
            name, are_text, "is not UTF-8 text, which this format needs; export to Parquet"
        )

    def refusal(self, name: bytes, problem: str, value: bytes | None = None) -> DataError:
        """Blame the first entry that has this name, and this value if one is given."""
        id = next(id for id, pair in narrowed(self.entries, {name}) if value in (None, pair[1]))
        return _refusal(id, name, problem)


def read_blocks(
    endpoint: Endpoint, stream: bytes, start: str, end: str, fields: Collection[bytes] | None
) -> Iterator[Block]:
    """With `fields`, leave out all others, and the entries that have none of them."""
    entries: list[Entry] = []
    size, full_at = PageSize(_PAGE_ENTRIES), _MOST_BYTES
    for page in pages(endpoint, stream, start, end, size=size):
        entries += page if fields is None else narrowed(page, fields)
        if entries and (size.bytes_read >= full_at or len(entries) >= _BLOCK_ENTRIES):
            yield Block(entries)
            entries, full_at = [], size.bytes_read + _MOST_BYTES
    if entries:
        yield Block(entries)


def _refusal(id: bytes, name: bytes, problem: str) -> DataError:
    shown = name.decode() if are_text([name]) else name
    advice = "or choose others with --field"
    return DataError(f"entry {id.decode()}, field {shown!r:.60}: {problem}, {advice}")
