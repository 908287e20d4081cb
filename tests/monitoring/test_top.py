"""`rstream top`: its screen, and the command on a terminal and in a pipe."""

import json
import os
import re
import signal
import termios

import pytest
from rich.cells import cell_len
from rich.console import Console

from rstream.monitoring import Group, Sample, Sampler, Stream
from rstream.monitoring.rates import Rates
from rstream.monitoring.screen import Screen
from support.cli import output_of, run_rstream, terminal
from support.redis_server import redis_server

LEAVES_SCREEN = b"\x1b[?1049l"


def screen_of(sample, order="lag"):
    return Screen("events", order, sample, Rates(None, sample))


def shown(screen, width=100, height=24):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(screen.render(width, height))
    return capture.get().splitlines()


def names(screen):
    return [line.split()[0] for line in shown(screen, height=9)[4:-1] if line.strip()]


def fall_behind(client, name="orders", entries=5):
    for _ in range(entries):
        client.xadd(name, {"f": 1})
    client.xgroup_create(name, "billing", id="0")
    client.xreadgroup("billing", "c1", {name: ">"}, count=2)


@pytest.mark.parametrize("width", [24, 40, 80, 200])
@pytest.mark.parametrize("height", [6, 24, 60])
def test_screen_fits_and_keeps_the_lag_in_view(store, width, height):
    for number in range(15):
        fall_behind(store, "長い名前" * 50 + str(number))
    lines = shown(screen_of(Sampler(store).sample()), width, height)
    assert len(lines) == height
    assert max(map(cell_len, lines)) <= width
    assert "LAG" in lines[3]
    assert lines[-1].startswith("q quit")


def test_names_are_neither_markup_nor_controls(store):
    fall_behind(store, b"[red]:smile:[/x]\x1b[2J\n\xff")
    assert shown(screen_of(Sampler(store).sample()), 140)[4].startswith(
        r"[red]:smile:[/x]\x1b[2J\x0a\xff "
    )


def test_large_and_inexact_numbers_are_never_cut_or_passed_off_as_exact():
    groups = [
        Group(b"a", b"1-0", None, 12_345_678, 5400, [], lag_counted=10_000),
        Group(b"b", b"1-0", None, 0, 0, [], lag_counted=10_000, lag_estimate=70_000),
    ]
    sample = Sample(0, {b"s": Stream(b"s", 2**40, None, None, None, groups)}, {}, None)
    lines = shown(screen_of(sample))
    assert "lag ≥20,000" in lines[0]
    assert [line.split() for line in lines[4:7]] == [
        ["s", "1.1T", "-", "-", "-"],
        ["a", "-", "≥10,000", "12.3M", "1.5h"],
        ["b", "-", "~70,000", "0"],
    ]


def test_keys_scroll_sort_and_hide_consumers(store):
    for name, entries in ("a", 3), ("b", 9), ("c", 5):
        fall_behind(store, name, entries)
    screen = screen_of(Sampler(store).sample())
    assert names(screen) == ["b", "billing", "c1", "c"]
    for key, expected in [
        ("up", "b billing c1 c"),
        ("down", "billing c1 c billing"),
        ("end", "c1 a billing c1"),
        ("page up", "billing c1 c billing"),
        ("s", "a billing c1 b"),  # by pending, in which they tie
        ("c", "a billing b billing"),
    ]:
        screen.press(key)
        assert names(screen) == expected.split(), key


@pytest.mark.parametrize(
    ("ending", "code"), [("q", 0), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_terminal_follows_the_store_and_is_left_as_it_was(open_store, store_path, ending, code):
    store = open_store(store_path)
    with terminal("top", store_path, "--interval", 0.05, rows=7) as user:
        user.read_until(b"no streams")
        fall_behind(store, b"new\x1b[2J")
        user.read_until(rb"new\x1b[2J")
        user.read_until(b"1-2 of 3")
        user.type(b"\x1b[B")
        user.read_until(b"2-3 of 3")
        if ending == "q":
            user.type(b"q")
        else:
            user.process.send_signal(ending)
        assert LEAVES_SCREEN in user.read_to_end()
        assert user.process.returncode == code
        assert termios.tcgetattr(user._descriptor)[3] & termios.ECHO


def test_outage_is_shown_and_does_not_end_it(server):
    with redis_server() as doomed, doomed.client() as client:
        fall_behind(client)
        with terminal("top", f"unix://{doomed.socket_path}", "--interval", 0.05) as user:
            user.read_until(b"billing")
            os.kill(doomed.pid, signal.SIGKILL)
            user.read_until(b"these figures are")
            user.type(b"q")
            user.read_to_end()
            assert user.process.returncode == 0


def test_pipe_gets_plain_text_once_or_json(open_store, store_path):
    fall_behind(open_store(store_path))
    text = output_of("top", store_path, "--interval", 0.05)
    assert "\x1b" not in text
    assert re.search(r"^ +0 +3 +2 +\S+s +billing$", text, re.MULTILINE)
    report = json.loads(output_of("top", store_path, "--interval", 0.05, "--json"))
    (stream,) = report["streams"]
    assert (stream["name"], stream["length"], stream["added_per_second"]) == ("orders", 5, 0)
    assert (stream["groups"][0]["lag"], stream["groups"][0]["consumers"][0]["pending"]) == (3, 2)
    assert report["storage"]["syncs"] == 7


def test_mistyped_path_creates_nothing(tmp_path):
    result = run_rstream("top", tmp_path / "typo")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no store at" in result.stderr
    assert not (tmp_path / "typo").exists()
