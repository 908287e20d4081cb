"""When each sync mode syncs, as seen at the point that every sync passes.

The syncs are counted in a process of their own, where no other store can add to them.
"""

import time

import pytest

import rstream
from support.streams import NODE_ENTRIES, entry, fill
from support.waiting import wait_until

ADD = "store.xadd('s', {'n': 1})"
WRITES = [
    ADD,
    "store.xreadgroup('g', 'ann', {'s': '>'})",
    "store.xtrim('s', maxlen=0)",
    "store.pipeline().xadd('s', {'n': 1}).xadd('t', {'n': 1}).execute()",
    "store.pipeline(transaction=False).xadd('s', {'n': 1}).xadd('t', {'n': 1}).execute()",
]
READS = [
    "store.xlen('s')",
    "store.xrange('s')",
    "store.xread({'s': 0}, block=0)",
    "store.xinfo_stream('s')",
    "store.keys()",
    "store.pipeline().xlen('s').execute()",
    "store.pipeline(transaction=False).xlen('s').execute()",
    "store.client().execute_command('XLEN', 's')",
]


@pytest.fixture
def lazy(open_store, store_path):
    """A handle that leaves its writes unsynced."""
    return open_store(store_path, sync="never")


def syncs_during(peer, code):
    return peer.run(f"with faults.arm('sync', 'count') as trap: {code}\ntrap.arrivals")


@pytest.mark.parametrize("write", WRITES)
def test_always_syncs_a_write_once_before_it_returns(lazy, spawn, store_path, write):
    fill(lazy, 1, group="g")
    lazy.sync()
    assert syncs_during(spawn(store_path), write) == 1


@pytest.mark.parametrize("read", READS)
def test_always_syncs_what_a_read_shows_and_only_once(lazy, spawn, store_path, read):
    reader = spawn(store_path)
    fill(lazy, 1)
    assert syncs_during(reader, read) == 1
    assert syncs_during(reader, read) == 0


def test_always_syncs_before_a_blocked_read_returns(lazy, spawn, store_path):
    reader = spawn(store_path)
    reader.start_waiting("faults.arm('sync', 'stop'); store.xread({'s': 0}, block=0)")
    fill(lazy, 1)
    reader.wait_until_stopped()
    reader.assert_still_waiting()
    reader.resume()
    assert reader.result() == [[b"s", [entry(1)]]]


def test_always_does_not_count_on_a_sync_that_its_writer_never_made(spawn, store_path):
    reader, writer = spawn(store_path), spawn(store_path)
    writer.die_at("sync", ADD)
    assert syncs_during(reader, "assert store.xlen('s') == 1") == 1


def test_refusal_keeps_its_message_while_the_state_that_it_tells_of_is_synced(
    lazy, spawn, store_path
):
    fill(lazy, 2 * NODE_ENTRIES, group="g")
    wait_until(lazy._handle.compact)  # a segment takes the number after the journal's
    lazy.xadd("s", {"n": 1})
    checkpointer, peer = spawn(store_path), spawn(store_path)
    checkpointer.stall_at("checkpoint: journal closed", "store._handle.compact()")
    with pytest.raises(rstream.ResponseError, match="BUSYGROUP"):
        peer.run("trap = faults.arm('sync', 'count'); store.xgroup_create('s', 'g')")
    assert peer.run("trap.arrivals") == 2  # both journals


def test_always_has_nothing_to_sync_of_what_a_checkpoint_holds(lazy, spawn, store_path):
    reader = spawn(store_path)
    fill(lazy, NODE_ENTRIES)
    wait_until(lazy._handle.compact)
    assert syncs_during(reader, f"assert store.xlen('s') == {NODE_ENTRIES}") == 0


@pytest.mark.damages_store
def test_read_fails_rather_than_show_what_could_not_be_synced(lazy, spawn, store_path):
    reader = spawn(store_path)
    fill(lazy, 1)
    with pytest.raises(rstream.StorageError, match="sync"):
        reader.run("faults.arm('sync', 'fail'); store.xrange('s')")
    for call in (lambda: lazy.xlen("s"), lazy.close):
        with pytest.raises(rstream.StorageError, match="close every handle"):
            call()
    reader.kill()
    assert spawn(store_path).run("store._handle.verify(); store.xrange('s')") == [entry(1)]


def test_everysec_syncs_about_once_a_second_while_writes_go_on_and_after_the_last(
    spawn, store_path
):
    code = """
        trap = faults.arm("sync", "count")
        moments = [time.monotonic()]
        while len(moments) < 4:
            if len(moments) < 3:
                store.xadd("s", {"n": 1})
            time.sleep(0.002)
            if trap.arrivals >= len(moments):
                moments.append(time.monotonic())
                if len(moments) == 3:
                    store.xadd("s", {"n": "last"})
        [later - earlier for earlier, later in zip(moments, moments[1:])]
        """
    first, *others = spawn(store_path, sync="everysec").run(code)
    assert first < 1.5
    assert all(0.5 < gap < 1.5 for gap in others), others


def test_never_and_an_idle_everysec_do_not_sync(spawn, store_path, tmp_path):
    peers = spawn(store_path, sync="never"), spawn(tmp_path / "idle", sync="everysec")
    for peer in peers:
        peer.run("trap = faults.arm('sync', 'count')")
    peers[0].run(ADD)
    time.sleep(1.2)  # no event announces that nothing has happened
    assert [peer.run("trap.arrivals") for peer in peers] == [0, 0]


@pytest.mark.parametrize("call", ["store.sync()", "store.close()"])
def test_sync_and_close_cover_the_writes_of_other_processes(lazy, spawn, store_path, call):
    syncer, reader = spawn(store_path, sync="never"), spawn(store_path)
    fill(lazy, 1)
    assert syncs_during(syncer, call) >= 1
    assert syncs_during(reader, "store.xlen('s')") == 0


@pytest.mark.parametrize("fate", ["stall_at", "die_at"])
def test_process_that_stops_in_a_shared_sync_holds_up_nobody(spawn, store_path, fate):
    other, unlucky = spawn(store_path), spawn(store_path)
    getattr(unlucky, fate)("sync", ADD)
    assert syncs_during(other, ADD) == 1
    assert other.run("store.xlen('s')") == 2


def test_close_syncs_only_what_no_earlier_close_has(lazy, spawn, store_path):
    first, second, third = (spawn(store_path, sync="never") for _ in range(3))
    fill(lazy, 1)
    assert syncs_during(first, "store.close()") == 2  # the frames, then the mark
    assert syncs_during(second, "store.close()") == 0
    lazy.xadd("s", {"n": 2})
    lazy.sync()
    assert syncs_during(third, "store.close()") == 1
