"""`rstream worker` and `rstream dead-letters`."""

import inspect
import json
import os
import signal
from subprocess import PIPE

import pytest

import rstream
from rstream.cli.worker import worker
from support.cli import on_a_terminal, output_of, run_rstream, running_rstream
from support.waiting import PATIENCE

HANDLERS = r"""
import asyncio, sys

def show(message):
    print(repr(message.fields), message.attempt, flush=True)

async def show_later(message):
    await asyncio.sleep(0)
    show(message)

def count(messages):
    print(len(messages))

def fail(message):
    raise ValueError("\x1b[2Jno")

def hold(message):
    print("started", flush=True)
    sys.stdin.readline()

def takes_nothing():
    pass
"""
ONCE = "--until-idle", "--log-level", "warning"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(HANDLERS)
    (tmp_path / "broken.py").write_text("import os\nos.environ['UNSET NAME']\n")
    monkeypatch.chdir(tmp_path)


def add(side, *numbers):
    for n in numbers:
        side.client.xadd("s", {"n": n}, id=f"{n}-0")


def bury(side, group="g", *options):
    command = "worker", side.address, "s", group, "shop:fail", "--max-attempts", 1, *options
    result = run_rstream(*command, *ONCE)
    assert result.returncode == 0, result.stderr


def listed(side, *options):
    output = output_of("dead-letters", side.address, "s", "--json", *options)
    return [json.loads(line) for line in output.splitlines()]


def test_every_option_of_the_class_has_a_flag():
    assert set(inspect.signature(rstream.Worker).parameters) <= {p.name for p in worker.params}


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("shop:show", "{b'n': b'1'} 1\n{b'n': b'2'} 1\n{b'n': b'3'} 1\n"),
        ("shop:show_later --decode-responses", "{'n': '1'} 1\n{'n': '2'} 1\n{'n': '3'} 1\n"),
        ("shop:count --batch --batch-size 2", "2\n1\n"),
    ],
)
def test_function_gets_each_entry(local, arguments, shown):
    add(local, 1, 2, 3)
    assert output_of("worker", local.address, "s", "g", *arguments.split(), *ONCE) == shown
    assert local.client.xpending("s", "g")["pending"] == 0


def test_sigterm_lets_the_call_finish_and_hands_back_the_rest(local):
    add(local, 1, 2)
    with running_rstream("worker", local.address, "s", "g", "shop:hold", stdin=PIPE) as run:
        assert run.stdout.readline() == "started\n"
        run.send_signal(signal.SIGTERM)
        output, log = run.communicate("go on\n", timeout=PATIENCE)
        assert (run.returncode, output) == (0, "")
        assert log.endswith("stopped\n")
    assert output_of("worker", local.address, "s", "g", "shop:show", *ONCE) == "{b'n': b'2'} 1\n"


@pytest.mark.parametrize("function", ["shop:show", "shop:show_later"])
def test_closed_pipe_ends_it_quietly_and_loses_no_entry(local, function):
    add(local, 1, 2)
    reading, writing = os.pipe()
    os.close(reading)
    result = run_rstream("worker", local.address, "s", "g", function, *ONCE, stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")
    shown = output_of("worker", local.address, "s", "g", function, *ONCE)
    assert sorted(shown.splitlines()) == ["{b'n': b'1'} 2", "{b'n': b'2'} 1"]


def test_failures_cannot_drive_the_terminal(local):
    add(local, 1)
    options = "--retry-backoff", 0, "--max-attempts", 2, "--until-idle"
    log = on_a_terminal("worker", local.address, "s", "g", "shop:fail", *options)
    assert log.count(rb"ValueError: \x1b[2Jno") == 2
    letters = on_a_terminal("dead-letters", local.address, "s")
    assert rb'dead:attempts=2 dead:error="ValueError: \x1b[2Jno"' in letters
    assert b"\x1b" not in log + letters


def test_partitions_are_found_and_dead_letters_come_back(anywhere):
    orders = rstream.Partitioned(anywhere.client, "s", 4)
    orders.xadd({"n": 1}, key=1, id="1-0")
    bury(anywhere)
    (letter,) = listed(anywhere)
    assert letter == {
        "id": letter["id"],
        "origin": orders.stream_for(1),
        "origin_id": "1-0",
        "group": "g",
        "attempts": 1,
        "error": "ValueError: \x1b[2Jno",
        "fields": {"n": "1"},
    }
    assert output_of("dead-letters", anywhere.address, "s", "--retry") == "retried: 1\n"
    assert output_of("worker", anywhere.address, "s", "g", "shop:show", *ONCE) == "{b'n': b'1'} 1\n"
    assert not anywhere.client.exists("s")


def test_dead_letters_are_chosen_by_group_or_id(local):
    add(local, 1, 2)
    where = "--dead-letter", "failed"
    for group in "g", "h":
        bury(local, group, *where)
    first, second = listed(local, *where, "--group", "h")
    assert listed(local, *where, "--retry", "--id", first["id"]) == [{"retried": 1}]
    assert listed(local, *where, "--retry", "--group", "g") == [{"retried": 2}]
    assert listed(local, *where) == [second]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("typo", "there is no stream typo"),
        ("s --group typo", "there is no group typo"),
        ("s --retry --id 1-0", "there is no dead letter 1-0"),
        ("s --partitions 2", "s is not partitioned"),
    ],
)
def test_mistyped_name_does_not_pass_for_no_dead_letters(local, arguments, complaint):
    add(local, 1)
    result = run_rstream("dead-letters", local.address, *arguments.split())
    assert (result.returncode, local.client.keys()) == (1, [b"s"])
    assert complaint in result.stderr


def test_name_of_both_a_plain_and_a_partitioned_stream_needs_the_flag(local):
    add(local, 1)
    rstream.Partitioned(local.client, "s", 4)
    command = "worker", local.address, "s", "g", "shop:show", *ONCE
    assert "give --partitions 0 or --partitions 4" in run_rstream(*command).stderr
    assert output_of(*command, "--partitions", 0) == "{b'n': b'1'} 1\n"


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        ("shop.py:show", 2, "is not MODULE:FUNCTION"),
        ("typo:show", 1, "No module named 'typo'"),
        ("broken:show", 1, "broken.py, line 2)"),
        ("shop:typo", 1, "has no attribute 'typo'"),
        ("shop:takes_nothing", 1, "shop:takes_nothing: handler must take a message"),
        ("shop:show --batch-size 0", 2, "--batch-size must be at least 1"),
        ("shop:show --claim-after nan", 2, "--claim-after must be finite"),
    ],
)
def test_mistake_is_named_before_a_store_is_created(tmp_path, arguments, code, complaint):
    result = run_rstream("worker", "events", "s", "g", *arguments.split())
    assert (result.returncode, (tmp_path / "events").exists()) == (code, False)
    assert complaint in result.stderr.splitlines()[0]
