"""Damage is reported with its file. It is never served as data, skipped or deleted."""

import re
import shutil

import pytest

import rstream
from support.specimen import FILES, add, build, make_specimen, offsets_to_try
from support.store_files import (
    FIRST_FRAME,
    HEADER_SIZE,
    KB,
    MARKS,
    checkpoint,
    contents,
    flip,
    frame_ends,
    journals,
    labels_start,
    overwrite,
    seeded_random,
    start_next_journal,
)
from support.streams import entry, fill, id_of, snapshot
from support.waiting import wait_until


@pytest.fixture
def specimen(tmp_path):
    return make_specimen(tmp_path)


def offset_in(error, file):
    found = re.search(rf"{re.escape(str(file))}, offset (\d+): ", error or "")
    assert found, f"{file.name} is not named in {error!r}"
    return int(found[1])


# ---- A closed store ----


@pytest.mark.parametrize("role", FILES)
def test_flipped_bit_is_reported_or_harmless(specimen, role):
    random, file = seeded_random(), specimen.file(role)
    vital, spare = offsets_to_try(file, random)
    for offset in vital:
        flip(file, offset, random.randrange(8))
        assert offset_in(specimen.read(), file) <= offset
    for offset in spare:
        flip(file, offset, random.randrange(8))
        assert specimen.read() is None, offset


@pytest.mark.parametrize("role", FILES)
def test_file_cut_short_is_reported_unless_only_zeros_are_lost(specimen, role):
    file = specimen.file(role)
    content = file.read_bytes()
    vital, spare = offsets_to_try(file, seeded_random())
    for size in vital + spare:
        overwrite(file, content[:size])
        error = specimen.read()
        if size <= max(vital):
            offset_in(error, file)
        else:
            assert error is None, size


@pytest.mark.parametrize("role", FILES)
@pytest.mark.parametrize("filler", [b"\0", b"\xff"], ids=["zeros", "ones"])
def test_wiped_sector_is_reported_or_harmless(specimen, role, filler):
    file = specimen.file(role)
    content = file.read_bytes()
    vital, _ = offsets_to_try(file, seeded_random())
    for start in range(0, max(vital) + 1, 512):
        wiped = content[:start] + filler * 512 + content[start + 512 :]
        overwrite(file, wiped[: len(content)])
        if (error := specimen.read()) or any(wiped[at] != content[at] for at in vital):
            offset_in(error, file)


@pytest.mark.parametrize("role", FILES)
def test_missing_file_is_reported(specimen, role):
    file = specimen.file(role)
    file.unlink()
    assert f"{file} is missing" in specimen.read()


@pytest.mark.parametrize("name", ["control", "reserve"])
@pytest.mark.parametrize("content", [None, b"", b"\xff" * 9000], ids=["gone", "empty", "garbled"])
def test_control_and_reserve_files_hold_nothing_lasting(specimen, name, content):
    (specimen.path / name).unlink()
    if content is not None:
        (specimen.path / name).write_bytes(content)
    with rstream.open(specimen.path) as store:
        assert snapshot(store) == specimen.state
        add(store, [145])
        checkpoint(store)
        store._handle.verify()


def test_journal_that_has_lost_its_spare_room_takes_writes_again(specimen):
    journal = specimen.file("journal 2")
    content = journal.read_bytes()
    overwrite(journal, content[: frame_ends(content)[-1]])
    with rstream.open(specimen.path, sync="never") as store:
        checkpoint(store)
        add(store, [145])
        store._handle.verify()


def test_both_marks_damaged_is_reported(specimen):
    journal = specimen.file("journal 2")
    for mark in MARKS:
        flip(journal, mark)
    assert offset_in(specimen.read(), journal) == MARKS[0]


@pytest.mark.parametrize("name", ["checkpoint", "journal-0000000001"])
def test_young_store_that_has_lost_a_file_is_not_taken_for_a_new_one(tmp_path, name):
    with rstream.open(tmp_path) as store:
        fill(store, 3)
    (tmp_path / name).unlink()
    before = contents(tmp_path)
    with pytest.raises(rstream.CorruptionError, match=f"{name} is missing"):
        rstream.open(tmp_path)
    assert contents(tmp_path) == before


# ---- Sound files in the wrong place ----


@pytest.mark.parametrize("role", FILES)
def test_file_of_another_store_with_the_same_history_is_reported(specimen, tmp_path, role):
    build(tmp_path / "twin")
    file = specimen.file(role)
    shutil.copy(tmp_path / "twin" / file.name, file)
    error = specimen.read()
    assert "belongs elsewhere" in error
    assert str(file) in error or role == "checkpoint"  # which is what says whose store this is


