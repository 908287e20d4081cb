"""Commands answer as Redis 8.10 did in the recordings of tests/transcripts."""

import asyncio
import json
import time
from contextlib import closing
from pathlib import Path

import pytest

import rstream
import rstream.asyncio
from support.streams import snapshot

SCENARIOS = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("transcripts").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]
assert SCENARIOS, "the transcripts are missing"

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each["name"])


@each_scenario
def test_store_in_memory_answers_as_redis_did(scenario, store):
    replay(scenario, store.client().execute_command)


@each_scenario
def test_store_on_disk_answers_as_redis_did_and_reopens_unchanged(scenario, tmp_path):
    with rstream.open(tmp_path, sync="never") as store:
        replay(scenario, store.client().execute_command)
        before = snapshot(store)
    with rstream.open(tmp_path, sync="never") as store:
        assert snapshot(store) == before


@each_scenario
def test_awaited_store_answers_as_redis_did(scenario):
    store = rstream.asyncio.open()
    client = store.client()
    with closing(asyncio.new_event_loop()) as loop, store.store:
        replay(scenario, lambda *args: loop.run_until_complete(client.execute_command(*args)))


def replay(scenario, execute):
    for number, step in enumerate(scenario["steps"], start=1):
        if "sleep_ms" in step:
            time.sleep(step["sleep_ms"] / 1000)
            continue
        try:
            reply = execute(*step["send"])
        except rstream.ResponseError as error:
            reply = error
        recorded = step["reply"]
        assert as_recorded(reply, recorded) == recorded, f"step {number}: {' '.join(step['send'])}"


def as_recorded(reply, recorded):
    """Write `reply` in the transcripts' notation, with a wildcard wherever `recorded` has one."""
    if recorded == {"any": True} and type(reply) in (bytes, int):
        return recorded
    if type(reply) is list:
        if type(recorded) is not list or len(recorded) != len(reply):
            recorded = [None] * len(reply)
        return list(map(as_recorded, reply, recorded))
    if isinstance(reply, rstream.ResponseError):
        code_was_dropped = reply.status_code in ("ERR", "EXECABORT")
        return {"error": f"{reply.status_code} {reply}" if code_was_dropped else str(reply)}
    assert reply is None or type(reply) in (bytes, int), f"{reply!r} is no RESP2 reply"
    return reply.decode() if type(reply) is bytes else reply
