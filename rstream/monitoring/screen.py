"""What `rstream top` shows. Names reach rich only as `Text`, which it does not read as markup."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from rich import filesize
from rich.console import Group as Stack
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from rstream.monitoring.names import as_text
from rstream.monitoring.rates import Rates
from rstream.monitoring.sample import Consumer, Group, Sample, Stream

# Where alerts.yml fires.
HIGH_LAG = 1000
MANY_PENDING = 100
LONG_IDLE = 60

_ALARM = "bold red"
_UNKNOWN = "-"
_LONGEST_NAME = 500  # bytes, which is more than a line shows
_NAME_WIDTH = 20  # the least, for which columns are dropped
_CHROME = 5  # lines that are not rows: two of totals, a message, the headings and the keys


class _Column(NamedTuple):
    heading: str
    width: int
    rank: int  # on a narrow screen, the highest goes first


_COLUMNS = (
    _Column("LENGTH", 10, 3),
    _Column("SIZE", 8, 7),
    _Column("RATE/S", 7, 2),
    _Column("LAG", 8, 0),
    _Column("PENDING", 7, 1),
    _Column("OLDEST", 6, 4),
    _Column("IDLE", 6, 5),
    _Column("DELAYED", 7, 8),
    _Column("DEAD", 5, 6),
)

# Each gives a stream's sort key. Ties go by name.
ORDERS: dict[str, Callable[[Stream, Rates], float]] = {
    "lag": lambda stream, _: -max((group.least_lag for group in stream.groups), default=0),
    "pending": lambda stream, _: -sum(group.pending for group in stream.groups),
    "rate": lambda stream, rates: -(rates.added(stream) or 0),
    "length": lambda stream, _: -stream.length,
    "size": lambda stream, _: -(stream.size or 0),
    "name": lambda stream, _: 0,
}

_Row = tuple[Stream, Group | None, Consumer | None]
_Cells = dict[str, Any]  # by heading: a count, a string of ours, or a Text


class Screen:
    """The latest sample, and how the user has chosen to look at it."""

    def __init__(self, title: str, order: str, sample: Sample, rates: Rates) -> None:
        self._title = title
        self._order = order
        self._shows_consumers = True
        self._top = 0
        self._page = 1
        self.show(sample, rates)

    def show(self, sample: Sample, rates: Rates) -> None:
        self.message = ""
        self._sample, self._rates = sample, rates
        groups = [group for stream in sample.streams.values() for group in stream.groups]
        self._group_count = len(groups)
        self._consumer_count = sum(len(group.consumers) for group in groups)
        self._totals = self._describe_streams(groups), self._describe_storage()
        self._sort()

    def press(self, key: str) -> None:
        """Act on a key, by the name that `cli.keyboard` gives it."""
        far = self._row_count()
        steps = {"down": 1, "j": 1, "page down": self._page, " ": self._page, "end": far}
        steps |= {"up": -1, "k": -1, "page up": -self._page, "home": -far}
        self._top = max(min(self._top + steps.get(key, 0), far - self._page), 0)
        if key == "c":
            self._shows_consumers = not self._shows_consumers
        elif key == "s":
            orders = list(ORDERS)
            self._order = orders[(orders.index(self._order) + 1) % len(orders)]
            self._top = 0
            self._sort()

    def render(self, width: int, height: int) -> RenderableType:
        """Return a full screen. Only the rows in view are made."""
        count = self._row_count()
        self._page = max(height - _CHROME, 1)
        self._top = max(min(self._top, count - self._page), 0)
        rows = list(islice(self._rows(), self._top, self._top + self._page))
        place = (
            f"{self._top + 1:,}-{self._top + len(rows):,} of {count:,}" if rows else "no streams"
        )
        keys = f"q quit  ↑↓ scroll  s sort: {self._order}  c consumers  {place}"
        return Stack(
            *self._totals,
            _line(self.message, _ALARM),
            self._table(rows, width),
            *[Text()] * (self._page - len(rows)),
            _line(keys, "dim"),
        )

    def lines(self) -> Iterator[str]:
        """Yield everything as plain text, with names and counts in full, for a pipe or a file."""
        yield from (line.plain for line in self._totals)
        yield ""
        yield "".join(f"{column.heading:>{column.width + 2}}" for column in _COLUMNS) + "  NAME"
        for row in self._rows():
            name, cells = self._describe(row)
            texts = ((_plain(cells.get(each.heading, "")), each.width + 1) for each in _COLUMNS)
            yield "".join(f" {text:>{width}}" for text, width in texts) + f"  {name.plain}"

    def _sort(self) -> None:
        key = ORDERS[self._order]
        self._streams = sorted(self._sample.streams.values(), key=_name)
        self._streams.sort(key=lambda stream: key(stream, self._rates))

    def _row_count(self) -> int:
        consumers = self._consumer_count if self._shows_consumers else 0
        return len(self._streams) + self._group_count + consumers

    def _rows(self) -> Iterator[_Row]:
        for stream in self._streams:
            yield stream, None, None
            for group in sorted(stream.groups, key=_name):
                yield stream, group, None
                if self._shows_consumers:
                    for consumer in sorted(group.consumers, key=_name):
                        yield stream, group, consumer

    def _table(self, rows: Iterable[_Row], width: int) -> Table:
        columns = list(_COLUMNS)
        while len(columns) > 1 and _room_for_names(columns, width) < _NAME_WIDTH:
            columns.remove(max(columns, key=lambda column: column.rank))
        table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="reverse")
        room = max(_room_for_names(columns, width), 1)
        table.add_column("STREAM / group / consumer", width=room, no_wrap=True)
        for column in columns:
            table.add_column(column.heading, width=column.width, justify="right", no_wrap=True)
        for stream, group, consumer in rows:
            name, cells = self._describe((stream, group, consumer), _LONGEST_NAME)
            table.add_row(
                name, *(_fit(cells.get(each.heading, ""), each.width) for each in columns)
            )
        return table

    def _describe(self, row: _Row, longest: int | None = None) -> tuple[Text, _Cells]:
        stream, group, consumer = row
        name = as_text((consumer or group or stream).name[:longest])
        if consumer:
            return Text(f"    {name}"), _consumer_cells(consumer)
        if group:
            return Text(f"  {name}", "cyan"), _group_cells(group, self._rates.read(stream, group))
        dead = self._sample.dead_letters.get(stream.name)
        return Text(name, "bold"), {
            "LENGTH": stream.length,
            "SIZE": _UNKNOWN if stream.size is None else _size(stream.size),
            "RATE/S": _rate(self._rates.added(stream)),
            "DELAYED": _UNKNOWN if stream.delayed is None else stream.delayed or "",
            "DEAD": _Count(dead, style="yellow") if dead else "",
        }

    def _describe_streams(self, groups: list[Group]) -> Text:
        streams = self._sample.streams.values()
        rates = [rate for rate in map(self._rates.added, streams) if rate is not None]
        bound = "≥" if any(group.lag is None for group in groups) else ""
        return _figures(
            ("streams", f"{len(streams):,}"),
            ("entries", f"{sum(stream.length for stream in streams):,}"),
            ("added/s", f"{sum(rates):,.0f}" if rates else _UNKNOWN),
            ("lag", f"{bound}{sum(group.least_lag for group in groups):,}"),
            ("pending", f"{sum(group.pending for group in groups):,}"),
            ("consumers", f"{self._consumer_count:,}"),
        )

    def _describe_storage(self) -> Text:
        figures = []
        if self._sample.storage:
            figures.append(("disk", _size(self._sample.storage.size)))
        if recent := self._rates.syncs():
            figures.append(("syncs/s", f"{recent.syncs / self._rates.seconds:,.0f}"))
            if recent.syncs:
                figures.append(("mean", _duration(recent.sync_seconds / recent.syncs)))
                bound = recent.sync_bound(0.99)
                longest = f">{_duration(recent.sync_buckets[-2][0])}"
                figures.append(("p99", f"≤{_duration(bound)}" if bound < math.inf else longest))
        return _figures(*figures, ("store", self._title))


class _Count(NamedTuple):
    """A number that is shortened if its column is too narrow."""

    value: int
    prefix: str = ""
    style: str = ""


def _group_cells(group: Group, rate: float | None) -> _Cells:
    style = _ALARM if group.least_lag > HIGH_LAG else ""
    lag = _Count(group.least_lag, "≥" if group.lag is None else "", style)
    if group.lag_estimate is not None and group.lag_estimate > group.least_lag:
        lag = _Count(group.lag_estimate, "~", style)
    return {
        "RATE/S": _rate(rate),
        "LAG": lag,
        "PENDING": group.pending,
        "OLDEST": _duration(group.oldest_pending_age) if group.pending else "",
    }


def _consumer_cells(consumer: Consumer) -> _Cells:
    is_stuck = consumer.pending > MANY_PENDING and consumer.oldest_pending_idle >= LONG_IDLE
    style = _ALARM if is_stuck else ""
    return {
        "PENDING": _Count(consumer.pending, style=style),
        "OLDEST": Text(_duration(consumer.oldest_pending_idle), style) if consumer.pending else "",
        "IDLE": _duration(consumer.idle),
    }


def _name(named: Stream | Group | Consumer) -> bytes:
    return named.name


def _room_for_names(columns: list[_Column], width: int) -> int:
    return width - sum(column.width + 1 for column in columns)


def _line(text: str, style: str = "") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")


def _figures(*figures: tuple[str, str]) -> Text:
    line = _line("")
    for label, value in figures:
        line.append(f"{'  ' if line else ''}{label} ", "dim").append(value, "bold")
    return line


def _plain(cell: Any) -> str:
    return _fit(cell, math.inf).plain


def _fit(cell: Any, width: float) -> Text:
    if isinstance(cell, int):
        cell = _Count(cell)
    if not isinstance(cell, _Count):
        return cell if isinstance(cell, Text) else Text(cell)
    text, short = f"{cell.prefix}{cell.value:,}", float(cell.value)
    for unit in "kMGTPE":
        if len(text) <= width and (unit == "k" or short < 1000):
            break
        short /= 1000
        text = f"{cell.prefix}{short:,.{short < 100:d}f}{unit}"
    return Text(text, cell.style)


def _rate(rate: float | None) -> int | str:
    if rate is None:
        return _UNKNOWN
    return f"{rate:.1f}" if 0 < rate < 9.95 else round(rate)


def _size(size: int) -> str:
    return f"{size} B" if size < 1000 else filesize.decimal(size)


def _duration(seconds: float) -> str:
    for unit, length in ("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60), ("s", 1):
        if seconds >= length:
            return f"{seconds / length:.{seconds < 100 * length:d}f}{unit}"
    if 0 < seconds < 1e-3:
        return f"{seconds * 1e6:.0f}µs"
    return f"{round(seconds * 1e3, 1 if seconds < 0.01 else None):g}ms"
