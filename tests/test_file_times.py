"""Timestamps in files: each has one meaning, or is refused."""

from datetime import timezone
from zoneinfo import ZoneInfo

import pytest

from rstream.files.times import Clock

NOON = 1_709_294_400_000  # on 1 March 2024, in UTC
PARIS = Clock(zone=ZoneInfo("Europe/Paris"))


@pytest.mark.parametrize(
    ("clock", "text", "offset"),
    [
        (Clock(), "2024-03-01T12:00:00Z", 0),
        (Clock(), "2024-03-01 12:00:00.123999999 UTC", 123),
        (Clock(), "2024-03-01T17:30:00,5+0530", 500),
        (PARIS, "2024-03-01T07:00-05", 0),
        (PARIS, "2024-03-01 13:00:00", 0),
        (Clock(zone=timezone.utc), "2024-03-01", -12 * 3_600_000),
        (Clock(zone=timezone.utc, format="%d/%m/%Y %H"), "01/03/2024 12", 0),
        (Clock(unit="s"), "1709294400.001", 1),
        (Clock(unit="ms"), "1.7092944e12", 0),
        (Clock(unit="ns"), "1709294400000999999", 0),
    ],
)
def test_time_gives_its_millisecond(clock, text, offset):
    assert clock.milliseconds(text) == NOON + offset


@pytest.mark.parametrize(
    ("clock", "text", "message"),
    [
        (Clock(), "1709294400", "--time-unit"),
        (Clock(unit="s"), "1709294400000", "--time-unit"),
        (Clock(), "2024-03-01 12:00:00", "--timezone"),
        (PARIS, "01/03/2024", "--time-format"),
        (PARIS, "2024-10-27 02:30", "twice or never"),
        (PARIS, "2024-03-31 02:30", "twice or never"),
        (PARIS, "2024-02-30", "not a time"),
        (PARIS, "1969-12-31", "before 1970"),
    ],
)
def test_time_is_never_guessed(clock, text, message):
    with pytest.raises(ValueError, match=message):
        clock.milliseconds(text)
