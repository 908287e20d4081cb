"""What one process sees of another: wake-ups, watches, expiry, and checkpoints that it missed."""

import os
import sys
import time

import psutil
import pytest

import rstream
from support.processes import disk_usage, files_held, files_pinned
from support.streams import NODE_ENTRIES, entry, fill, id_of, pending, read_new, snapshot
from support.waiting import PATIENCE, blocked, wait_until

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
ADD_FIRST = "store.xadd('s', {'n': 1}, id='1-0')"


@pytest.fixture
def store(open_store, store_path):
    return open_store(store_path, sync="never")


@pytest.fixture
def peer(spawn, store_path):
    return spawn(store_path, sync="never")


def checkpoint(store):
    store.xadd("filler", {"n": 0})
    wait_until(store._handle.compact)


# ---- Blocking reads ----


@pytest.mark.parametrize("streams", [{"s": "$"}, {"other": "$", "s": "$"}], ids=["one", "several"])
def test_write_wakes_a_reader_in_another_process(store, peer, streams):
    reader = blocked(store.xread, streams)
    peer.run(ADD_FIRST)
    assert reader.result(PATIENCE) == [[b"s", [entry(1)]]]


@pytest.mark.parametrize("portable", ["0", "1"])
def test_reader_is_woken_by_the_write_and_not_by_its_recheck(store, spawn, store_path, portable):
    rounds = 100
    echoer = spawn(store_path, sync="never", environment={"RSTREAM_PORTABLE": portable})
    code = """
        for n in range(rounds):
            store.xread({"ping": n}, block=0)
            store.xadd("pong", {"n": n + 1}, id=n + 1)
        """
    echoer.start_waiting(code, rounds=rounds)
    start = time.monotonic()
    for n in range(rounds):
        store.xadd("ping", {"n": n + 1}, id=n + 1)
        assert store.xread({"pong": n}, block=PATIENCE * 1000) == [[b"pong", [entry(n + 1)]]]
    assert time.monotonic() - start < rounds * 0.05  # waits recheck by themselves every 0.1 s


def test_reader_gets_an_entry_whose_writer_died_before_waking_it(store, peer):
    reader = blocked(store.xread, {"s": 0})
    peer.die_at("frame published", ADD_FIRST)
    assert reader.result(PATIENCE) == [[b"s", [entry(1)]]]


def test_reader_waits_on_past_an_entry_that_was_never_published(store, peer):
    reader = blocked(store.xread, {"s": 0})
    peer.die_at("frame written", ADD_FIRST)
    store.xadd("s", {"n": 2}, id=id_of(2))
    assert reader.result(PATIENCE) == [[b"s", [entry(2)]]]


def test_one_entry_goes_to_one_of_two_waiting_processes(store, peer):
    fill(store, 0, group="g")
    ours = blocked(store.xreadgroup, "g", "ann", {"s": ">"}, count=1)
    peer.start_waiting("store.xreadgroup('g', 'bob', {'s': '>'}, count=1, block=0)")
    fill(store, 2)
    replies = ours.result(PATIENCE), peer.result()
    assert sorted(reply[0][1] for reply in replies) == [[entry(1)], [entry(2)]]


def test_group_read_fails_when_another_process_destroys_the_group(store, peer):
    fill(store, 0, group="g")
    reader = blocked(store.xreadgroup, "g", "ann", {"s": ">"})
    peer.run("store.xgroup_destroy('s', 'g')")
    with pytest.raises(rstream.ResponseError, match="NOGROUP"):
        reader.result(PATIENCE)


def test_wait_outlasts_checkpoints(store, peer):
    peer.start_waiting("store.xread({'s': '$'}, block=0)")
    for _ in range(3):
        checkpoint(store)
    peer.assert_still_waiting()
    fill(store, 1)
    assert peer.result() == [[b"s", [entry(1)]]]


def test_waiting_takes_no_processor_time_to_speak_of(peer):
    code = """
        start = time.process_time()
        store.xread({"s": "$"}, block=500)
        time.process_time() - start
        """
    assert peer.run(code) < 0.05


# ---- WATCH and expiry ----


@pytest.mark.parametrize("checkpoints", [0, 2])
@pytest.mark.parametrize(
    ("key", "command", "holds"),
    [
        ("s", "store.xadd('s', {'n': 2})", False),
        ("s", "store.delete('s'); store.xadd('s', {'n': 1}, id='1-0')", False),
        ("s", "store.xadd('other', {'n': 1})", True),
        ("missing", "store.xadd('missing', {'n': 1}); store.delete('missing')", False),
        ("missing", "store.xadd('other', {'n': 1})", True),
    ],
    ids=["added", "made again", "untouched", "came and went", "still missing"],
)
def test_watch_sees_just_what_another_process_did_to_its_key(
    store, peer, key, command, holds, checkpoints
):
    fill(store, 1)
    with store.pipeline() as transaction:
        transaction.watch(key)
        peer.run(command)
        for _ in range(checkpoints):
            checkpoint(store)
        transaction.multi()
        transaction.xadd("outcome", {"n": 1})
        if holds:
            transaction.execute()
        else:
            with pytest.raises(rstream.WatchError):
                transaction.execute()
    assert store.xlen("outcome") == holds


