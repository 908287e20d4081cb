"""The arguments and results of retention and delay, whose times are in seconds."""

from __future__ import annotations

from rstream._errors import DataError

TYPE_CHECKING = False  # importing `typing` would take longer than importing all of rstream
if TYPE_CHECKING:
    from datetime import datetime, timedelta
    from typing import Any

_LONGEST_SECONDS = 1e15


def milliseconds(duration: float | timedelta, label: str) -> int:
    """Round up, so that nothing happens early."""
    if not isinstance(duration, (int, float)):
        from datetime import timedelta

        if isinstance(duration, timedelta):
            duration = duration.total_seconds()
        elif hasattr(duration, "__float__"):
            duration = float(duration)
    if isinstance(duration, bool) or not isinstance(duration, (int, float)):
        raise DataError(f"{label} must be seconds or a timedelta, not {type(duration).__name__}")
    if not 0 <= duration < _LONGEST_SECONDS:
        raise DataError(f"{label} must be finite and not negative, not {duration} seconds")
    return -(-round(duration * 1_000_000) // 1000)


def unix_milliseconds(moment: datetime) -> int:
    from datetime import datetime

    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise DataError(
            "at must be a datetime with a time zone, as from datetime.now(timezone.utc)"
        )
    return milliseconds(max(moment.timestamp(), 0), "at")


def retention(reply: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return the arguments that would make `set_retention` set the same."""
    if reply is None:
        return None
    age, unacked = reply["maxage"], reply["unacked"]
    return {
        "maxlen": reply["maxlen"],
        "max_age": None if age is None else age / 1000,
        "max_bytes": reply["maxbytes"],
        "unacked": unacked if isinstance(unacked, str) else unacked.decode(),
    }
