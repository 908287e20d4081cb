"""What a user of the `rstream` command sees."""

import os

import pytest

from support.cli import on_a_terminal, run_rstream
from support.interpreter import run_python
from support.migration import add_numbered


def test_progress_is_shown_on_a_terminal_only(side, tmp_path):
    source = side("store")
    add_numbered(source, "s", [1, 2])
    result = run_rstream("migrate", source.address, tmp_path / "piped")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "copied and verified: streams 1, entries 2\n"
    assert b"verifying" in on_a_terminal("migrate", source.address, tmp_path / "shown")


@pytest.mark.parametrize("source", ["{}/typo", "{}", "unix://{}/no-socket"])
def test_mistyped_source_creates_no_store(tmp_path, source):
    result = run_rstream("migrate", source.format(tmp_path), tmp_path / "target")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["migrate", "unix://me:hunter2@{}/no-socket", "{}/target"],
        ["migrate", "unixx://me:hunter2@{}/no-socket", "{}/target"],
        ["migrate", "a", "b", "unix://{}/no-socket?password=hunter2"],
        ["unix://me:hun/ter2@{}/no-socket"],
    ],
)
def test_mistake_gives_neither_a_traceback_nor_the_password(tmp_path, arguments):
    result = run_rstream(*(argument.format(tmp_path) for argument in arguments))
    assert result.returncode in (1, 2)
    assert result.stderr.startswith("rstream: ")
    assert "ter2" not in result.stderr


def test_control_characters_do_not_reach_a_terminal(tmp_path):
    shown = on_a_terminal("migrate", tmp_path / "\x1b[2J", tmp_path / "target")
    assert rb"\x1b[2J" in shown
    assert b"\x1b" not in shown


def test_closed_pipe_ends_it_quietly(side, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    result = run_rstream("migrate", side("store").address, tmp_path / "target", stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")


def test_missing_click_is_explained():
    program = """
        sys.modules["click"] = None
        from rstream.cli import main
        try:
            main()
        except SystemExit as end:
            print(end)
    """
    assert "needs click: run `pip install 'rstream-embedded[all]'`" in run_python(program)