def test_processes_that_retry_on_watch_error_lose_no_update(store, spawn, store_path):
    code = """
        def increment(transaction):
            length = transaction.xlen("s")
            os.sched_yield()
            transaction.multi()
            transaction.xadd("s", {"n": length + 1})

        store.xread({"go": 0}, block=0)
        for n in range(300):
            store.transaction(increment, "s")
            if n % 100 == 0:
                store._handle.compact()
        """
    counters = [spawn(store_path, sync="never") for _ in range(3)]
    for counter in counters:
        counter.start(code)
    store.xadd("go", {"n": 1})
    for counter in counters:
        counter.result()
    assert [int(fields[b"n"]) for _, fields in store.xrange("s")] == list(range(1, 901))


def test_expiry_set_by_a_process_that_died_ends_a_wait_in_another(store, peer):
    fill(store, 0, group="g")
    reader = blocked(store.xreadgroup, "g", "ann", {"s": ">"})
    peer.run("store.pexpire('s', 200)")
    peer.kill()
    assert isinstance(reader.exception(PATIENCE), rstream.ResponseError)
    assert store.keys() == []


def test_stalled_process_does_not_apply_an_expiry_that_was_cancelled_in_time(store, peer):
    fill(store, 1)
    deadline = peer.run("store.pexpire('s', 700); store.pexpiretime('s')")
    peer.stop()
    assert store.persist("s")
    wait_until(lambda: time.time() * 1000 > deadline)
    peer.resume()
    assert peer.run("store.xrange('s')") == store.xrange("s") == [entry(1)]


# ---- Falling behind, and standing by ----


def test_process_stalled_over_several_checkpoints_catches_up(store, peer, store_path):
    fill(store, 2 * NODE_ENTRIES, group="g")
    checkpoint(store)
    assert peer.run("len(store.xrange('s'))") == 2 * NODE_ENTRIES
    files_it_knows = {*store_path.glob("journal-*"), *store_path.glob("segment-*")}
    peer.stop()
    for _ in range(4):
        for n in range(2 * NODE_ENTRIES):
            store.xadd("s", {"n": n}, maxlen=2 * NODE_ENTRIES)
        read_new(store, count=10)
        checkpoint(store)
    assert not files_it_knows & set(store_path.iterdir())

    peer.start("store.xreadgroup('g', 'bob', {'s': '>'}, count=1)[0][1][0][0]")
    peer.resume()
    id = peer.result()
    assert pending(store)[id] == (b"bob", 1)
    assert peer.run("store._handle.verify(); store.xrange('s')") == store.xrange("s")


def test_process_stalled_in_a_sync_over_several_checkpoints_carries_on(store, spawn, store_path):
    writer = spawn(store_path)
    writer.stall_at("sync", ADD_FIRST)
    for _ in range(3):
        checkpoint(store)
    writer.resume()
    assert writer.result() == b"1-0"
    writer.run("store.xadd('s', {'n': 2}, id='2-0')")
    assert store.xrange("s") == [entry(1), entry(2)]


@pytest.mark.parametrize("step", ["journal prepared", "journal closed", "saved", "renamed"])
def test_idle_survivor_finishes_a_dead_checkpointers_work(store, peer, store_path, step):
    fill(store, 2 * NODE_ENTRIES)
    before = snapshot(store)
    peer.die_at(f"checkpoint: {step}", "store._handle.compact()")

    def kinds_of_file():
        return sorted(file.name.split("-")[0] for file in store_path.iterdir())

    wait_until(
        lambda: kinds_of_file() == ["checkpoint", "control", "journal", "reserve", "segment"]
    )
    assert snapshot(store) == before


@needs_proc
def test_idle_process_gives_back_what_another_has_trimmed(store, spawn, store_path):
    for _ in range(2 * NODE_ENTRIES):
        store.xadd("s", {"noise": os.urandom(4096)})
    wait_until(store._handle.compact)
    idler = spawn(store_path)
    idler.run("store.xadd('own', {'n': 1}); len(store.xrange('s'))")
    assert any(name.startswith("segment") for name in files_held(store_path, idler.pid))
    assert disk_usage(store_path) > 8 * 2**20

    store.xtrim("s", maxlen=1, approximate=False)
    start = time.monotonic()
    wait_until(lambda: disk_usage(store_path) < 2**20)
    wait_until(lambda: not files_pinned(store_path, idler.pid) and not files_pinned(store_path))
    assert time.monotonic() - start < 5


@needs_proc
def test_idle_process_trades_its_heap_for_the_segments_that_another_wrote(store, peer):
    def heap():
        memory = psutil.Process(peer.pid).memory_info()
        return memory.rss - memory.shared

    empty = heap()
    for _ in range(12_000):  # too little for a checkpoint while writes go on
        store.xadd("s", {"noise": os.urandom(1000)})
    assert peer.run("store.xlen('s')") == 12_000
    wait_until(store._handle.compact)
    wait_until(lambda: heap() < empty + 4 * 2**20)
