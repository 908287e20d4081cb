"""IDs, and reading entries in pages of a bounded size."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from rstream._engine.pages import weight_of
from rstream.backends.endpoint import Endpoint

Entry = Sequence[Any]  # [ID, [field, value...]], as XRANGE gives it
Row = TypeVar("Row", bound=Sequence[Any])  # anything that starts with an ID

_MOST_ENTRIES = 2000
_MOST_BYTES = 4 << 20
_GROWTH = 4


class Id(NamedTuple):
    ms: int
    seq: int

    @classmethod
    def parse(cls, text: bytes) -> "Id":
        ms, _, seq = text.partition(b"-")
        return cls(int(ms), int(seq))

    def __str__(self) -> str:
        return f"{self.ms}-{self.seq}"


ZERO = Id(0, 0)


def id_of(row: Sequence[Any]) -> Id:
    return Id.parse(row[0])


def up_to(rows: list[Row], end: Id) -> list[Row]:
    return rows[: bisect_right(rows, end, key=id_of)]


def reach(rows: Sequence[Row], asked: int, end: Id) -> Id:
    """Return the ID up to which `rows` are all there is, having asked for so many up to `end`."""
    return id_of(rows[-1]) if len(rows) == asked else end


class PageSize:
    """How many entries to ask for next. XRANGE limits no bytes, so this goes by the last page."""

    def __init__(self, most: int = _MOST_ENTRIES) -> None:
        self._most = most
        self.count = 1
        self.bytes_read = 0  # about, in all the pages

    def learn(self, page: list[Entry]) -> None:
        size = weight_of(page)
        fitting = max(_MOST_BYTES * len(page) // size, 1) if page else self._most
        self.count = min(fitting, self.count * _GROWTH, self._most)
        self.bytes_read += size


def pages(
    endpoint: Endpoint,
    key: bytes,
    start: str,
    end: str,
    *,
    backwards: bool = False,
    size: PageSize | None = None,
) -> Iterator[list[Entry]]:
    """Yield the entries between two bounds as XRANGE or XREVRANGE takes them. No page is empty."""
    size = size or PageSize()
    name = "XREVRANGE" if backwards else "XRANGE"
    while True:
        (page,) = endpoint.run(key, (name, key, start, end, "COUNT", size.count))
        is_last = len(page) < size.count
        size.learn(page)
        if page:
            yield page
        if is_last or str(id_of(page[-1])) == end:
            return
        start = f"({id_of(page[-1])}"