@pytest.mark.parametrize(
    ("source", "target"),
    [("segment 0", "segment 1"), ("journal 1", "journal 2"), ("segment 2", "checkpoint")],
)
def test_file_under_the_name_of_another_is_reported(specimen, source, target):
    shutil.copy(specimen.file(source), specimen.file(target))
    offset_in(specimen.read(), specimen.file(target))


def test_outdated_checkpoint_is_reported_and_newer_files_are_kept(specimen):
    with rstream.open(specimen.path) as store:
        add(store, range(145, 300))
        checkpoint(store)
    overwrite(specimen.file("checkpoint"), specimen.files["checkpoint"])
    assert "is missing" in specimen.read()


def test_outdated_copy_of_a_closed_journal_does_not_hide_its_successor(specimen):
    journal = specimen.file("journal 2")
    with rstream.open(specimen.path) as store:
        start_next_journal(store, specimen.path)
        add(store, [145])
    overwrite(journal, specimen.files[journal.name])
    offset_in(specimen.read(), journal)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


@pytest.mark.parametrize("role", FILES)
def test_newer_format_is_refused_by_name_and_is_not_called_damage(specimen, role):
    file = specimen.file(role)
    content = file.read_bytes()
    header = content[:8] + (77).to_bytes(4, "little") + content[12:28]
    overwrite(file, header + crc32c(header).to_bytes(4, "little") + content[HEADER_SIZE:])
    before = contents(specimen.path)
    with pytest.raises(rstream.StorageError, match=f"{file.name} has format version 77") as caught:
        rstream.open(specimen.path)
    assert not isinstance(caught.value, rstream.CorruptionError)
    assert contents(specimen.path) == before


# ---- Living with a damaged node ----


def test_damaged_node_stays_reported_through_merges_until_it_is_deleted(specimen):
    segment = specimen.file("segment 2")
    flip(segment, labels_start(segment.read_bytes()) - 1)
    with rstream.open(specimen.path, sync="never") as store:
        for start in range(200, 2200, 100):
            add(store, range(start, start + 100))
            checkpoint(store)
            with pytest.raises(rstream.CorruptionError, match="segment-"):
                store.xrange("untouched")
        assert len(store.xrange("s", id_of(200))) == 2000
        with pytest.raises(rstream.CorruptionError, match="segment-"):
            store._handle.verify()
        store.delete("untouched")
        checkpoint(store)
        store._handle.verify()


# ---- An open store ----

HARM = {
    "journal flipped": lambda path: flip(journals(path)[0], FIRST_FRAME + 20),
    "journal removed": lambda path: journals(path)[0].unlink(),
    "checkpoint flipped": lambda path: flip(path / "checkpoint", HEADER_SIZE),
    "checkpoint removed": lambda path: (path / "checkpoint").unlink(),
}


@pytest.mark.parametrize("harm", HARM)
@pytest.mark.damages_store
def test_damage_found_by_a_checkpoint_stops_every_writer_and_no_reader(tmp_path, open_store, harm):
    store, other = open_store(tmp_path), open_store(tmp_path)
    fill(store, 50)
    assert other.xlen("s") == 50
    HARM[harm](tmp_path)
    culprit = f"{tmp_path}/{harm.split()[0]}"
    names = contents(tmp_path).keys()

    with pytest.raises(rstream.CorruptionError, match=culprit):
        checkpoint(store)
    for handle in (store, other):
        with pytest.raises(rstream.CorruptionError, match=culprit):
            handle.xadd("s", {"f": "v"})
        assert handle.xrange("s") == [entry(n) for n in range(1, 51)]
        handle.close()
    with pytest.raises(rstream.CorruptionError, match=culprit):
        rstream.open(tmp_path)
    assert contents(tmp_path).keys() >= names


@pytest.mark.damages_store
def test_damage_found_in_the_background_is_logged(tmp_path, open_store, caplog):
    store = open_store(tmp_path, sync="never")
    fill(store, 50)
    HARM["journal flipped"](tmp_path)
    store.xadd("ballast", {"enough for a checkpoint": bytes(2000 * KB)})

    wait_until(lambda: store.xlen("s") == 50 and caplog.records)
    assert f"a checkpoint failed: {journals(tmp_path)[0]}, offset {FIRST_FRAME}" in caplog.text
    with pytest.raises(rstream.CorruptionError):
        store.xadd("s", {"f": "v"})


@pytest.mark.damages_store
def test_reader_that_catches_up_over_a_damaged_frame_reports_it(tmp_path, open_store):
    fill(open_store(tmp_path), 50)
    HARM["journal flipped"](tmp_path)
    with pytest.raises(rstream.CorruptionError, match=journals(tmp_path)[0].name):
        rstream.open(tmp_path)
