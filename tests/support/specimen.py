"""A small closed store with every kind of file and state, for tests to damage."""

from dataclasses import dataclass
from pathlib import Path

import rstream
from support.store_files import (
    FIRST_FRAME,
    HEADER_SIZE,
    KB,
    MARK_SIZE,
    MARKS,
    checkpoint,
    contents,
    frame_ends,
    journals,
    labels_start,
    restore,
    segments,
    start_next_journal,
)
from support.streams import AHEAD_OF_THE_CLOCK, id_of, read_new, snapshot

FILES = ["checkpoint", *(f"segment {n}" for n in range(3)), *(f"journal {n}" for n in range(3))]
SAMPLE = 100  # offsets, from the part of a file that is not tried byte by byte
SMALL_FILE = 2 * KB


def add(store, numbers, name="s"):
    for n in numbers:
        fields = {"n": n, "price": f"{n % 17}.25", "kind": "abc"[n % 3], "note": f"{n:x} said " * 8}
        store.xadd(name, fields, id=id_of(n))


def build(path):
    """Make a closed store with three segments, three journals, and every kind of state."""
    with rstream.open(path, sync="never") as store:
        add(store, range(1, 71))
        checkpoint(store)
        add(store, range(71, 141))
        checkpoint(store)
        add(store, range(1, 71), "untouched")  # by the journals, so opening never reads its node
        add(store, range(141, 143))
        store.xdel("s", id_of(9), id_of(80))
        store.xtrim("s", minid=id_of(3), approximate=False)
        store.xgroup_create("s", "g", id="0")
        read_new(store, "ann", count=12)
        store.xadd("brief", {"f": "v"}, idmp=("producer", "token"))
        store.pexpireat("brief", AHEAD_OF_THE_CLOCK)
        checkpoint(store)

        add(store, [143])
        store.xack("s", "g", id_of(4), id_of(5))
        start_next_journal(store, path)
        store.pipeline().xdel("s", id_of(100)).xadd("new", {"f": "v"}).execute()
        read_new(store, "bob", count=3)
        start_next_journal(store, path)
        store.xclaim("s", "g", "bob", 0, [id_of(6)])
        add(store, [144])
        store._handle.verify()
        return snapshot(store)


@dataclass
class Specimen:
    path: Path
    state: dict
    files: dict

    def file(self, role):
        kind, _, index = role.partition(" ")
        return sorted(self.path.glob(f"{kind}*"))[int(index or 0)]

    def read(self):
        """Read everything, and undo the damage. Returns the error, or None if all was right."""
        damaged = contents(self.path)
        try:
            with rstream.open(self.path, sync="never") as store:
                assert snapshot(store) == self.state, "wrong data was served"
                store._handle.verify()
        except rstream.CorruptionError as error:
            assert contents(self.path) == damaged, "a damaged store was changed"
            return str(error)
        finally:
            restore(self.path, self.files)
        return None


def make_specimen(tmp_path):
    path = tmp_path / "store"
    specimen = Specimen(path, build(path), contents(path))
    assert (len(segments(path)), len(journals(path))) == (3, 3)
    assert specimen.read() is None
    return specimen


def offsets_to_try(file, random):
    """Offsets where damage must be reported, and others where the data does not depend on it."""
    content = file.read_bytes()
    if file.name.startswith("journal"):
        end = frame_ends(content)[-1]
        marks = [mark + n for mark in MARKS for n in range(MARK_SIZE)]
        padding = random.sample(range(HEADER_SIZE, FIRST_FRAME), SAMPLE // 10)
        zeros = [*range(end, end + 9), *random.sample(range(end, len(content)), SAMPLE // 10)]
        return [*range(HEADER_SIZE), *range(FIRST_FRAME, end)], marks + padding + zeros
    end = labels_start(content) if file.name.startswith("segment") else len(content)
    start = range(min(end, SMALL_FILE))
    rest = range(len(start), end)
    sample = random.sample(rest, min(len(rest), SAMPLE))
    return [*start, *sample, end - 1], list(range(end, len(content)))
