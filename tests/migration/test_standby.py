"""`rstream migrate --follow`, as a process of its own."""

import os
import random
import signal
import threading
from contextlib import suppress

import pytest
import redis

import rstream
from rstream.migration import Migration, MigrationError, promote
from rstream.monitoring import Sampler
from support.cli import run_rstream, running_rstream
from support.migration import add_numbered, following
from support.serving import serving
from support.waiting import PATIENCE, in_thread, wait_until


def assert_converges(source, target, run):
    wait_until(lambda: run.poll() is not None or target.contents() == source.contents())
    assert run.poll() is None, run.stderr.read()


@pytest.mark.parametrize("kinds", ["store cluster", "redis store"])
def test_standby_follows_every_kind_of_change(side, kinds):
    source, target = map(side, kinds.split())
    client = source.client
    changes = [
        lambda: add_numbered(source, "s", range(1, 100)),
        lambda: client.xgroup_create("s", "g", id="0"),
        lambda: client.xreadgroup("g", "ann", {"s": ">"}, count=30),
        lambda: client.xack("s", "g", "3-0"),
        lambda: client.xclaim("s", "g", "ann", 0, ["4-0"]),
        lambda: client.xclaim("s", "g", "bob", 0, ["5-0"]),
        lambda: client.xgroup_delconsumer("s", "g", "bob"),
        lambda: client.xtrim("s", minid="10-0", approximate=False),
        lambda: client.xdel("s", "20-0", "90-0"),
        lambda: client.xdel("s", "50-0"),
        lambda: client.xgroup_setid("s", "g", "15-0"),
        lambda: client.expire("s", 900),
        lambda: client.persist("s"),
        lambda: client.xgroup_destroy("s", "g"),
        lambda: client.rename("s", "t"),
        lambda: client.pipeline().delete("t").xadd("t", {"new": 1}, id="2-0").execute(),
        lambda: client.delete("t"),
    ]
    with following(source.address, target.address) as run:
        for change in changes:
            change()
            assert_converges(source, target, run)
        assert list(target.client.scan_iter()) == []
        add_numbered(source, "last", [1])
        run.terminate()
        assert run.wait(PATIENCE) == 0
    assert target.contents() == source.contents()


def churn(client, stop, seed):
    chance = random.Random(seed)
    while not stop.wait(0.002):
        ids = client.xadd_many("s", [{"n": chance.random()}] * 20)
        for _, entries in client.xreadgroup("g", f"c{chance.randrange(3)}", {"s": ">"}, count=19):
            client.xack("s", "g", *(id for id, _ in entries[chance.randrange(2) :]))
        client.xdel("s", chance.choice(ids))
        client.xtrim("s", maxlen=3000, approximate=False)


def test_standby_resumes_after_kill_9_while_the_source_is_busy(side):
    source, target = side("store"), side("redis")
    source.client.xgroup_create("s", "g", mkstream=True)
    stop = threading.Event()
    busy = in_thread(churn, source.client, stop, seed=1)

    def last_id():
        return target.client.xrevrange("s", count=1)

    try:
        for _ in range(4):
            with running_rstream("migrate", source.address, target.address, "--follow") as run:
                for _ in range(3):
                    seen = last_id()
                    wait_until(lambda run=run, seen=seen: run.poll() or last_id() != seen)
                assert run.poll() is None, run.stderr.read()
    finally:
        stop.set()
    busy.result(PATIENCE)
    result = run_rstream("migrate", source.address, target.address)
    assert (result.returncode, result.stderr) == (0, "")
    assert target.contents() == source.contents()


