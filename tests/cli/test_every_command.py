"""What all commands have in common."""

import os
from pathlib import Path

import pytest

from support.cli import on_a_terminal, output_of, run_rstream
from support.interpreter import run_python

READING = [
    "top {}",
    "metrics {}",
    "export {} s",
    "tail {} s",
    "tail {} s -f",
    "exec {} XLEN s",
    "dead-letters {} s --retry",
    "promote {}",
]


@pytest.mark.parametrize("command", READING)
def test_mistyped_path_is_left_as_it_is(tmp_path, command):
    (tmp_path / "checkpoint").write_text("of some other program")
    for path in tmp_path, tmp_path / "typo":
        result = run_rstream(*command.format(path).split())
        assert (result.returncode, result.stderr) == (1, f"rstream: there is no store at {path}\n")
    assert os.listdir(tmp_path) == ["checkpoint"]


@pytest.mark.parametrize("command", ["--help", "tail --help", "exec {} PING", "exec {} DBSIZE"])
def test_closed_pipe_ends_it_quietly(local, command):
    reading, writing = os.pipe()
    os.close(reading)
    result = run_rstream(*command.format(local.address).split(), stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(local):
    with open("/dev/full", "w") as full:
        result = run_rstream("exec", local.address, "PING", stdout=full)
    assert (result.returncode, result.stderr) == (
        1,
        "rstream: [Errno 28] No space left on device\n",
    )


def test_command_runs_without_standard_error(local):
    assert output_of("exec", local.address, "DBSIZE", preexec_fn=lambda: os.close(2)) == "0\n"


def test_short_command_imports_nothing_heavy(local):
    program = """
        from rstream.cli.app import run
        run(["exec", sys.argv[1], "XADD", "s", "1-0", "n", "1"])
        run(["tail", sys.argv[1], "s"])
        print(sys.modules.keys() & {"asyncio", "numpy", "pyarrow", "redis", "rich"})
    """
    assert run_python(program, local.address) == "1-0\n1-0 n=1\nset()"


@pytest.mark.parametrize(
    "arguments",
    [
        ["migrate", "unix://me:hunter2@{}/no-socket", "{}/target"],
        ["migrate", "unixx://me:hunter2@{}/no-socket", "{}/target"],
        ["migrate", "a", "b", "unix://{}/no-socket?password=hunter2"],
        ["tail", "unix://me:hunter2@{}/no-socket?sockettimeout=1", "s"],
        ["tail", "redis://me:hunter2@a..b", "s"],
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


@pytest.mark.parametrize("anywhere", ["redis"], indirect=True)
def test_url_that_asks_for_text_serves_as_any_other(anywhere):
    url, row = f"{anywhere.address}?decode_responses=True", '{"_entry_id":"1-0","n":1}\n'
    output_of("import", url, "s", "-", "--format", "jsonl", input=row)
    assert output_of("export", url, "s") == row


@pytest.mark.parametrize("anywhere", ["redis"], indirect=True)
def test_key_of_another_type_is_a_failure_in_one_line(anywhere):
    anywhere.client.set("s", "text")
    result = run_rstream("tail", anywhere.address, "s")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith("rstream: WRONGTYPE")
