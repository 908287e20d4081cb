"""Space, descriptors, mappings and threads come back, and a checkpoint changes nothing else."""

import os
from pathlib import Path

import pytest

import rstream
from rstream._engine import faults
from support.store_files import KB, MB, checkpoint, disk_usage, journals, seeded_random, segments
from support.streams import HOUR, entry, fill, id_of, pending, read_new, snapshot
from support.waiting import PATIENCE, blocked, wait_until

ENTRIES = 3000  # of 4 KB that do not compress

needs_proc = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")


def load(store, names=("s",)):
    random = seeded_random()
    for n in range(1, ENTRIES + 1):
        store.xadd(names[n % len(names)], {"v": random.randbytes(4 * KB)}, id=id_of(n))
    checkpoint(store)


def held_files(path):
    """Every descriptor and mapping that this process has of a file under `path`."""
    held = Path("/proc/self/maps").read_text().splitlines()
    held += [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return [line for line in held if str(path) in line]


def test_new_store_is_under_a_megabyte(tmp_path):
    with rstream.open(tmp_path) as store:
        fill(store, 100, group="g")
        assert disk_usage(tmp_path) < 1_000_000
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1_000_000
        store._handle.verify()


# ---- Space comes back by itself ----


def ids_but_every(nth):
    return [id_of(n) for n in range(1, ENTRIES + 1) if n % nth]


# The streams that share the entries, and what is done to leave at most a fifth of them.
REMOVALS = {
    "trim all": ("s", lambda store: store.xtrim("s", maxlen=0, approximate=False)),
    "trim most": ("s", lambda store: store.xtrim("s", maxlen=ENTRIES // 5, approximate=False)),
    "delete most entries": ("s", lambda store: store.xdel("s", *ids_but_every(5))),
    "delete most streams": ("abcde", lambda store: store.delete(*"abcd")),
    "overwrite": ("s", lambda store: (fill(store, 1, name="t"), store.rename("t", "s"))),
    "expire": ("s", lambda store: store.pexpire("s", 50)),
    "flushall": ("abcde", lambda store: store.flushall()),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_space_of_removed_entries_comes_back_by_itself(tmp_path, open_store, removal):
    names, remove = REMOVALS[removal]
    store = open_store(tmp_path, sync="never")
    load(store, names)
    assert disk_usage(tmp_path) > ENTRIES * 4 * KB
    remove(store)
    wait_until(lambda: disk_usage(tmp_path) < ENTRIES // 5 * 4 * KB + MB)
    store._handle.verify()


@pytest.mark.parametrize("earlier", [0, 1])
def test_space_that_a_failed_write_took_comes_back_by_itself(tmp_path, open_store, earlier):
    store = open_store(tmp_path, sync="never")
    store.xadd_many("s", [{"n": 1}] * earlier)
    with faults.arm("write", "fail", 1), pytest.raises(rstream.StorageError):
        store.xadd("s", {"v": bytes(20 * MB)})
    wait_until(lambda: disk_usage(tmp_path) < MB)
    assert store.xlen("s") == earlier
    store._handle.verify()


def test_closing_gives_back_what_was_just_trimmed(tmp_path):
    with rstream.open(tmp_path, sync="never") as store:
        load(store)
        store.xtrim("s", maxlen=10, approximate=False)
    assert disk_usage(tmp_path) < MB
    with rstream.open(tmp_path) as store:
        assert store.xlen("s") == 10
        store._handle.verify()


def test_space_of_many_acks_comes_back_by_itself(tmp_path, open_store):
    store = open_store(tmp_path, sync="never")
    fill(store, 60_000, group="g")
    checkpoint(store)
    while delivered := read_new(store, count=1):
        store.xack("s", "g", delivered[0][0])
    assert disk_usage(tmp_path) > 2 * MB
    wait_until(lambda: disk_usage(tmp_path) < MB)
    store._handle.verify()


def test_pending_entries_do_not_pin_the_space_of_trimmed_ones(tmp_path):
    with rstream.open(tmp_path, sync="never") as store:
        load(store)
        store.xgroup_create("s", "g", id="0")
        read_new(store)
        store.xtrim("s", maxlen=0, approximate=False)
        checkpoint(store)
        assert disk_usage(tmp_path) < MB
        assert len(pending(store)) == ENTRIES
        store._handle.verify()


@needs_proc
def test_idle_and_blocked_handles_let_go_of_removed_files(tmp_path, open_store):
    store, idle, waiting = (open_store(tmp_path, sync="never") for _ in range(3))
    load(store)
    assert len(idle.xrange("s")) == len(waiting.xrange("s")) == ENTRIES
    read = blocked(waiting.xread, {"news": "$"})
    store.delete("s")
    checkpoint(store)
    assert segments(tmp_path) == []
    wait_until(lambda: not any("(deleted)" in file for file in held_files(tmp_path)))
    fill(store, 1, name="news")
    assert read.result(PATIENCE) == [[b"news", [entry(1)]]]
    idle._handle.verify()


# ---- Nothing piles up ----


@needs_proc
def test_files_and_mappings_stay_few_over_hundreds_of_checkpoints(tmp_path, open_store):
    store, random = open_store(tmp_path, sync="never"), seeded_random()
    added, written = 0, {}
    for n in range(300):
        value = random.randbytes(random.randrange(5 * KB, 20 * KB))
        store.xadd(f"s{n % 7}", {"v": value})
        added += len(value)
        checkpoint(store)
        written |= {file.name: file.stat().st_size for file in segments(tmp_path)}
        assert len(segments(tmp_path)) <= 48
        assert len(journals(tmp_path)) == 1
    assert len(held_files(tmp_path)) < 64
    assert sum(written.values()) < 5 * added  # merging does not copy the same bytes over and over
    assert disk_usage(tmp_path) < added + MB
    store._handle.verify()


@needs_proc
@pytest.mark.parametrize("ending", ["closed", "dropped", "refused"])
def test_opening_many_times_leaks_no_descriptor_mapping_or_thread(tmp_path, ending):
    def threads():
        return set(os.listdir("/proc/self/task"))

    with rstream.open(tmp_path, sync="never") as store:
        fill(store, 3000)
        checkpoint(store)
    del store
    if ending == "refused":
        journals(tmp_path)[0].unlink()  # noticed only after the segments have been mapped
    before = threads()

    for n in range(100):
        if ending == "refused":
            with pytest.raises(rstream.CorruptionError):
                rstream.open(tmp_path)
            continue
        store = rstream.open(tmp_path)
        assert store.xrange("s", count=1) == [entry(1)]
        store.xadd("s", {"f": "v"})
        if n % 10 == 0:
            checkpoint(store)
            store._handle.verify()
        if ending == "closed":
            store.close()
            assert [file for file in held_files(tmp_path) if "/control" not in file] == []
        del store
    assert held_files(tmp_path) == []
    wait_until(lambda: threads() <= before)


# ---- What a checkpoint must not change ----


@pytest.fixture(params=["by this handle", "by another"])
def handles(request, tmp_path, open_store):
    """A store, and a function that returns once it has moved onto a new checkpoint."""
    store = open_store(tmp_path, sync="never")
    maker = store if request.param == "by this handle" else open_store(tmp_path, sync="never")

    def renew():
        before = journals(tmp_path)
        maker.xadd("unrelated", {"f": "v"})
        checkpoint(maker)
        checkpoint(store)
        assert journals(tmp_path) != before

    yield store, renew
    store._handle.verify()


@pytest.mark.parametrize("key", ["s", "absent"])
def test_checkpoint_does_not_trip_a_watch(handles, key):
    store, renew = handles
    fill(store, 2000)
    with store.pipeline() as transaction:
        transaction.watch(key)
        renew()
        transaction.multi()
        assert transaction.xlen("s").execute() == [2000]


CHANGES = {
    "added to": ("s", lambda store: store.xadd("s", {"f": "v"})),
    "deleted": ("s", lambda store: store.delete("s")),
    "made anew": ("s", lambda store: (store.delete("s"), fill(store, 3))),
    "made and deleted": ("t", lambda store: (fill(store, 1, name="t"), store.delete("t"))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_checkpoint_does_not_hide_a_change_from_a_watch(handles, change):
    (store, renew), (key, make_change) = handles, CHANGES[change]
    fill(store, 3)
    with store.pipeline() as transaction:
        transaction.watch(key)
        make_change(store)
        renew()
        transaction.multi()
        with pytest.raises(rstream.WatchError):
            transaction.xlen("s").execute()


def test_claim_order_survives_a_checkpoint(handles, open_store):
    def claims(client):
        reply = client.xreadgroup("g", "cat", {"s": ">"}, claim_min_idle_time=1000)
        return [claimed[0] for claimed in reply[0][1]]

    (store, renew), never_saved = handles, open_store()
    random = seeded_random()
    deliveries = [(n, random.randrange(1, 6) * HOUR) for n in random.sample(range(1, 601), 600)]
    for client in (store, never_saved):
        fill(client, 600, group="g")
        read_new(client)
        for n, time in deliveries:
            client.xclaim("s", "g", f"worker {n % 3}", 0, [id_of(n)], time=time)
    before = snapshot(store)[b"s"]
    renew()
    assert snapshot(store)[b"s"] == before
    expected = claims(never_saved)
    assert expected != [id_of(n) for n in range(1, 601)]
    assert claims(store) == expected


def test_idempotent_producers_are_remembered_in_order_across_a_checkpoint(handles):
    def add(token):
        return store.xadd("s", {"f": "v"}, idmp=("producer", token))

    store, renew = handles
    fill(store, 1)
    store.xcfgset("s", idmp_maxsize=3)
    ids = {token: add(token) for token in "cab"}
    by_content = store.xadd("s", {"f": "v"}, idmpauto="other")
    renew()
    assert {token: add(token) for token in "abc"} == ids
    assert store.xadd("s", {"f": "v"}, idmpauto="other") == by_content
    add("d")  # displaces the oldest
    assert (add("a"), add("b")) == (ids["a"], ids["b"])
    assert add("c") != ids["c"]
