"""A disk that is really full: an ordinary error, nothing lost, and a way out by shrinking."""

import errno
import itertools
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import rstream
from support.interpreter import run_python
from support.small_disk import small_disk
from support.store_files import KB, MB, checkpoint, journals, seeded_random
from support.streams import fill, id_of, pending, read_new, snapshot
from support.waiting import in_thread, wait_until

SYNC_MODES = ["always", "everysec", "never"]


@pytest.fixture(params=["tmpfs", "ext4"])
def mount(request, tmp_path):
    """Gives a disk of the size asked for."""
    with ExitStack() as mounts:
        yield lambda size: mounts.enter_context(small_disk(request.param, size, tmp_path))


@pytest.fixture
def disk(mount):
    return mount(12 * MB)


class Producer:
    """Adds numbered entries to stream "s", and knows what each should hold."""

    def __init__(self, size=1000, *, noise=1.0):
        self.size, self.noisy_bytes = size, int(size * noise)
        self.pool = seeded_random().randbytes(32 * MB)
        self.last = 0

    def entry(self, n):
        start = n * self.noisy_bytes % (len(self.pool) - self.size)
        return id_of(n), {b"v": self.pool[start : start + self.noisy_bytes].ljust(self.size, b".")}

    def add(self, store, count=1):
        for _ in range(count):
            id, fields = self.entry(self.last + 1)
            store.xadd("s", fields, id=id)
            self.last += 1

    def try_to_add(self, store, count=1):
        try:
            self.add(store, count)
        except rstream.StorageError as error:
            assert error.errno == errno.ENOSPC, error  # noqa: PT017
            return False
        return True

    def add_until_full(self, store):
        assert not self.try_to_add(store, 10**7)

    def check(self, store, first=1):
        assert store.xlen("s") == self.last - first + 1
        is_intact = store.xrange("s") == [self.entry(n) for n in range(first, self.last + 1)]
        assert is_intact  # without a comparison that pytest would take minutes to explain
        store._handle.verify()


def fill_up(disk, store, producer):
    """Leave no room for entries, in the journal or outside it."""
    disk.take_all_free_space()
    producer.add_until_full(store)
    disk.take_all_free_space()


# ---- Filling ----


