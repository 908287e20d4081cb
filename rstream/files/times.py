"""From the text of a timestamp to milliseconds since 1970, with nothing guessed."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from fractions import Fraction

UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}  # in nanoseconds

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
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
