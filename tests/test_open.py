"""Opening and closing a store."""

import os

import pytest

import rstream
from support.streams import entry, fill, pending, read_new, snapshot


def test_stores_in_memory_are_separate_and_leave_no_files(open_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(open_store(), 1)
    assert open_store(":memory:").keys() == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "spell", [str, os.fsencode, lambda path: path], ids=["str", "bytes", "Path"]
)
def test_path_may_be_text_bytes_or_path_like(tmp_path, spell):
    with rstream.open(spell(tmp_path / "événements")) as store:
        fill(store, 1)
    with rstream.open(tmp_path / "événements") as store:
        assert store.xrange("s") == [entry(1)]


@pytest.mark.parametrize(
    ("path", "error"), [(None, TypeError), (3, TypeError), ("", ValueError), ("a\0b", ValueError)]
)
def test_unset_or_impossible_path_does_not_mean_memory(path, error):
    with pytest.raises(error, match="path must name a directory"):
        rstream.open(path)


@pytest.mark.parametrize("sync", ["no", "ALWAYS", True, None])
def test_unknown_sync_mode_is_refused_before_anything_is_created(tmp_path, sync):
    with pytest.raises(ValueError, match="'always', 'everysec' or 'never'"):
        rstream.open(tmp_path / "store", sync=sync)
    assert list(tmp_path.iterdir()) == []


def test_directory_that_holds_other_things_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(rstream.StorageError, match=tmp_path.name):
            rstream.open(path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("sync", ["always", "everysec", "never"])
def test_group_carries_on_after_reopening(tmp_path, sync):
    with rstream.open(tmp_path, sync=sync) as store:
        fill(store, 3, group="g")
        read_new(store, count=2)
        store.sync()
        store.xack("s", "g", "1-0")
        before = snapshot(store)
    with rstream.open(tmp_path) as store:
        assert snapshot(store) == before
        assert pending(store) == {b"2-0": (b"ann", 1)}
        assert read_new(store) == [entry(3)]


def test_relative_path_keeps_its_meaning_when_the_directory_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with rstream.open("store") as store:
        monkeypatch.chdir(tmp_path.parent)
        fill(store, 3000)
    with rstream.open(tmp_path / "store") as store:
        assert store.xlen("s") == 3000


def test_closed_store_refuses_every_call_but_close(any_store):
    store = any_store
    fill(store, 1)
    pipeline, client = store.pipeline().xlen("s"), store.client()
    with store:
        pass
    store.close()
    for call in (
        lambda: store.xadd("s", {"f": "v"}),
        lambda: store.xrange("s"),
        lambda: store.xread({"s": "$"}, block=0),
        lambda: list(store.scan_iter()),
        lambda: client.execute_command("XLEN", "s"),
        pipeline.execute,
        store.ping,
        store.sync,
    ):
        with pytest.raises(rstream.StorageError, match="closed"):
            call()


def test_pipeline_and_client_keep_their_store_alive():
    assert rstream.open().pipeline().xlen("s").execute() == [0]
    assert rstream.open().client().execute_command("XLEN", "s") == 0


@pytest.mark.parametrize("generic", [rstream.Store, rstream.Pipeline])
def test_annotations_that_the_stubs_allow_work_at_run_time(generic):
    assert generic[str] | None


def test_missing_parent_directory_is_named_and_not_made(tmp_path):
    with pytest.raises(rstream.StorageError, match="its parent directory does not exist"):
        rstream.open(tmp_path / "typo" / "events")
    assert list(tmp_path.iterdir()) == []