@pytest.mark.parametrize(
    ("disk_size", "entry_size", "noise", "sync", "least_share"),
    [
        (2 * MB, 500, 1, "always", 0.5),
        (2 * MB, 3 * KB, 0.1, "never", 3),
        (8 * MB, 100, 1, "everysec", 0.7),
        (8 * MB, 300 * KB, 1, "always", 0.7),
        (8 * MB, 70 * KB, 0.1, "everysec", 5),
        (28 * MB, 2 * KB, 1, "never", 0.9),
    ],
)
def test_append_to_a_full_disk_fails_cleanly_until_the_stream_is_trimmed(
    mount, disk_size, entry_size, noise, sync, least_share
):
    disk, producer = mount(disk_size), Producer(entry_size, noise=noise)
    room = disk.free_bytes()
    with rstream.open(disk.store, sync=sync) as store:
        producer.add_until_full(store)
        capacity = producer.last
        print(f"values take {capacity * entry_size / room:.0%} of {room / MB:.1f} MB")
        assert capacity * entry_size >= least_share * room
        producer.check(store)

        assert store.xtrim("s", maxlen=1, approximate=False) == capacity - 1
        producer.add(store, capacity // 2)
        producer.check(store, first=capacity)
    with rstream.open(disk.store) as store:
        producer.check(store, first=capacity)


@pytest.mark.parametrize("sync", SYNC_MODES)
def test_same_handle_writes_again_once_another_file_is_removed(disk, sync):
    producer = Producer()
    with rstream.open(disk.store, sync=sync) as store:
        for _ in range(3):
            producer.add(store, 300)
            fill_up(disk, store, producer)
            producer.check(store)
            disk.give_space_back()
    with rstream.open(disk.store) as store:
        producer.check(store)


def test_transaction_that_does_not_fit_is_wholly_absent(disk):
    with rstream.open(disk.store) as store:
        fill(store, 3, group="g")
        read_new(store)
        before = snapshot(store)
        transaction = store.pipeline().xack("s", "g", id_of(1)).xadd("new", {"f": "v"})
        with pytest.raises(rstream.StorageError, match="No space left"):
            transaction.xadd("s", {"f": bytes(20 * MB)}).execute()
        assert snapshot(store) == before
        store.xadd("s", {"f": bytes(MB)})
        store._handle.verify()


def test_entry_that_does_not_fit_leaves_the_free_space_to_others(disk):
    with rstream.open(disk.store) as store:
        fill(store, 3)
        checkpoint(store)
        room = disk.free_bytes()
        with pytest.raises(rstream.StorageError, match="No space left"):
            store.xadd("s", {"f": bytes(room * 2 // 3)})  # needs as much again in reserve
        assert disk.free_bytes() > room - MB
        store._handle.verify()


def test_capped_stream_runs_for_ever_on_a_disk_smaller_than_a_journal(mount):
    disk, producer = mount(4 * MB), Producer(2 * KB)
    with rstream.open(disk.store, sync="never") as store:
        for _ in range(100):
            producer.add(store, 100)
            store.xtrim("s", maxlen=100, approximate=False)
        producer.check(store, first=producer.last - 99)


# ---- Shrinking ----

SHRINK = {
    "xtrim": lambda store, ids: store.xtrim("s", maxlen=0, approximate=False),
    "xdel": lambda store, ids: [store.xdel("s", id) for id in ids],
    "xackdel": lambda store, ids: store.xackdel("s", "g", *ids),
    "delete": lambda store, ids: store.delete("s"),
    "flushall": lambda store, ids: store.flushall(),
    "expire": lambda store, ids: (store.pexpire("s", 1), wait_until(lambda: "s" not in store)),
}


@pytest.mark.parametrize(("how", "sync"), list(zip(SHRINK, itertools.cycle(SYNC_MODES))))
def test_store_can_shrink_when_another_file_has_taken_all_free_space(disk, how, sync):
    producer = Producer()
    with rstream.open(disk.store, sync=sync) as store:
        producer.add(store, 3000)
        store.xgroup_create("s", "g", id="0")
        fill_up(disk, store, producer)
        SHRINK[how](store, [id for id, _ in read_new(store)])
        assert store.xlen("s") == 0
        first = producer.last + 1
        producer.add(store, 2000)
        producer.check(store, first)


@pytest.mark.parametrize("kept", [0.1, 0.4, 0.7])
def test_trimming_a_part_of_a_full_disk_makes_room(mount, kept):
    disk, producer = mount(24 * MB), Producer(4 * KB)
    with rstream.open(disk.store, sync="never") as store:
        producer.add_until_full(store)
        trimmed = store.xtrim("s", maxlen=int(producer.last * kept), approximate=False)
        producer.add(store, trimmed // 4)
        producer.check(store, first=trimmed + 1)


def test_deleting_scattered_entries_does_not_wedge_a_full_disk(disk):
    """Most nodes then ask to be rewritten, which takes far more than the reserve."""
    producer = Producer()
    with rstream.open(disk.store, sync="never") as store:
        producer.add_until_full(store)
        disk.take_all_free_space()
        store.xdel("s", *(id_of(n) for n in range(1, producer.last + 1) if n % 4))
        store.xgroup_create("s", "g", id="0")
        read_new(store, count=1)
        for _ in range(100_000):  # records that take more than the reserve too
            store.xclaim("s", "g", "ann", 0, [id_of(4)])
        store.delete("s")
        first = producer.last + 1
        producer.add(store, 2000)
        producer.check(store, first)


def test_checkpoint_that_does_not_fit_takes_its_reserve_back(disk):
    """Copies are tiny in the journal, so these need more than the reserve allows for."""
    producer = Producer()
    with rstream.open(disk.store, sync="never") as store:
        producer.add(store, 800)
        for n in range(10):
            store.copy("s", f"copy {n}")
        fill_up(disk, store, producer)
        store.flushall()
        first = producer.last + 1
        producer.add(store, 100)
        producer.check(store, first)


def test_idle_handle_does_not_make_a_write_fail_after_a_trim(disk):
    """It still maps the removed segments, whose space comes back only when it lets go."""
    producer = Producer()
    with rstream.open(disk.store, sync="never") as store:
        producer.add_until_full(store)
        with rstream.open(disk.store) as idle:
            store.xtrim("s", maxlen=0, approximate=False)
            first = producer.last + 1
            producer.add(store, 2000)
            producer.check(idle, first)


@pytest.mark.parametrize("rival", ["stops", "keeps growing"])
def test_consumers_drain_a_backlog_on_a_full_disk(disk, rival):
    """One at a time, which writes many times more than the journal had room for."""
    producer = Producer(50)
    with rstream.open(disk.store, sync="never") as store:
        producer.add(store, 20_000)
        store.xgroup_create("s", "g", id="0")
        fill_up(disk, store, producer)
        for n in range(1, producer.last + 1):
            assert read_new(store, count=1) == [producer.entry(n)]
            assert store.xack("s", "g", id_of(n)) == 1
            if rival == "keeps growing" and n % 500 == 0:
                disk.take_all_free_space()
        assert pending(store) == {}
        producer.check(store)


def test_two_processes_fill_a_disk_and_a_third_makes_room_for_both(disk):
    program = """
        import errno, logging, os, sys, rstream
        logging.disable()  # a checkpoint may fail for lack of space too
        added = 0
        with rstream.open(sys.argv[1], sync=sys.argv[2]) as store:
            try:
                while True:
                    store.xadd(sys.argv[2], {"n": added, "noise": os.urandom(2000)})
                    added += 1
            except rstream.StorageError as error:
                assert error.errno == errno.ENOSPC, error
        print(added)
    """
    modes = ["always", "never"]
    with rstream.open(disk.store) as store:
        room = disk.free_bytes()
        for _ in range(2):
            writers = [in_thread(run_python, program, disk.store, mode) for mode in modes]
            added = [int(writer.result()) for writer in writers]
            assert sum(added) * 2000 > 0.6 * room
            for mode, count in zip(modes, added, strict=True):
                assert [int(fields[b"n"]) for _, fields in store.xrange(mode)] == [*range(count)]
            store._handle.verify()
            store.flushall()
            wait_until(lambda: disk.free_bytes() > 0.8 * room)


# ---- Opening and closing ----


@pytest.mark.parametrize("sync", SYNC_MODES)
def test_store_closes_opens_and_shrinks_on_a_full_disk(disk, sync):
    producer = Producer()
    with rstream.open(disk.store, sync=sync) as store:
        producer.add(store, 3000)
        disk.take_all_free_space()  # with a checkpoint due at close
    for _ in range(2):
        disk.take_all_free_space()
        with rstream.open(disk.store, sync=sync) as store:
            producer.check(store)
            fill_up(disk, store, producer)
    with rstream.open(disk.store, sync=sync) as store:
        store.xtrim("s", maxlen=0, approximate=False)
        first = producer.last + 1
        producer.add(store, 1000)
        producer.check(store, first)


def test_creation_that_ran_out_of_space_at_any_point_can_be_repeated(disk):
    gap, failures = disk.root / "gap", 0
    for room in range(0, 100 * KB, 4 * KB):
        disk.store.mkdir()
        gap.write_bytes(bytes(room))
        disk.take_all_free_space()
        gap.unlink()
        try:
            rstream.open(disk.store).close()
        except rstream.StorageError as error:
            assert error.errno == errno.ENOSPC, error  # noqa: PT017
            failures += 1
        disk.give_space_back()
        with rstream.open(disk.store) as store:
            fill(store, 1)
            store._handle.verify()
        shutil.rmtree(disk.store)
    assert failures


def test_torn_tail_is_cut_off_even_without_room_for_its_side_file(disk, caplog):
    producer = Producer()
    with rstream.open(disk.store) as store:
        producer.add(store, 10)
    with journals(disk.store)[-1].open("r+b") as journal:
        journal.seek(30 * KB)
        journal.write(b"half a frame")
    disk.take_all_free_space()
    with rstream.open(disk.store) as store:
        producer.check(store)
    assert "could not be saved" in caplog.text


# ---- Sparse copies, whose holes would be a SIGBUS to touch through a mapping ----


@pytest.fixture
def sparse_copy(disk, tmp_path):
    """Puts a store with holes on the disk, and gives its producer."""
    producer = Producer()
    with rstream.open(tmp_path / "original", sync="never") as store:
        store.xadd(bytes(20 * KB), {"f": "a key that leaves holes in the checkpoint"})
        producer.add(store, 100)
        checkpoint(store)
        producer.add(store, 300)
    subprocess.run(["cp", "-r", "--sparse=always", tmp_path / "original", disk.store], check=True)
    journal = journals(disk.store)[-1].stat()
    assert journal.st_blocks * 512 < journal.st_size
    return producer


def test_sparse_copy_is_read_or_refused_on_a_full_disk(disk, sparse_copy):
    program = """
        import errno, sys, rstream
        try:
            with rstream.open(sys.argv[1], sync="never") as store:
                assert len(store.xrange("s")) == 400
        except rstream.StorageError as error:
            assert error.errno == errno.ENOSPC, error
    """
    disk.take_all_free_space()
    run_python(program, disk.store)
    disk.give_space_back()
    with rstream.open(disk.store) as store:
        sparse_copy.check(store)


def test_sparse_copy_gets_its_reserve_back_when_opened(disk, sparse_copy):
    with rstream.open(disk.store, sync="never") as store:
        fill_up(disk, store, sparse_copy)
        sparse_copy.check(store)
        store.xtrim("s", maxlen=0, approximate=False)
        first = sparse_copy.last + 1
        sparse_copy.add(store, 100)
        sparse_copy.check(store, first)
