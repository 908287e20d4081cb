"""A handle works on both sides of fork(), and neither side can harm the other."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import contextmanager

import pytest

import rstream
from rstream._engine import faults
from support.processes import files_held, files_pinned
from support.sealing import seal
from support.streams import NODE_ENTRIES, entry, fill, id_of
from support.waiting import PATIENCE, assert_still_waiting, blocked, in_thread, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def store(open_store, store_path):
    return open_store(store_path)


def add(store, n):
    return store.xadd("s", {"n": n}, id=id_of(n))


@contextmanager
def repeating(*functions):
    """Call each function over and over in a thread of its own."""
    finished = threading.Event()

    def repeat(function):
        while not finished.is_set():
            function()

    threads = [in_thread(repeat, function) for function in functions]
    try:
        yield
    finally:
        finished.set()
        for thread in threads:
            thread.result(PATIENCE)


def busy(store):
    """Keep other threads writing pairs of entries, syncing and checkpointing."""

    def write_pair():
        transaction = store.pipeline()
        for name in ("left", "right"):
            transaction.xadd(name, {"noise": os.urandom(500)}, maxlen=3000)
        transaction.execute()

    return repeating(write_pair, store.sync, store._handle.compact)


def test_parent_and_child_see_each_others_writes(store, fork):
    add(store, 1)

    def answer():
        add(store, 2)
        return store.xread({"s": id_of(2)}, block=0)

    child = fork(answer)
    assert store.xread({"s": id_of(1)}, block=PATIENCE * 1000) == [[b"s", [entry(2)]]]
    add(store, 3)
    assert child.result() == [[b"s", [entry(3)]]]


def test_parent_waits_for_a_child_that_holds_the_lock_until_it_dies(store, fork):
    child = fork(lambda: (store.xlen("s"), faults.arm("frame written", "stop"), add(store, 1)))
    child.wait_until_stopped()
    writer = in_thread(add, store, 2)
    assert_still_waiting(writer)
    child.kill()
    writer.result(PATIENCE)
    assert store.xrange("s") == [entry(2)]


@pytest.mark.parametrize("last_act", ["pass", "store.close()", "store.xlen('s')"])
def test_child_that_exits_normally_leaves_its_parents_lock_in_force(spawn, store_path, last_act):
    parent = spawn(store_path)
    parent.run(f"""
        store.xadd("s", {{"n": 1}}, id="1-0")
        if (pid := os.fork()) == 0:
            {last_act}
            del store
            raise SystemExit
        assert os.waitpid(pid, 0)[1] == 0
        """)
    parent.stall_at("frame written", "store.xadd('s', {'n': 2}, id='2-0')")
    waiter = spawn(store_path)
    waiter.start_waiting("store.xadd('s', {'n': 3}, id='3-0')")
    parent.resume()
    assert (parent.result(), waiter.result()) == (b"2-0", b"3-0")
    assert parent.run("store.xrange('s')") == [entry(1), entry(2), entry(3)]


def test_child_carries_on_after_its_parent_has_closed(store, fork):
    def wait_then_write():
        signal.raise_signal(signal.SIGSTOP)
        add(store, 3)
        return store.xrange("s")

    add(store, 1)
    child = fork(wait_then_write)
    child.wait_until_stopped()
    add(store, 2)
    wait_until(store._handle.compact)
    store.close()
    child.resume()
    assert child.result() == [entry(1), entry(2), entry(3)]


@pytest.mark.parametrize("alone", [True, False], ids=["alone", "beside another process"])
def test_idle_child_does_not_keep_its_dead_parents_lock_alive(spawn, store_path, alone):
    parent = spawn(store_path)
    other = None if alone else spawn(store_path)
    parent.run("""
        store.xadd("s", {"n": 1}, id="1-0")
        reading, writing = os.pipe()
        if os.fork() == 0:
            import signal
            signal.alarm(60)
            os.close(writing)
            os.read(reading, 1)  # until the parent is dead
            store.xadd("s", {"n": 2}, id="2-0")
            store.close()
            os.write(1, b"\\n")
            os._exit(0)
        """)
    parent.die_at("store locked", "store.delete('s')")
    parent.wait_for_output()
    assert (other or spawn(store_path)).run("store.xrange('s')") == [entry(1), entry(2)]


@pytest.mark.damages_store
def test_child_that_finds_the_store_damaged_says_so_and_can_close(store, store_path, fork):
    def rejoin():
        signal.raise_signal(signal.SIGSTOP)
        for _ in range(2):
            with pytest.raises(rstream.CorruptionError, match="checkpoint"):
                store.xlen("s")
        store.close()
        with pytest.raises(rstream.StorageError, match="closed"):
            store.xlen("s")

    add(store, 1)
    child = fork(rejoin)
    child.wait_until_stopped()
    store.close()
    checkpoint = store_path / "checkpoint"
    sound = checkpoint.read_bytes()
    checkpoint.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    child.resume()
    child.result()

    checkpoint.write_bytes(sound)  # the child lives on, and must have left no lock behind
    with in_thread(rstream.open, store_path).result(PATIENCE) as repaired:
        assert repaired.xrange("s") == [entry(1)]


def test_child_has_background_threads_of_its_own(open_store, store_path, fork):
    store = open_store(store_path, sync="everysec")

    def write_and_idle():
        store.xlen("s")
        trap = faults.arm("checkpoint: swept", "count")
        store.xadd("s", {"zeros": bytes(2 * 2**20)})
        wait_until(lambda: trap.arrivals)

    child = fork(write_and_idle)
    store.close()
    child.result()


def test_child_does_not_serve_a_read_that_its_parent_is_blocked_in(store, fork):
    fill(store, 0, group="g")
    reader = blocked(store.xreadgroup, "g", "ann", {"s": ">"})
    fork(lambda: add(store, 1)).result()
    assert reader.result(PATIENCE) == [[b"s", [entry(1)]]]


def test_fork_among_busy_threads_gives_the_child_a_whole_store(any_store, fork):
    def use():
        left, right = any_store.pipeline().xlen("left").xlen("right").execute()
        assert left == right
        id = any_store.xadd("children", {"n": 1})
        any_store.sync()
        any_store._handle.compact()
        any_store._handle.verify()
        assert any_store.xrange("children", id, id)
        any_store.close()

    with busy(any_store), repeating(lambda: any_store.xrange("left", count=100)):
        for _ in range(20):
            fork(use).result()


def test_store_in_memory_becomes_two(open_store, fork):
    store = open_store()
    fill(store, 2 * NODE_ENTRIES)
    seal(store)

    def change():
        store.xtrim("s", maxlen=1, approximate=False)
        seal(store)
        store._handle.verify()
        return store.xrange("s")

    assert fork(change).result() == [entry(2 * NODE_ENTRIES)]
    assert store.xlen("s") == 2 * NODE_ENTRIES


@needs_proc
def test_idle_child_pins_no_deleted_file(store, store_path, fork):
    store.xadd("s", {"noise": os.urandom(2**20)})
    store.xadd("s", {"noise": os.urandom(2**20)})
    wait_until(store._handle.compact)
    store.xrange("s")
    assert any(name.startswith("segment") for name in files_held(store_path))
    child = fork(lambda: None)
    child.result()
    store.delete("s")
    wait_until(store._handle.compact)
    assert files_pinned(store_path, child.pid) == set()


@needs_proc
def test_idle_child_forked_during_syncs_and_checkpoints_pins_no_deleted_file(
    store, store_path, fork
):
    children = []
    with busy(store):
        wait_until(lambda: any(store_path.glob("segment-*")))
        for _ in range(20):
            children.append(fork(lambda: None))
            children[-1].result()
    store.flushall()
    wait_until(store._handle.compact)
    assert {name for child in children for name in files_pinned(store_path, child.pid)} == set()


def add_many(store_or_path, name):
    store = rstream.open(store_or_path) if isinstance(store_or_path, str) else store_or_path
    for n in range(200):
        store.xadd("s", {name: n})


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_workers_share_the_store(store, store_path, method):
    context = multiprocessing.get_context(method)
    shared = store if method == "fork" else str(store_path)
    workers = [context.Process(target=add_many, args=(shared, n), daemon=True) for n in "ab"]
    for worker in workers:
        worker.start()
    add_many(store, "c")
    for worker in workers:
        worker.join(PATIENCE)
        assert worker.exitcode == 0
    rows = [fields for _, fields in store.xrange("s")]
    for name in (b"a", b"b", b"c"):
        assert [int(row[name]) for row in rows if name in row] == list(range(200))
