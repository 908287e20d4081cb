"""Which IDs imported rows get: those of an export, their times, or new ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, NamedTuple

from rstream._engine.id_arrays import id_dtype, import_numpy
from rstream.files.batches import Batch, RowError, Value
from rstream.files.formats import ID_COLUMN
from rstream.files.times import Clock

_ID = re.compile(r"([0-9]{1,20})-([0-9]{1,20})")
_SMALL_IDS = re.compile(r"(?:[0-9]{1,18}-[0-9]{1,18} )+")
_NEW_IDS = "or use --new-ids"


class Numbered(NamedTuple):
    """The rows of a batch that come before its first bad one."""

    batch: Batch
    ids: Any | None  # an ID array, or None for new ones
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
        has_ids = given[0] is not None or given.count(None) < len(given)
        if has_ids:
            batch = batch.without(ID_COLUMN)
        failure = None
        if (empty := batch.first_empty()) is not None:
            failure = RowError(batch.lines[empty], "has an ID but no field; remove it")
            batch = batch[:empty]
        ids = problem = None
        if batch and self.time_column is not None:
            times, problem = self._times(batch, self.time_column, last[0])
            ids = _sequenced(times, last)
        elif batch and has_ids and self.keeps_ids:
            ids, problem = _given_ids(given[: len(batch)], last)
        if ids is not None and problem is not None:
            return Numbered(batch[: len(ids)], ids, RowError(batch.lines[len(ids)], problem))
        return Numbered(batch, ids, failure)

    def _times(self, batch: Batch, column: str, latest: int) -> tuple[Any, str | None]:
        """Return the times before the first bad one, none below `latest`, and what is wrong."""
        numpy = import_numpy()
        values, problem = batch.column(column), None
        if (times := self.clock.all_milliseconds(values)) is None:
            times, problem = self._times_one_by_one(batch, column)
        times = numpy.asarray(times, "u8")
        rising = numpy.maximum.accumulate(numpy.maximum(times, numpy.uint64(latest)))
        if self.allows_late or not (is_late := times < rising).any():
            return rising, problem
        at = int(is_late.argmax())
        return rising[:at], (
            f"{values[at]!r:.60} in {column!r} is earlier than the entry before it "
            f"({_shown(int(rising[at]))}), and IDs must rise; use --allow-late to give such a "
            "row that entry's time as its ID, or import a sorted file into a new stream"
        )

    def _times_one_by_one(self, batch: Batch, column: str) -> tuple[list[int], str | None]:
        times: list[int] = []
        previous = None
        for value in batch.column(column):
            if not isinstance(value, str):
                (event,) = batch[len(times) : len(times) + 1].events()
                return times, f"no time in {column!r}; the fields are {list(event)!r:.300}"
            try:
                times.append(times[-1] if value == previous else self.clock.milliseconds(value))
            except ValueError as error:
                return times, f"{value!r:.60} in {column!r} {error}"
            previous = value
        return times, None


def _sequenced(times: Any, last: tuple[int, int]) -> Any:
    """Return the IDs that XADD would make of `TIME-*`, for times that never fall."""
    numpy = import_numpy()
    ids = numpy.empty(len(times), id_dtype())
    ids["ms"], ids["seq"] = times, numpy.arange(len(times)) - times.searchsorted(times)
    # Past the largest sequence number this gives an ID that XADD refuses.
    ids["seq"][times == numpy.uint64(last[0])] += numpy.uint64((last[1] + 1) % 2**64)
    return ids


def _given_ids(given: Sequence[Value | None], last: tuple[int, int]) -> tuple[Any, str | None]:
    """Return the IDs before the first bad one, and what is wrong with it."""
    if (plain := _plainly_rising(given, last)) is not None:
        return plain, None
    ids, problem = [], None
    for text in given:
        parts = _ID.fullmatch(text) if isinstance(text, str) else None
        if not parts or max(id := (int(parts[1]), int(parts[2]))) >> 64:
            problem = f"{ID_COLUMN} holds {text or ''!r:.60}; write an ID, {_NEW_IDS}"
            break
        if id <= last:
            problem = (
                f"the ID {parts[0]} is not above {last[0]}-{last[1]}, that of the entry before it; "
                f"import into a new stream, {_NEW_IDS}"
            )
            break
        ids.append(last := id)
    return import_numpy().array(ids, id_dtype()), problem


def _plainly_rising(given: Sequence[Any], last: tuple[int, int]) -> Any | None:
    """Read a whole batch at once, several times as fast as the loop that finds the fault."""
    try:
        text = " ".join(given) + " "
    except TypeError:
        return None
    if not _SMALL_IDS.fullmatch(text) or text.count(" ") != len(given):
        return None
    ids = import_numpy().fromstring(text.replace("-", " "), "u8", sep=" ").view(id_dtype())
    ms, seq = ids["ms"], ids["seq"]
    rises = (ms[1:] > ms[:-1]) | ((ms[1:] == ms[:-1]) & (seq[1:] > seq[:-1]))
    return ids if ids[0].item() > last and rises.all() else None


def _shown(milliseconds: int) -> str:
    try:
        return datetime.fromtimestamp(milliseconds / 1000, timezone.utc).isoformat()
    except (ValueError, OverflowError):
        return f"{milliseconds} ms"
