"""Clients that are programs of their own, on `rstream serve` and on a Redis."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.prerequisites import NO_NODE, NO_REDIS, require
from support.waiting import PATIENCE

HERE = Path(__file__).parent

pytestmark = pytest.mark.parametrize("back_end", ["served", "redis"], indirect=True)


def run(*command, input=""):
    done = subprocess.run(
        command,
        input=input,
        env={"PATH": os.environ["PATH"]},  # no client is to find settings of the user's
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("protocol", ["2", "3"])
@pytest.mark.parametrize("script", ["ioredis.js", "node-redis.js"])
def test_node_client(back_end, script, protocol):
    require(shutil.which("node") and (HERE / "node_modules").is_dir(), NO_NODE)
    assert run("node", HERE / script, back_end.url, protocol) == "passed"


@pytest.fixture
def redis_cli(back_end):
    require(shutil.which("redis-cli"), NO_REDIS)
    return lambda *arguments, input="": run(
        "redis-cli", "-u", back_end.url, *arguments, input=input
    )


def test_redis_cli_shows_replies_in_both_protocols(redis_cli):
    assert redis_cli("-x", "XADD", "s", "1-0", "f", input="a b") == "1-0"
    read = ["--json", "XREAD", "STREAMS", "s", "0"]
    assert json.loads(redis_cli("-2", *read)) == [["s", [["1-0", ["f", "a b"]]]]]
    assert json.loads(redis_cli("-3", *read)) == {"s": [["1-0", ["f", "a b"]]]}
    assert redis_cli("--no-raw", "XREAD", "BLOCK", "1", "STREAMS", "s", "$") == "(nil)"
    assert redis_cli("--no-raw", "RENAME", "missing", "t") == "(error) ERR no such key"


def test_redis_cli_runs_a_transaction_from_its_input(redis_cli):
    output = redis_cli(input='MULTI\nXADD s 1 f "v"\nXLEN s\nEXEC\n')
    assert output.split() == ["OK", "QUEUED", "QUEUED", "1-0", "1"]


def test_redis_cli_pipes_inline_commands_in_bulk(redis_cli):
    commands = "".join(f'XADD s{n % 3} * text "number {n}"\r\n' for n in range(3000))
    assert redis_cli("--pipe", input=commands).endswith("errors: 0, replies: 3000")
    assert sorted(redis_cli("--scan").split()) == ["s0", "s1", "s2"]
    assert redis_cli("XREVRANGE", "s2", "+", "-", "COUNT", "1").endswith("text\nnumber 2999")
