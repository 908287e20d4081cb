"""The store lock: a live owner is never displaced, and a dead one blocks nobody."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from support.processes import disk_usage
from support.streams import entry, fill, id_of, pending, read_new
from support.waiting import PATIENCE, assert_still_waiting, in_thread, wait_until

PROMPTLY = 2  # seconds, on a busy machine
MANY_PROBES = 0.5  # seconds, in which a waiter asks some fifty times whether the owner lives
ADD_FIRST = "store.xadd('s', {'n': 1}, id='1-0')"
ADD_SECOND = "store.xadd('s', {'n': 2}, id='2-0')"


@pytest.fixture
def in_pid_namespace():
    """A wrapper that makes a command PID 1 of a new namespace."""
    wrapper = ["unshare", "--pid", "--fork", "--kill-child"]
    if os.geteuid() != 0:
        wrapper.append("--map-root-user")
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("`unshare --pid` is not allowed here, so PID namespaces were NOT tested")
    return wrapper


@pytest.mark.parametrize("point", ["store locked", "frame written"])
def test_stalled_owner_is_waited_for_and_overwrites_nothing(spawn, open_store, store_path, point):
    owner, waiter = spawn(store_path), spawn(store_path)
    owner.run("store.xlen('s')")
    owner.stall_at(point, ADD_FIRST)
    waiter.start(ADD_SECOND)
    waiter.assert_still_waiting(MANY_PROBES)
    owner.resume()
    assert (owner.result(), waiter.result()) == (b"1-0", b"2-0")
    assert open_store(store_path).xrange("s") == [entry(1), entry(2)]


def test_stalled_owner_keeps_nobody_from_opening_reading_or_closing(spawn, store_path):
    owner = spawn(store_path)
    owner.run(ADD_FIRST)
    owner.stall_at("frame written", ADD_SECOND)
    reader = spawn(store_path)
    assert reader.run("store.xrange('s')") == [entry(1)]
    reader.run("store.close()")


def test_waiter_takes_over_when_the_owner_dies_and_drops_its_frame(spawn, open_store, store_path):
    owner, waiter = spawn(store_path), spawn(store_path)
    owner.stall_at("frame written", ADD_FIRST)
    waiter.start_waiting(ADD_SECOND)
    owner.kill()
    start = time.monotonic()
    assert waiter.result() == b"2-0"
    assert time.monotonic() - start < PROMPTLY
    waiter.kill()
    assert open_store(store_path).xrange("s") == [entry(2)]


def test_copy_taken_while_the_lock_is_held_opens_as_after_a_reboot(spawn, store_path, tmp_path):
    owner = spawn(store_path)
    owner.run(ADD_FIRST)
    owner.stall_at("store locked", "store.delete('s')")
    copy = spawn(shutil.copytree(store_path, tmp_path / "copy"))
    copy.run(ADD_SECOND)
    assert copy.run("store._handle.verify(); store.xrange('s')") == [entry(1), entry(2)]


@pytest.mark.parametrize("spelling", ["store", "./store/../store", "link"])
def test_closing_one_of_two_handles_leaves_the_others_lock_in_force(
    spawn, open_store, store_path, spelling
):
    owner = spawn(store_path)
    (store_path.parent / "link").symlink_to(store_path)
    owner.run("os.chdir(directory)", directory=str(store_path.parent))
    owner.run("rstream.open(spelling).close()", spelling=spelling)
    owner.stall_at("frame written", ADD_FIRST)
    waiter = spawn(store_path)
    waiter.start(ADD_SECOND)
    waiter.assert_still_waiting(MANY_PROBES / 2)
    owner.resume()
    assert (owner.result(), waiter.result()) == (b"1-0", b"2-0")
    assert open_store(store_path).xrange("s") == [entry(1), entry(2)]


def test_two_handles_in_one_process_exclude_each_other(open_store, store_path):
    def add_many(store):
        return [store.xadd("s", {"n": n}) for n in range(5000)]

    stores = [open_store(store_path, sync="never") for _ in range(2)]
    writers = [in_thread(add_many, store) for store in stores]
    ids = [id for writer in writers for id in writer.result(PATIENCE)]
    assert sorted(id for id, _ in stores[0].xrange("s")) == sorted(ids)


def test_writers_that_are_both_pid_1_exclude_each_other(
    spawn, open_store, store_path, in_pid_namespace
):
    writers = [spawn(store_path, sync="never", wrapper=in_pid_namespace) for _ in range(2)]
    assert [writer.run("os.getpid()") for writer in writers] == [1, 1]
    for writer in writers:
        writer.start("[store.xadd('s', {'n': n}) for n in range(50_000)]")
    ids = [id for writer in writers for id in writer.result()]
    assert sorted(id for id, _ in open_store(store_path).xrange("s")) == sorted(ids)


def test_owner_in_another_pid_namespace_is_waited_for_until_it_dies(
    spawn, store_path, in_pid_namespace
):
    owner, waiter = spawn(store_path), spawn(store_path, wrapper=in_pid_namespace)
    owner.stall_at("frame written", ADD_FIRST)
    waiter.start(ADD_SECOND)
    waiter.assert_still_waiting(MANY_PROBES)
    owner.kill()
    assert waiter.result() == b"2-0"


def test_ctrl_c_ends_a_wait_for_the_lock_and_leaves_the_store_usable(spawn, store_path):
    owner, waiter = spawn(store_path), spawn(store_path)
    owner.stall_at("frame written", ADD_FIRST)
    waiter.start_waiting("store.xadd('s', {'n': 'interrupted'})")
    start = time.monotonic()
    waiter.send_signal(signal.SIGINT)
    with pytest.raises(InterruptedError):
        waiter.result()
    assert time.monotonic() - start < 1
    owner.resume()
    owner.result()
    waiter.run(ADD_SECOND)
    assert owner.run("store.xrange('s')") == [entry(1), entry(2)]


def test_ctrl_c_ends_a_wait_for_another_opener(spawn, store_path):
    creator, waiter = spawn(), spawn()
    opening = f"store = rstream.open({str(store_path)!r})"
    creator.stall_at("creation: files written", opening)
    waiter.start_waiting(opening)
    waiter.send_signal(signal.SIGINT)
    with pytest.raises(InterruptedError):
        waiter.result()
    waiter.start_waiting(opening)
    creator.kill()
    waiter.result()
    assert waiter.run(ADD_FIRST) == b"1-0"


def test_close_ends_another_threads_wait_for_the_lock(spawn, open_store, store_path):
    store = open_store(store_path)
    spawn(store_path).stall_at("frame written", ADD_FIRST)
    writer = in_thread(store.xadd, "s", {"n": 2})
    assert_still_waiting(writer)
    in_thread(store.close).result(PATIENCE)
    assert "closed" in str(writer.exception(PATIENCE))


def test_stalled_checkpointer_keeps_nobody_from_writing(spawn, open_store, store_path):
    store = open_store(store_path)
    fill(store, 1)
    checkpointer = spawn(store_path)
    checkpointer.stall_at("checkpoint: saved", "store._handle.compact()")
    store.xadd("s", {"n": 2}, id=id_of(2))
    assert not store._handle.compact()
    checkpointer.resume()
    checkpointer.result()
    assert checkpointer.run("store.xrange('s')") == [entry(1), entry(2)]


def test_processes_that_claim_at_once_never_get_the_same_entry(spawn, open_store, store_path):
    hour, count = 3_600_000, 3000
    store = open_store(store_path, sync="never")
    fill(store, count, group="g")
    ids = [id for id, _ in read_new(store)]
    store.xclaim("s", "g", "ann", 0, ids, idle=2 * hour, justid=True)
    claimers = {name: spawn(store_path, sync="never") for name in (b"bob", b"cy", b"di")}
    for name, claimer in claimers.items():
        code = """
            store.xread({"go": 0}, block=0)
            won = []
            while entries := store.xautoclaim("s", "g", name, hour, won[-1] if won else 0, 300)[1]:
                won += [id for id, _ in entries]
                time.sleep(0.001)
            won
            """
        claimer.start_waiting(code, name=name, hour=hour)
    store.xadd("go", {"n": 1})
    won = [(id, name) for name, claimer in claimers.items() for id in claimer.result()]
    assert sorted(id for id, _ in won) == sorted(ids)
    assert pending(store) == {id: (name, 2) for id, name in won}


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_hundreds_of_killed_readers_leave_nothing_behind(fork, spawn, open_store, store_path):
    store = open_store(store_path, sync="never")
    for _ in range(8):
        store.xadd("bulk", {"noise": os.urandom(2**20)})

    def become_reader(blocks):
        store.xlen("bulk")
        if blocks:
            in_thread(store.xread, {"s": "$"}, block=0)

    wait_until(store._handle.compact)
    for _ in range(15):
        readers = [fork(lambda n=n: become_reader(n % 2)) for n in range(20)]
        for reader in readers:
            reader.result()
        for reader in readers:
            reader.kill()

    newcomer = spawn(store_path)
    newcomer.start_waiting("store.xread({'s': 0}, block=0)")
    fill(store, 1)
    assert newcomer.result() == [[b"s", [entry(1)]]]
    store.xtrim("bulk", maxlen=0)
    wait_until(lambda: disk_usage(store_path) < 2**20)
