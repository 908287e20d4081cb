"""A check finds all damage. A salvage keeps what is readable, and owns up to the rest."""

import shutil
import threading

import pytest

import rstream
from rstream._engine.upkeep import check
from support.specimen import FILES, make_specimen, offsets_to_try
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
    restore,
    seeded_random,
    segments,
    start_next_journal,
)
from support.streams import NODE_ENTRIES, entry, fill, id_of, pending, read_new, snapshot
from support.waiting import in_thread

PAGE = 4 * KB


@pytest.fixture
def specimen(tmp_path):
    return make_specimen(tmp_path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def salvage(tmp_path):
    """A function that salvages a store, and returns the report and the new store, open."""
    opened = []

    def salvage(path):
        while opened:
            opened.pop().close()
        target = tmp_path / "salvaged"
        shutil.rmtree(target, ignore_errors=True)
        before = {file.name: file.read_bytes() for file in path.iterdir()}
        report = check(path, target)
        assert {file.name: file.read_bytes() for file in path.iterdir()} == before
        assert check(target)["damage"] == []
        opened.append(store := rstream.open(target, sync="never"))
        store._handle.verify()
        return report, store

    yield salvage
    while opened:
        opened.pop().close()


def number(id):
    return (2**64, 0) if id == "+" else tuple(map(int, id.split("-")))


def entries_of(store):
    return {key: dict(store.xrange(key)) for key in store.keys()}  # noqa: SIM118 (not a dict)


def unreported(report, wanted, store):
    """The entries that are gone without a word, having checked that none came back changed."""
    found, missing = entries_of(store), []
    for key, entries in wanted.items():
        spans = [span for span in report["lost"] if span["stream"] == key]
        for id, fields in entries.items():
            at = number(id.decode())
            if id in found.get(key, {}):
                assert found[key][id] == fields
            elif not any(number(span["first"]) <= at <= number(span["last"]) for span in spans):
                missing.append((key, id))
    return missing


def lost_ranges(report):
    return [
        (each["stream"], each["first"], each["last"], each["at_most"]) for each in report["lost"]
    ]


def sealed_store(path, nodes=3):
    with rstream.open(path, sync="never") as store:
        fill(store, nodes * NODE_ENTRIES)
        checkpoint(store)


def damage_second_node(path):
    (segment,) = segments(path)
    flip(segment, (HEADER_SIZE + labels_start(segment.read_bytes())) // 2)


# ---- Sound stores ----


def test_sound_store_is_salvaged_whole(specimen, salvage):
    report, store = salvage(specimen.path)
    assert (report["damage"], report["lost"], report["history_broken"]) == ([], [], False)
    assert snapshot(store) == specimen.state
    assert (report["streams"], report["entries"]) == (4, sum(map(len, entries_of(store).values())))


def test_unfinished_write_is_no_damage(path, salvage):
    with rstream.open(path) as store:
        fill(store, 3)
    (journal,) = journals(path)
    flip(journal, frame_ends(journal.read_bytes())[-1] + 5)
    report, store = salvage(path)
    assert (report["damage"], report["lost"], store.xlen("s")) == ([], [], 3)


def test_writes_after_a_hole_in_unsynced_data_are_announced_and_salvaged(path, tmp_path, salvage):
    with rstream.open(tmp_path / "live", sync="never") as store:
        fill(store, 500)
        wanted = entries_of(store)
        shutil.copytree(tmp_path / "live", path)  # as kill -9 would leave it
    flip_frame(path, 0.5)
    report = check(path)
    assert (report["damage"], report["unsynced_hole"], report["entries"]) == ([], True, 250)
    report, store = salvage(path)
    assert unreported(report, wanted, store) == []
    assert 480 < store.xlen("s") < 500


def test_store_in_use_is_sound_through_its_checkpoints(path, open_store):
    store, stop = open_store(path, sync="everysec"), threading.Event()

    def write():
        while not stop.is_set():
            store.xadd_many("s", [{"n": n} for n in range(200)], maxlen=5000)
            checkpoint(store)

    writer = in_thread(write)
    try:
        reports = [check(path) for _ in range(100)]
    finally:
        stop.set()
    writer.result()
    assert [r for r in reports if r["damage"] or r["lost"] or r["unsynced_hole"]] == []


@pytest.mark.parametrize("exists", [False, True])
def test_path_without_a_store_is_left_as_it_is(path, tmp_path, exists):
    if exists:
        path.mkdir()
    with pytest.raises(rstream.StorageError, match="there is no store"):
        check(path, tmp_path / "salvaged")
    assert list(tmp_path.rglob("*")) == [path] * exists


# ---- Damage anywhere ----


@pytest.mark.parametrize("role", FILES)
def test_flipped_bit_is_found_and_costs_only_what_is_reported(specimen, salvage, role):
    wanted = entries_of(salvage(specimen.path)[1])
    random, file = seeded_random(), specimen.file(role)
    vital, spare = offsets_to_try(file, random)
    for offset in random.sample(vital, 25) + (spare if role.startswith("segment") else []):
        flip(file, offset, random.randrange(8))
        report, store = salvage(specimen.path)
        assert any(file.name in message for message in report["damage"]), offset
        # Nothing names a stream whose whole life was in the lost part of a journal.
        assert {key for key, _ in unreported(report, wanted, store)} <= {b"new"}, offset
        if role == "checkpoint":
            assert (snapshot(store), report["lost"]) == (specimen.state, [])
        restore(specimen.path, specimen.files)


@pytest.mark.parametrize("role", FILES[1:])
@pytest.mark.parametrize("keep", [None, 0, 0.5], ids=["gone", "empty", "halved"])
def test_file_that_is_gone_or_short_costs_only_what_is_reported(specimen, salvage, role, keep):
    wanted, file = entries_of(salvage(specimen.path)[1]), specimen.file(role)
    content = file.read_bytes()
    if keep is None:
        file.unlink()
    else:
        end = max(offsets_to_try(file, seeded_random())[0])
        start = FIRST_FRAME if role.startswith("journal") else 0
        overwrite(file, content[: int(keep * (start + end))])
    report, store = salvage(specimen.path)
    assert any(file.name in message for message in report["damage"])
    assert {key for key, _ in unreported(report, wanted, store)} <= {b"new"}


def test_journal_without_its_header_and_marks_loses_nothing(specimen, salvage):
    journal = specimen.file("journal 2")
    for offset in (0, *MARKS):
        flip(journal, offset)
    report, store = salvage(specimen.path)
    assert (len(report["damage"]), report["lost"], snapshot(store)) == (1, [], specimen.state)


# ---- Sealed nodes ----


def test_damaged_node_costs_its_own_entries(path, salvage):
    sealed_store(path)
    damage_second_node(path)
    report, store = salvage(path)
    assert lost_ranges(report) == [(b"s", "1025-0", "2048-0", 1024)]
    assert store.xrange("s") == [entry(n) for n in [*range(1, 1025), *range(2049, 3073)]]
    assert store.xinfo_stream("s")["max-deleted-entry-id"] == b"2048-0"


def test_loss_follows_its_stream_through_the_journal(path, salvage):
    sealed_store(path)
    with rstream.open(path) as store:
        store.copy("s", "copy")
        store.copy("s", "trimmed past it")
        store.xtrim("trimmed past it", minid=id_of(2049), approximate=False)
        store.rename("s", "renamed")
        store.xtrim("renamed", minid=id_of(1500), approximate=False)
        store.xdel("renamed", id_of(2048))
        store.set_retention("copy", max_bytes=10**9)
    damage_second_node(path)
    with pytest.raises(rstream.CorruptionError, match=f"rstream check {path} --salvage DEST"):
        rstream.open(path)
    report, store = salvage(path)
    assert sorted(lost_ranges(report)) == [
        (key, "1025-0", "2048-0", 1024) for key in (b"copy", b"renamed")
    ]
    assert [store.xlen(key) for key in ("copy", "renamed", "trimmed past it")] == [2048, 1024, 1024]


# ---- Journals ----


def flip_frame(path, share):
    (journal,) = journals(path)
    ends = frame_ends(journal.read_bytes())
    flip(journal, ends[int(share * len(ends))] - 1)


def test_damaged_frame_costs_at_most_a_page_of_the_journal(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 5000)
    flip_frame(path, 0.5)
    report, store = salvage(path)
    ((_, first, last, count),) = lost_ranges(report)
    assert 0 < count == 5000 - store.xlen("s") <= PAGE // 16
    assert (first, last) == ("2500-1", f"{2500 + count}-0")
    assert unreported(report, {b"s": dict(map(entry, range(1, 5001)))}, store) == []


def test_damaged_frame_costs_a_small_store_a_few_entries(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 60)
        wanted = entries_of(store)
    files, (journal,) = contents(path), journals(path)
    for end in frame_ends(journal.read_bytes()):
        flip(journal, end - 1)
        report, store = salvage(path)
        assert unreported(report, wanted, store) == []
        assert 57 <= store.xlen("s") < 60
        restore(path, files)


@pytest.mark.parametrize("same_fields", [False, True])
def test_frames_after_damage_are_kept_if_they_stand_alone_and_else_listed(
    path, salvage, same_fields
):
    with rstream.open(path, sync="never") as store:
        store.xadd("ballast", {"f": bytes(200 * KB)})
        for n in range(40):
            store.xadd(f"s{n}", {"f" if same_fields else f"f{n}": n})
        wanted = entries_of(store)
    flip_frame(path, 10.5 / 41)
    report, store = salvage(path)
    assert [key for key, _ in unreported(report, wanted, store)] == [b"s9"]
    assert report["entries"] == (10 if same_fields else 40)


def test_transaction_that_relies_on_a_lost_frame_is_left_out_whole(path, salvage):
    with rstream.open(path, sync="never") as store:
        store.xadd("ballast", {"f": bytes(200 * KB)})
        store.xadd("a", {"old": 1})
        store.xadd("a", {"new": 2})
        store.pipeline().delete("ballast").xadd("b", {"new": 3}).execute()
        store.xadd("c", {"other": 4})
    flip_frame(path, 2.5 / 5)
    report, store = salvage(path)
    assert [store.xlen(key) for key in ("ballast", "a", "b", "c")] == [1, 1, 0, 1]
    assert (b"b", "0-1", "+", None) in lost_ranges(report)


def test_stream_that_is_not_heard_of_again_may_have_lost_its_end(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 3, name="quiet")
        fill(store, 2000)
    flip_frame(path, 0.5)
    assert (b"quiet", "3-1", "+", None) in lost_ranges(salvage(path)[0])


def test_entries_whose_delivery_is_lost_become_pending_again(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 2000, group="g")
        checkpoint(store)
        for n in range(1, 2001):
            assert read_new(store, f"consumer {n // 50}", count=1) == [entry(n)]
            if n % 2:
                store.xack("s", "g", id_of(n))
    flip_frame(path, 0.5)
    report, store = salvage(path)
    (repeated,) = report["repeated"]
    assert (repeated["group"], report["lost"]) == (b"g", [])
    unacked = {id_of(n) for n in range(2, 2001, 2)}
    assert unacked <= pending(store).keys()
    assert len(pending(store)) <= len(unacked) + repeated["at_most"] < 1200
    assert len(store.xautoclaim("s", "g", "ann", 0, count=2000)[1]) == len(pending(store))


def test_value_that_looks_like_a_journal_is_not_replayed(path, tmp_path, salvage):
    with rstream.open(tmp_path / "other", sync="never") as other:
        fill(other, 2000, name="forged")
    with rstream.open(path) as store:
        store.xadd("s", {"file": journals(tmp_path / "other")[0].read_bytes()})
    flip(journals(path)[0], FIRST_FRAME + 4)
    report, store = salvage(path)
    assert report["history_broken"]
    assert store.keys() == []


def churn(store, random, steps):
    """Random changes of every kind. Returns all entries that have ever been in any stream."""
    seen = {}
    for n in range(1, steps):
        key, other = random.sample("abc", 2)
        group, consumer = random.choice("gh"), random.choice("xyz")
        fields = {random.choice([b"f", b"g"]): b"%d" % n}
        command = random.choice(
            [
                ("DEL", key),
                ("RENAME", key, other),
                ("COPY", key, other, "REPLACE"),
                ("XTRIM", key, "MAXLEN", 20),
                ("XDEL", key, id_of(n - 1), id_of(n - 2)),
                ("XSETID", key, id_of(n - 3)),
                ("XGROUP", "DESTROY", key, group),
                ("XGROUP", "DELCONSUMER", key, group, consumer),
                *[("XGROUP", "CREATE", key, group, "0", "MKSTREAM")] * 9,
                *[("XREADGROUP", "GROUP", group, consumer, "COUNT", 2, "STREAMS", key, ">")] * 20,
                *[("XACK", key, group, *map(id_of, range(max(n - 9, 1), n)))] * 9,
                *[("XADD", key, id_of(n), *next(iter(fields.items())))] * 50,
            ]
        )
        try:
            store.execute_command(*command)
        except rstream.ResponseError:
            continue
        seen[id_of(n)] = fields
    return seen


def test_any_history_is_taken_up_again_after_any_page_is_wiped(path, salvage):
    with rstream.open(path, sync="never") as store:
        seen = churn(store, seeded_random(), 6000)
        wanted = entries_of(store)
    (journal,) = journals(path)
    content = journal.read_bytes()
    for start in range(FIRST_FRAME, frame_ends(content)[-1] - 4 * PAGE, PAGE):
        overwrite(journal, content[:start] + bytes(PAGE) + content[start + PAGE :])
        report, store = salvage(path)
        assert len(report["damage"]) == 1, start
        assert unreported(report, wanted, store) == []
        for entries in entries_of(store).values():
            assert entries.items() <= seen.items()


def test_delayed_entry_admitted_after_a_loss_waits_again(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 1000, name="ballast")
        store.xadd_delayed("s", {"f": "v"}, delay=0.01)
        ((_, [(id, fields)]),) = store.xread({"s": 0}, block=0)
    flip_frame(path, 0.1)
    report, store = salvage(path)
    assert (b"s", id.decode(), id.decode(), 1) in lost_ranges(report)
    assert store.xread({"s": id}, block=0)[0][1][0][1] == fields


# ---- No checkpoint ----


@pytest.mark.parametrize("harm", ["gone", "zeros"])
def test_entries_outlive_their_checkpoint(path, salvage, harm):
    with rstream.open(path, sync="never") as store:
        fill(store, 3000, group="g")
        fill(store, 2 * NODE_ENTRIES + 2, name="with a short tail")
        read_new(store, count=10)
        checkpoint(store)
        store.xadd("with a short tail", {"n": "new"}, id=id_of(5000))
        start_next_journal(store, path)
        read_new(store, count=1)
        wanted = entries_of(store)
    if harm == "gone":
        (path / "checkpoint").unlink()
    else:
        overwrite(path / "checkpoint", bytes(2 * PAGE))
    report, store = salvage(path)
    assert report["checkpoint_lost"]
    assert lost_ranges(report) == [(b"with a short tail", "2048-1", "2050-0", 2)]
    assert unreported(report, wanted, store) == []
    assert (list(pending(store)), read_new(store, count=1)) == ([id_of(11)], [entry(12)])


def test_without_a_checkpoint_a_damaged_node_is_listed_by_its_neighbours(path, salvage):
    sealed_store(path)
    damage_second_node(path)
    (path / "checkpoint").unlink()
    before, lost, after = lost_ranges(salvage(path)[0])
    assert lost == (b"s", "1024-1", f"2048-{2**64 - 1}", None)
    assert (before[1:3], after[1:3]) == (("0-1", f"0-{2**64 - 1}"), ("3072-1", "+"))


def test_without_a_checkpoint_the_newer_of_two_nodes_is_kept(path, salvage):
    with rstream.open(path, sync="never") as store:
        fill(store, 8 * NODE_ENTRIES)
        checkpoint(store)
        store.xdel("s", *map(id_of, range(2, 1000)))
        checkpoint(store)
        wanted = store.xrange("s")
    assert len(segments(path)) == 2
    (path / "checkpoint").unlink()
    assert salvage(path)[1].xrange("s") == wanted
