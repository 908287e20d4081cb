"""Which IDs imported rows get: those of an export, their times, or new ones."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, NamedTuple

from rstream._ids import import_numpy
from rstream.files.batches import Batch, RowError, Value
from rstream.files.formats import ID_COLUMN
from rstream.files.times import Clock

_ID = re.compile(r"([0-9]{1,20})-([0-9]{1,20})")
_SMALL_IDS = re.compile(r"(?:[0-9]{1,18}-[0-9]{1,18} )+")
_NEW_IDS = "or use --new-ids"


class Numbered(NamedTuple):
    """The rows of a batch that come before its first bad one."""

    batch: Batch
    ids: list[str] | None  # None for new ones
    failure: RowError | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Numbering:
    keeps_ids: bool = True
    time_column: str | None = None
    clock: Clock = field(default_factory=Clock)
    allows_late: bool = False

    def apply(self, batch: Batch, last: tuple[int, int]) -> Numbered:
        """Choose IDs above `last`, the stream's, and take the ID column out."""
        given = batch.column(ID_COLUMN)
        has_ids = given.count(None) < len(given)
        if has_ids:
            batch = batch.without(ID_COLUMN)
        ids: list[str] | None = None
        failure = None
        if (empty := batch.first_empty()) is not None:
            failure = RowError(batch.lines[empty], "has an ID but no field; remove it")
            batch = batch[:empty]
        try:
            if self.time_column is not None:
                self._add_times(ids := [], batch, self.time_column, last[0])
            elif has_ids and self.keeps_ids:
                _add_given(ids := [], list(given[: len(batch)]), last)
        except ValueError as error:
            assert ids is not None
            failure = RowError(batch.lines[len(ids)], str(error))
            batch = batch[: len(ids)]
        return Numbered(batch, ids, failure)

    def _add_times(self, ids: list[str], batch: Batch, column: str, latest: int) -> None:
        previous, id = None, ""
        for value in batch.column(column):
            if not isinstance(value, str):
                (event,) = batch[len(ids) : len(ids) + 1].events()
                raise ValueError(f"no time in {column!r}; the fields are {list(event)!r:.300}")
            if value != previous:
                try:
                    time = self.clock.milliseconds(value)
                except ValueError as error:
                    raise ValueError(f"{value!r:.60} in {column!r} {error}") from None
                if time < latest and not self.allows_late:
                    raise ValueError(
                        f"{value!r:.60} in {column!r} is earlier than the entry before it "
                        f"({_shown(latest)}), and IDs must rise; use --allow-late to give such a "
                        "row that entry's time as its ID, or import a sorted file into a new stream"
                    )
                latest = max(latest, time)
                previous, id = value, f"{latest}-*"
            ids.append(id)


def _add_given(ids: list[str], given: list[Value | None], last: tuple[int, int]) -> None:
    if _are_plainly_rising(given, last):
        ids.extend(map(str, given))
        return
    for text in given:
        parts = _ID.fullmatch(text) if isinstance(text, str) else None
        if not parts or max(id := (int(parts[1]), int(parts[2]))) >> 64:
            raise ValueError(f"{ID_COLUMN} holds {text or ''!r:.60}; write an ID, {_NEW_IDS}")
        if id <= last:
            raise ValueError(
                f"the ID {parts[0]} is not above {last[0]}-{last[1]}, that of the entry before it; "
                f"import into a new stream, {_NEW_IDS}"
            )
        ids.append(parts[0])
        last = id


def _are_plainly_rising(given: list[Any], last: tuple[int, int]) -> bool:
    """Check a whole batch at once, several times as fast as the loop that finds the fault."""
    try:
        text = " ".join(given) + " "
    except TypeError:
        return False
    if not _SMALL_IDS.fullmatch(text) or text.count(" ") != len(given):
        return False
    ms, seq = import_numpy().fromstring(text.replace("-", " "), "i8", sep=" ").reshape(-1, 2).T
    rises = (ms[1:] > ms[:-1]) | ((ms[1:] == ms[:-1]) & (seq[1:] > seq[:-1]))
    return (int(ms[0]), int(seq[0])) > last and bool(rises.all())


def _shown(milliseconds: int) -> str:
    try:
        return datetime.fromtimestamp(milliseconds / 1000, timezone.utc).isoformat()
    except (ValueError, OverflowError):
        return f"{milliseconds} ms"