def test_nothing_that_had_arrived_is_lost_when_the_source_is_killed(side):
    source, target = side("redis"), side("store")
    source.client.xgroup_create("s", "g", mkstream=True)
    handled, abandoned = set(), set()

    def produce_and_consume():
        with suppress(redis.ConnectionError):
            for start in range(1, 10**9, 50):
                add_numbered(source, "s", range(start, start + 50))
                ((_, entries),) = source.client.xreadgroup("g", "old", {"s": ">"}, count=40)
                first, *others = (id for id, _ in entries)
                abandoned.add(first)
                handled.update(others)
                source.client.xack("s", "g", *others)

    with following(source.address, target.address) as run:
        busy = in_thread(produce_and_consume)
        wait_until(lambda: (target.client.xinfo_groups("s")[0]["entries-read"] or 0) > 3000)
        os.kill(source.pid, signal.SIGKILL)
        assert run.wait(PATIENCE) == 1
        assert "Traceback" not in run.stderr.read()
    busy.result(PATIENCE)

    assert run_rstream("promote", target.address).stdout == "promoted: streams 1\n"
    arrived = [id for id, _ in target.client.xrange("s")]
    assert arrived == [b"%d-0" % number for number in range(1, len(arrived) + 1)]
    taken_over = set()
    worker = rstream.Worker(
        target.client, "s", "g", lambda message: taken_over.add(message.id), claim_after=0.2
    )
    in_thread(worker.run, until_idle=True).result(3 * PATIENCE)
    assert set(arrived) <= handled | taken_over
    assert abandoned & taken_over
    assert handled & set(arrived) - taken_over  # acknowledgements had arrived too


def test_standby_neither_admits_delayed_entries_nor_trims_until_promoted(side):
    source, target = side("store"), side("store")
    source.client.set_retention("s", maxlen=50)
    source.client.xadd_delayed("s", {"when": "later"}, delay=900)
    with following(source.address, target.address) as run:
        source.client.xadd_delayed("s", {"when": "soon"}, delay=0.5)
        wait_until(lambda: source.client.xlen("s") == 1)
        assert_converges(source, target, run)
        assert (target.client.get_retention("s"), target.client.xlen_delayed("s")) == (None, 0)
    assert promote(target.client) == 1
    assert target.ask("s", "RS.LISTDELAYED", "s") == source.ask("s", "RS.LISTDELAYED", "s")
    assert target.client.get_retention("s") == source.client.get_retention("s")
    assert target.client.keys() == [b"s"]


def test_standby_is_monitored_without_the_migrations_own_keys(side):
    source, target = side("store"), side("store")
    add_numbered(source, "s", [1])
    source.client.xadd_delayed("s", {"when": "later"}, delay=900)
    with following(source.address, target.address) as run:
        assert_converges(source, target, run)
        assert len(target.client.keys("rstream:migration:[rd]*")) == 2
        assert list(Sampler(target.client).sample().streams) == [b"s"]


def test_follower_stops_when_the_standby_is_used(side):
    source, target = side("store"), side("store")
    add_numbered(source, "s", [1])
    with following(source.address, target.address) as run:
        add_numbered(target, "s", [2])
        add_numbered(source, "s", [3])
        assert run.wait(PATIENCE) == 1
        assert "'s' has diverged" in run.stderr.read()
    assert [id for id, _ in target.client.xrange("s")] == [b"1-0", b"2-0"]


def test_source_that_comes_back_empty_does_not_wipe_the_standby(side):
    source, replacement, target = side("redis"), side("redis"), side("store")
    add_numbered(source, "s", [1])

    def restart():
        source.client.connection_pool = replacement.client.connection_pool
        return True

    with pytest.raises(MigrationError, match="restarted"):
        Migration(source.client, target.client).follow(restart)
    Migration(replacement.client, target.client).follow(lambda: True)
    assert target.client.xlen("s") == 1


def test_rstream_server_that_comes_back_empty_does_not_wipe_the_standby(side):
    target = side("store")
    with (
        serving(":memory:", "--port", 0) as first,
        serving(":memory:", "--port", 0) as second,
        rstream.connect(first.url) as source,
        rstream.connect(second.url) as replacement,
    ):
        source.xadd("s", {"n": 1})

        def restart():
            source.connection_pool.disconnect()
            source.connection_pool = replacement.connection_pool
            return True

        with pytest.raises(MigrationError, match="restarted"):
            Migration(source, target.client).follow(restart)
    assert target.client.xlen("s") == 1
