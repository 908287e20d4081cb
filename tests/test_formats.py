"""What format version 1 stored opens, whole, in every later release.

If one of these fails, the change has broken users' stores. Raise RS_FORMAT_VERSION, keep reading
the old format, and add a new folder beside tests/formats/version-1. Never edit that one.
"""

import json
import shutil
from pathlib import Path

import pytest

from rstream._engine import upkeep
from support.store_files import checkpoint, overwrite
from support.version_1 import COLUMNS, ENTRIES, FUTURE, details

pytestmark = pytest.mark.storage

VERSION_1 = Path(__file__).parent / "formats" / "version-1"


@pytest.fixture(params=ENTRIES)
def name(request):
    return request.param


def copy_of(name, tmp_path):
    return Path(shutil.copytree(VERSION_1 / name, tmp_path / name))


def assert_whole(store, name):
    assert details(store) == json.loads((VERSION_1 / f"{name}.json").read_text())
    assert sorted(store.keys()) == sorted(ENTRIES[name])
    for key, entries in ENTRIES[name].items():
        assert store.execute_command("XRANGE", key, "-", "+") == list(map(list, entries.items()))


def test_store_opens_whole_and_stays_so_in_a_new_checkpoint(name, tmp_path, open_store):
    path = copy_of(name, tmp_path)
    assert upkeep.check(path)["damage"] == []
    with open_store(path) as store:
        assert_whole(store, name)
        checkpoint(store)
    assert_whole(open_store(path), name)


def test_checkpoint_of_one_copy_opens_whole(tmp_path, open_store):
    path = copy_of("main", tmp_path)
    content = (path / "checkpoint").read_bytes()
    overwrite(path / "checkpoint", content[: len(content) // 2])
    assert_whole(open_store(path), "main")


def test_labels_of_segments_lead_to_their_nodes(tmp_path, open_store):
    path = copy_of("main", tmp_path)
    (path / "checkpoint").unlink()
    upkeep.check(path, tmp_path / "salvaged")
    store = open_store(tmp_path / "salvaged")
    for key in b"columns", b"shapes", b"long":
        assert dict(store.execute_command("XRANGE", key, "-", "+")) == ENTRIES["main"][key]


def test_sealed_node_reads_by_column(tmp_path, open_store):
    store, names = open_store(copy_of("main", tmp_path)), next(iter(COLUMNS.values()))[::2]
    batch = store.xrange_columns("columns", schema=dict.fromkeys(names, bytes))
    for place, name in enumerate(names):
        assert batch[name].tolist() == [fields[2 * place + 1] for fields in COLUMNS.values()]


@pytest.mark.parametrize("key", ["in checkpoint", "in journal"])
def test_idempotent_producer_is_recognised(tmp_path, open_store, key):
    store = open_store(copy_of("main", tmp_path))
    assert store.xadd(key, {"f": "other"}, idmp=("producer", "token")) == b"%d-1" % FUTURE
    assert store.xadd(key, {"f": "auto"}, idmpauto="producer") == b"%d-2" % FUTURE
