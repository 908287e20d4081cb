"""`rstream exec`."""

import json
import time

import pytest

from support.cli import on_a_terminal, output_of, run_rstream, running_rstream
from support.waiting import PATIENCE, wait_until


def reply(address, command):
    return json.loads(output_of("exec", address, "--json", *command.split()))


def test_all_that_follows_the_command_is_data(anywhere):
    words = ["n", "-5", "--json", "--", "-h", "-", "--help", "", "binary", b"\xff"]
    assert output_of("exec", anywhere.address, "XADD", "-s", "1-0", *words) == "1-0\n"
    fields = {b"n": b"-5", b"--json": b"--", b"-h": b"-", b"--help": b"", b"binary": b"\xff"}
    assert anywhere.client.xrange("-s") == [(b"1-0", fields)]


def test_json_is_the_same_on_every_back_end(anywhere):
    anywhere.client.xadd("s", {"n": 1}, id="1-0")
    anywhere.client.xgroup_create("s", "g", id="0")
    entry = {"id": "1-0", "fields": {"n": "1"}}
    assert reply(anywhere.address, "XREADGROUP GROUP g c STREAMS s >") == {"s": [entry]}
    assert reply(anywhere.address, "XINFO GROUPS s")[0]["pending"] == 1
    full = reply(anywhere.address, "xinfo stream s full")
    assert (full["entries"], full["groups"][0]["consumers"][0]["name"]) == ([entry], "c")
    anywhere.client.xdel("s", "1-0")
    deleted = {"s": [{"id": "1-0", "fields": None}]}
    assert reply(anywhere.address, "XREADGROUP GROUP g c STREAMS s 0") == deleted


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("XLEN s", "2\n"),
        ("XRANGE s - +", "1) 1-0 n=1\n2) 2-0 n=2\n"),
        ("XRANGE s 3 +", "(empty)\n"),
        ("XREAD STREAMS s $", "(nil)\n"),
        ("XREAD STREAMS s 1", "s:\n  1) 2-0 n=2\n"),
        ("XINFO GROUPS s", '1) name: "a g"\n   consumers: 0\n   pending: 0\n'),
    ],
)
def test_text_shows_the_structure(local, command, shown):
    for n in 1, 2:
        local.client.xadd("s", {"n": n}, id=f"{n}-0")
    local.client.xgroup_create("s", "a g")
    assert output_of("exec", local.address, *command.split()).startswith(shown)


def test_lone_text_is_raw_in_a_pipe_and_escaped_on_a_terminal(local):
    command = "exec", local.address, "ECHO", b"\x1b[2J\xff\r\nnext"
    assert output_of(*command, text=False) == b"\x1b[2J\xff\r\nnext\n"
    assert on_a_terminal(*command) == rb"\x1b[2J\xff" + b"\r\nnext\r\n"


def test_refusal_is_a_failure(anywhere):
    result = run_rstream("exec", anywhere.address, "XLEN", "s", "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert "wrong number of arguments" in result.stderr
    assert "goes before the command" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "XINFO GROUPS s",
        "XREAD BLOCK 0 STREAMS s $",
        "DEL s",
        "XADD s * odd",
        "XADD s 0 n 1",
        "EXEC",
    ],
)
def test_command_that_adds_nothing_creates_no_store(tmp_path, command):
    result = run_rstream("exec", tmp_path / "typo", *command.split())
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert result.stderr.startswith(f"rstream: there is no store at {tmp_path}/typo")


@pytest.mark.parametrize("command", ["XADD s * n 1", "XGROUP CREATE s g 0 MKSTREAM"])
def test_command_that_adds_something_creates_the_store(store_path, open_store, command):
    output_of("exec", store_path, *command.split())
    assert open_store(store_path).keys() == [b"s"]


def test_blocking_command_outlasts_the_socket_timeout(server, oracle):
    url = f"unix://{server.socket_path}?socket_timeout=0.3"
    with running_rstream("exec", url, "XREAD", "BLOCK", 0, "STREAMS", "s", "$") as run:
        wait_until(lambda: oracle.info("clients")["blocked_clients"])
        time.sleep(0.4)
        oracle.xadd("s", {"n": 1}, id="1-0")
        assert run.communicate(timeout=PATIENCE) == ("s:\n  1) 1-0 n=1\n", "")


def test_one_node_does_not_answer_for_a_whole_cluster(cluster):
    result = run_rstream("exec", cluster.url, "DBSIZE")
    assert (result.returncode, result.stdout) == (2, "")
    assert "give one node's redis:// URL" in result.stderr
