"""A backup is the store as it was at one moment, whole, or it is nothing."""

import asyncio
import os
import stat
import threading
import time

import pytest

import rstream
import rstream.asyncio
from rstream._engine import faults
from support.specimen import add, make_specimen
from support.store_files import HEADER_SIZE, KB, checkpoint, disk_usage, flip, segments
from support.streams import AHEAD_OF_THE_CLOCK, fill, read_new, snapshot
from support.waiting import in_thread


@pytest.fixture
def target(tmp_path):
    return tmp_path / "backup"


def add_ballast(store):
    store.xadd_many("ballast", [{"noise": os.urandom(KB)} for _ in range(2000)])


def test_backup_has_every_kind_of_state(any_store, open_store, target):
    store = any_store
    add(store, range(1, 2500))
    store._handle.compact()
    add(store, range(2500, 2510))
    store.xdel("s", "9-0", "2505-0")
    store.xgroup_create("s", "g", id="0")
    read_new(store, count=12)
    store.xgroup_create("empty", "g", mkstream=True)
    store.xadd("brief", {"f": "v"}, idmp=("producer", "token"))
    store.pexpireat("brief", AHEAD_OF_THE_CLOCK)
    store.set_retention("s", max_bytes=10**9)
    store.xadd_delayed("s", {"f": "later"}, delay=3600)
    store.backup(target)

    copy = open_store(target)
    assert snapshot(copy) == snapshot(store)
    assert (copy.get_retention("s"), copy.xlen_delayed("s")) == (store.get_retention("s"), 1)
    copy.xadd("s", {"only": "here"})
    assert copy.xlen("s") == store.xlen("s") + 1


def test_backup_is_of_one_moment_while_others_write(any_store, open_store, tmp_path):
    store, stop = any_store, threading.Event()

    def write():
        while not stop.is_set():
            store.pipeline().xadd("a", {"f": "v" * 99}).xadd("b", {"f": "v"}).execute()
            if store.xlen("a") % 100 == 0:
                store._handle.compact()
                time.sleep(0.001)  # dropping the GIL for only an instant starves other threads

    writer = in_thread(write)
    try:
        for n in range(10):
            before = store.xlen("b")
            store.backup(tmp_path / str(n))
            copy = open_store(tmp_path / str(n))
            assert before <= copy.xlen("a") == copy.xlen("b")
    finally:
        stop.set()
    writer.result()


def test_store_may_change_and_close_during_a_backup(store_path, open_store, target):
    store = open_store(store_path, sync="never")
    add_ballast(store)
    checkpoint(store)
    state, calls = snapshot(store), []

    def interfere(done, total):
        if not calls:
            store.flushall()
            checkpoint(store)
            store.close()
        calls.append((done, total))

    store.backup(target, interfere)
    assert snapshot(open_store(target)) == state
    assert calls == sorted(calls)
    assert 0.8 * calls[-1][1] < calls[-1][0] <= calls[-1][1]


def test_backup_is_private_and_leaves_out_dead_space(store_path, open_store, target):
    store = open_store(store_path, sync="never")
    add_ballast(store)
    store.xtrim("ballast", maxlen=1, approximate=False)
    store.backup(target)
    assert stat.S_IMODE(target.stat().st_mode) == 0o700
    assert disk_usage(target) < 100 * KB


def test_awaited_store_backs_up(open_store, target):
    async def main():
        async with rstream.asyncio.open() as store:
            await store.xadd("s", {"f": "v"})
            await store.backup(target)

    asyncio.run(main())
    assert open_store(target).xlen("s") == 1


def test_directory_in_use_is_not_touched(store, target):
    target.mkdir()
    (target / "segment-0000000002").write_text("mine")
    with pytest.raises(rstream.StorageError, match="is not empty"):
        store.backup(target)
    assert [file.read_text() for file in target.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["", ":memory:"])
def test_destination_must_be_a_directory(store, name):
    with pytest.raises(ValueError, match="a directory is needed"):
        store.backup(name)


def test_damage_is_reported_and_not_copied(tmp_path, target):
    specimen = make_specimen(tmp_path)
    flip(specimen.file("segment 2"), HEADER_SIZE + 50)
    with rstream.open(specimen.path) as store, pytest.raises(rstream.CorruptionError):
        store.backup(target)
    assert not target.exists()


@pytest.mark.damages_store
@pytest.mark.parametrize("deleted", [0, 900], ids=["copied", "rewritten"])
def test_damage_to_a_node_that_was_read_before_is_not_copied(
    store_path, open_store, target, deleted
):
    with rstream.open(store_path, sync="never") as store:
        add(store, range(1, 1025))
        checkpoint(store)
    store = open_store(store_path)
    assert len(store.xrange("s")) == 1024
    for n in range(deleted):
        store.xdel("s", f"{n + 2}-0")
    (segment,) = segments(store_path)
    flip(segment, segment.stat().st_size // 2)
    with pytest.raises(rstream.CorruptionError, match=segment.name):
        store.backup(target)
    assert not target.exists()


@pytest.mark.damages_store
def test_open_handle_can_still_be_backed_up_when_its_files_are_gone(store_path, open_store, target):
    store = open_store(store_path)
    fill(store, 300)
    for file in store_path.iterdir():
        file.unlink()
    store.backup(target)
    assert snapshot(open_store(target)) == snapshot(store)


@pytest.mark.parametrize("point", ["write", "sync", "allocate"])
def test_failed_backup_leaves_nothing(store, target, point):
    fill(store, 3000)
    with faults.arm(point, "count") as trap:
        store.backup(target.with_name("counted"))
        chances = trap.arrivals
    assert chances
    for nth in range(1, chances + 1):
        with faults.arm(point, "fail", nth), pytest.raises(rstream.StorageError):
            store.backup(target)
        assert not target.exists()


def test_ctrl_c_ends_a_backup_and_leaves_an_empty_directory_empty(store, target, ctrl_c):
    add_ballast(store)
    target.mkdir()
    with pytest.raises(KeyboardInterrupt):
        store.backup(target, lambda done, total: ctrl_c())
    assert list(target.iterdir()) == []


@pytest.mark.parametrize("point", ["write", "checkpoint: segment written", "allocate"])
def test_backup_that_was_killed_never_opens_as_less(spawn, target, point):
    peer = spawn(":memory:")
    peer.run("store.xadd('s', {'f': 'v'})")
    peer.die_at(point, f"store.backup({str(target)!r})")
    assert segments(target)
    with pytest.raises(rstream.CorruptionError, match="checkpoint is missing"):
        rstream.open(target)
