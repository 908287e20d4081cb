"""From the text of a timestamp to milliseconds since 1970, with nothing guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from typing import Any

from rstream._engine.id_arrays import import_numpy

UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}  # in nanoseconds

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_DAY = 86_400_000
_LONGEST_PLAIN_TEXT = 80
_MOST_DIGITS = 18  # of an int64
# Of the digits of minutes, seconds and their fractions, by what each is worth in milliseconds.
_LARGEST_DIGITS: dict[int | None, int] = {600_000: 5, 60_000: 9, 10_000: 5}
_LARGEST_DIGITS |= dict.fromkeys((1000, 100, 10, 1, 0), 9)
_YEAR_10000 = 253_402_300_800_000
_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{0,30})?([eE][-+]?[0-9]{1,2})?")
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,](\d+))?"
    r" ?(?:([Zz]|UTC)|([-+]\d\d)(?::?(\d\d))?)?)?"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Clock:
    unit: str | None = None  # of numbers
    zone: tzinfo | None = None  # of times that name none
    format: str | None = None  # for strptime, in place of ISO 8601

    def milliseconds(self, text: str) -> int:
        """Round down. A ValueError continues a sentence that starts with the text."""
        text = text.strip()
        if self.format is None and (number := _NUMBER.fullmatch(text)):
            if self.unit is None:
                raise ValueError(f"is a number; give its unit with --time-unit {'|'.join(UNITS)}")
            exact = Fraction(text) if number.lastindex else int(text)
            result = exact * UNITS[self.unit] // UNITS["ms"]
            if result >= _YEAR_10000:
                raise ValueError("is after the year 9999; check --time-unit")
        else:
            result = (self._placed(self._parse(text)) - _EPOCH) // _MILLISECOND
        if result < 0:
            raise ValueError("is before 1970, where IDs start; import without --time-column")
        return result

    def all_milliseconds(self, texts: Sequence[Any]) -> Any | None:
        """Return what `milliseconds` does for each text, as an array and many times as fast.

        None leaves it to that method: some text is bad, or not spelled as plainly as programs do.
        """
        numpy = import_numpy()
        try:
            lengths = numpy.fromiter(map(len, texts), "i8", len(texts))
            if not 0 < lengths.max() <= _LONGEST_PLAIN_TEXT:
                return None
            joined = "".join(texts)
            encoding, code = ("ascii", "u1") if joined.isascii() else ("utf-32-le", "<u4")
            characters = numpy.frombuffer(joined.encode(encoding), code)
            convert = self._alike if self.format is None else self._by_the_hour
            starts = lengths.cumsum() - lengths
            result = numpy.empty(len(texts), "i8")
            for length in numpy.flatnonzero(numpy.bincount(lengths)):
                (chosen,) = (lengths == length).nonzero()
                windows = numpy.lib.stride_tricks.sliding_window_view(characters, length)
                result[chosen] = convert(texts[chosen[0]], windows[starts[chosen]])
        except (TypeError, ValueError, OverflowError):
            return None
        return result if result.min() >= 0 and result.max() < _YEAR_10000 else None

    def _alike(self, model: str, rows: Any) -> Any:
        """Convert rows of code points, if they differ from the first, `model`, only in digits."""
        first = self.milliseconds(model)
        is_digit = rows - ord("0") < 10  # unsigned
        if not ((rows == rows[0]) | (is_digit & is_digit[0])).all():
            raise ValueError("spelled in several ways")
        if self.unit is not None and re.fullmatch(r"[0-9]+\.?[0-9]*", model):
            # The digits down to the millisecond's, which may lie beyond those written.
            places = len(model.partition(".")[0]) + len(str(UNITS[self.unit])) - len(str(10**6))
            if not 0 < places <= _MOST_DIGITS:
                raise ValueError("too small or too large")
            return _number(rows[:, is_digit[0]], 0, places)
        if not (parts := _ISO.fullmatch(model)):
            raise ValueError("padded, or with an exponent")
        end = max(parts.end(1), parts.end(2), parts.end(3))  # of the local time
        if (rows[:, end:] != rows[0, end:]).any():
            raise ValueError("with several offsets")
        local = _local_milliseconds(rows[:, :end])
        if end < len(model):
            return local + (first - local[0])
        days, places = import_numpy().unique(local // _DAY, return_inverse=True)
        return local - import_numpy().array(list(map(self._offset_on, days.tolist())))[places]

    def _by_the_hour(self, model: str, rows: Any) -> Any:
        """Convert rows of code points in any format, parsing only each hour's first and last time.

        The digits that count from the hour on are found by changing each of those in `model`.
        """
        numpy = import_numpy()
        worths = {at: self._worth(model, at) for at, each in enumerate(model) if "0" <= each <= "9"}
        places = [at for at, worth in worths.items() if worth in _LARGEST_DIGITS]
        largest = numpy.array([_LARGEST_DIGITS[worths[at]] for at in places], "i8")
        weights = numpy.array([worths[at] for at in places], "i8")
        digits = rows[:, places] - ord("0")  # unsigned
        if (digits > largest).any():
            raise ValueError("laid out in several ways")
        rows[:, places] = ord("0")
        _, firsts, hour_of = numpy.unique(
            rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True
        )
        hours = rows[firsts]
        starts = self._each(hours)
        hours[:, places] = largest + ord("0")
        if (self._each(hours) - starts != largest @ weights).any():
            raise ValueError("laid out in several ways, or the clocks changed")
        return starts[hour_of] + digits @ weights

    def _worth(self, text: str, at: int) -> int | None:
        """Return the milliseconds that one more in this digit adds."""
        try:
            zero, one = (self.milliseconds(text[:at] + digit + text[at + 1 :]) for digit in "01")
        except ValueError:
            return None
        return one - zero

    def _each(self, rows: Any) -> Any:
        texts = ("".join(map(chr, row)) for row in rows.tolist())
        return import_numpy().array(list(map(self.milliseconds, texts)), "i8")

    def _offset_on(self, day: int) -> int:
        """Return the zone's, in milliseconds, on a day when the clocks did not change."""
        midnights = (self._placed(datetime(1970, 1, 1) + timedelta(day + n)) for n in (0, 1))
        (offset,) = {each.utcoffset() or timedelta() for each in midnights}
        return offset // _MILLISECOND

    def _parse(self, text: str) -> datetime:
        if self.format is not None:
            try:
                return datetime.strptime(text, self.format)
            except (ValueError, re.error) as error:
                raise ValueError(f"does not fit --time-format ({error!s:.200})") from None
        if not (parts := _ISO.fullmatch(text)):
            raise ValueError(
                "is not an ISO 8601 time such as 2024-03-01T12:00:00Z; correct it, or describe it "
                "with --time-format, as in '%d/%m/%Y %H:%M'"
            )
        # Before Python 3.11, `fromisoformat` takes only this spelling.
        day, time, fraction, utc, hours, minutes = parts.groups()
        fraction = f".{fraction:0<3.3}" if fraction else ""
        offset = "+00:00" if utc else f"{hours}:{minutes or '00'}" if hours else ""
        try:
            return datetime.fromisoformat(f"{day}T{time or '00:00'}{fraction}{offset}")
        except ValueError as error:
            raise ValueError(f"is not a time ({error}); correct it") from None

    def _placed(self, moment: datetime) -> datetime:
        if moment.tzinfo is not None:
            return moment
        if self.zone is None:
            raise ValueError("has no time zone; give one, as in --timezone UTC or Europe/Paris")
        moment = moment.replace(tzinfo=self.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(
                f"came twice or never in {self.zone}, as the clocks changed; write it with its "
                "offset, as in +01:00"
            )
        return moment


def _number(rows: Any, start: int, places: int) -> Any:
    """Read so many ASCII digits of each row. Any beyond the row's end are zeros."""
    digits = (rows[:, start : start + places] - ord("0")).astype("i8")
    return digits @ 10 ** (places - 1 - import_numpy().arange(digits.shape[1]))


def _local_milliseconds(rows: Any) -> Any:
    """Read rows such as 2024-03-01T12:00:00.000. NumPy's own parser may crash on a bad one."""
    month, day, hour, minute, second = (_number(rows, at, 2) for at in (5, 8, 11, 14, 17))
    months = ((_number(rows, 0, 4) - 1970) * 12 + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    is_date = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    if not (is_date & (hour < 24) & (minute < 60) & (second < 60)).all():
        raise ValueError("no such time")
    seconds = (hour * 60 + minute) * 60 + second
    return dates.astype("i8") * _DAY + seconds * 1000 + _number(rows, 20, 3)
