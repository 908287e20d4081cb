"""What lies beyond a journal's synced mark may be lost, but only whole and from the end.

A copy of an open store stands for the disk after a crash. With sync="never" the mark stays where
the last close left it, so a test knows which frames are beyond it.
"""

import shutil

import pytest

import rstream
from support.store_files import (
    checkpoint,
    contents,
    frame_ends,
    journals,
    overwrite,
    restore,
    seeded_random,
    start_next_journal,
)
from support.streams import entry, fill, id_of, pending, read_new, snapshot
from support.waiting import in_thread

JOURNAL = "journal-0000000001"
TEARS = {
    "cut": lambda journal, at: journal[:at],
    "zeroed": lambda journal, at: journal[:at].ljust(len(journal), b"\0"),
    "garbled": lambda journal, at: journal[:at] + bytes([journal[at] ^ 0x55]) + journal[at + 1 :],
}


def add(client, n):
    client.xadd("s", entry(n)[1], id=id_of(n))


@pytest.fixture
def path(tmp_path):
    """A closed store with entry 1 and group "g"."""
    with rstream.open(tmp_path / "store") as store:
        fill(store, 1, group="g")
    return tmp_path / "store"


@pytest.mark.parametrize("tear", TEARS)
def test_torn_transaction_is_set_aside_and_later_writes_survive_another_crash(path, tear, caplog):
    with rstream.open(path, sync="never") as store:
        with store.pipeline() as transaction:
            add(transaction, 2)
            transaction.xadd("other", {"f": "v"}).execute()
        crashed = contents(path)
    *_, start, end = frame_ends(crashed[JOURNAL])

    for at in range(start, end):
        torn = TEARS[tear](crashed[JOURNAL], at)
        restore(path, {**crashed, JOURNAL: torn})
        caplog.clear()
        with rstream.open(path, sync="never") as store:
            assert (store.keys(), store.xrange("s")) == ([b"s"], [entry(1)])
            add(store, 3)
            crashed_again = contents(path)

        side_files = {file.name: file.read_bytes() for file in path.glob("torn-*")}
        if cut_off := torn[start:].rstrip(b"\0"):
            ((name, saved),) = side_files.items()
            assert saved == cut_off
            (line,) = caplog.messages
            assert f"{path / JOURNAL}, offset {start}: cut off {len(cut_off)} bytes" in line
            assert line.endswith(f"saved as {name}")
        else:
            assert (side_files, caplog.messages) == ({}, [])

        restore(path, crashed_again)
        caplog.clear()
        with rstream.open(path) as store:
            assert (store.keys(), store.xrange("s")) == ([b"s"], [entry(1), entry(3)])
            store._handle.verify()
        assert caplog.messages == []


def test_frames_behind_a_torn_one_do_not_return_when_it_is_written_again(path):
    with rstream.open(path, sync="never") as store:
        add(store, 2)
        add(store, 3)
        crashed = contents(path)
    torn = TEARS["garbled"](crashed[JOURNAL], frame_ends(crashed[JOURNAL])[-3])
    restore(path, {**crashed, JOURNAL: torn})
    with rstream.open(path) as store:
        add(store, 2)
    with rstream.open(path) as store:
        assert store.xrange("s") == [entry(1), entry(2)]
        store._handle.verify()


def test_second_tear_at_the_same_offset_keeps_the_first_side_file(path):
    cut_off = set()
    for n in (2, 3):
        with rstream.open(path, sync="never") as store:
            add(store, n)
            crashed = contents(path)
        *_, start, end = frame_ends(crashed[JOURNAL])
        restore(path, {**crashed, JOURNAL: TEARS["zeroed"](crashed[JOURNAL], end - 1)})
        cut_off.add(crashed[JOURNAL][start : end - 1])
        rstream.open(path).close()
    assert {file.read_bytes() for file in path.glob("torn-*")} == cut_off


def test_what_recovery_has_kept_counts_as_synced(path):
    with rstream.open(path, sync="never") as store:
        add(store, 2)
        crashed = contents(path)
    restore(path, crashed)
    with rstream.open(path, sync="never"):
        recovered = contents(path)[JOURNAL]
    overwrite(path / JOURNAL, TEARS["garbled"](recovered, frame_ends(recovered)[-1] - 1))
    with pytest.raises(rstream.CorruptionError, match=JOURNAL):
        rstream.open(path)


def test_group_is_never_left_beyond_the_entries_that_survive(path):
    with rstream.open(path, sync="never") as store:
        for n in (2, 3, 4):
            add(store, n)
        assert len(read_new(store)) == 4
        crashed = contents(path)
    ends = frame_ends(crashed[JOURNAL])

    for kept, lost_from in enumerate(ends[-5:-2], start=1):
        journal = bytearray(crashed[JOURNAL])
        journal[lost_from : ends[-2]] = bytes(ends[-2] - lost_from)  # the delivery is intact
        restore(path, {**crashed, JOURNAL: bytes(journal)})
        with rstream.open(path) as store:
            assert pending(store) == {}
            add(store, kept + 1)
            assert read_new(store) == [entry(n) for n in range(1, kept + 2)]
            store._handle.verify()


def test_copy_of_an_open_store_is_a_store_of_its_own(path, tmp_path, open_store):
    original = open_store(path, sync="never")
    for n in range(2, 2000):
        add(original, n)
    checkpoint(original)
    read_new(original, count=5)
    start_next_journal(original, path)
    add(original, 2000)

    copy = open_store(shutil.copytree(path, tmp_path / "copy"))
    assert snapshot(copy) == snapshot(original)
    add(copy, 2001)
    assert (original.xlen("s"), copy.xlen("s")) == (2000, 2001)
    for store in (original, copy):
        checkpoint(store)
        store._handle.verify()


def test_copy_taken_while_the_lock_is_held_needs_no_cleaning_up(path, tmp_path, open_store):
    lock_word = slice(128, 132)
    original = open_store(path, sync="never")
    original.xadd("slow to verify", {"f": seeded_random().randbytes(500_000)})
    for _ in range(1000):
        holding_the_lock = in_thread(original._handle.verify)
        control = (path / "control").read_bytes()
        holding_the_lock.result()
        if any(control[lock_word]):
            break
    assert any(control[lock_word])

    copy = shutil.copytree(path, tmp_path / "copy")
    overwrite(copy / "control", control)
    with rstream.open(copy) as store:
        add(store, 2)
        assert store.xrange("s") == [entry(1), entry(2)]
        store._handle.verify()
    assert len(journals(copy)) == 1
