"""Timestamps in files: each has one meaning, or is refused."""

import random
from datetime import datetime, timedelta, timezone
from operator import methodcaller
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
    assert clock.all_milliseconds([text]) is None


SPELLINGS = [
    (Clock(), lambda moment: f"{moment.isoformat()}Z"),
    (Clock(), lambda moment: f"{moment:%Y-%m-%dt%H:%M:%S,%f}999 +0530"),
    (Clock(), lambda moment: f"{moment:%Y-%m-%d %H:%M}-05"),
    (PARIS, lambda moment: f"{moment:%Y-%m-%d %H:%M:%S.%f}"[:21]),
    (PARIS, lambda moment: f"{moment:%Y-%m-%d}"),
    (Clock(unit="s"), lambda moment: repr(moment.replace(tzinfo=timezone.utc).timestamp())),
    (Clock(unit="ms"), lambda moment: f"{moment:%j%f}"),
    (Clock(unit="ns"), lambda moment: f"{moment:1%j%H%M%S%f}999"),
    *(
        (Clock(zone=PARIS.zone, format=format), methodcaller("strftime", written))
        for format, written in [
            ("%d/%m/%Y %H:%M", "%-d/%-m/%Y %H:%M"),
            ("%d/%b/%Y:%H:%M:%S %z", "%d/%b/%Y:%H:%M:%S -0330"),
            ("%a %m-%d-%y %I:%M:%S.%f %p",) * 2,
            ("%Y%m%d%H%M%S",) * 2,
            ("%Y年%j日 %H時%M分",) * 2,
        ]
    ),
]


@pytest.mark.parametrize(("clock", "spell"), SPELLINGS)
def test_column_of_times_gives_what_each_does_alone(clock, spell):
    chance = random.Random(7)
    steps = (chance.randrange(10**12) // 10**digits * 10**digits for digits in [0, 3, 6] * 20)
    texts = [spell(datetime(2024, 2, 25) + timedelta(microseconds=step)) for step in steps]
    assert clock.all_milliseconds(texts).tolist() == list(map(clock.milliseconds, texts))
    for _ in range(500 if clock.format is None else 100):
        text = chance.choice(texts)
        at = chance.randrange(len(text))
        pair = [text, text[:at] + chance.choice("0123456789 .:-+Te\u0661") + text[at + 1 :]]
        if (found := clock.all_milliseconds(pair)) is not None:
            assert found.tolist() == list(map(clock.milliseconds, pair))


def test_column_of_local_times_follows_the_clocks():
    winter, summer = PARIS.all_milliseconds(["2024-03-01 13:00", "2024-04-01 14:00"])
    assert (winter, summer) == (NOON, NOON + 31 * 86_400_000)
    assert PARIS.all_milliseconds(["2024-10-26 02:30", "2024-10-27 02:30"]) is None


def test_column_in_a_format_follows_clocks_that_change_within_an_hour():
    clock = Clock(zone=ZoneInfo("Australia/Lord_Howe"), format="%d/%m/%Y %H:%M")
    assert clock.all_milliseconds(["07/04/2024 00:10", "07/04/2024 01:40"]) is None


@pytest.mark.parametrize("bad", ["02-30T00:00:00", "13-01T00:00:00", "02-03T00:00:60"])
def test_long_column_with_an_impossible_time_is_not_converted(bad):
    assert Clock().all_milliseconds(["2024-02-03T00:00:00Z"] * 2000 + [f"2024-{bad}Z"]) is None
