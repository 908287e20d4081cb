"""Looking at a store's directory, and making checkpoints in it on demand."""

import os
import random
from contextlib import suppress

import pytest

import rstream
from support.waiting import wait_until

KB, MB = 2**10, 2**20
HEADER_SIZE = 32
MARKS = (512, 1024)  # where a journal keeps the two copies of its synced mark
MARK_SIZE = 12
FIRST_FRAME = 4096


def seeded_random():
    """A generator whose seed is printed, and can be chosen with RSTREAM_SEED."""
    seed = int(os.environ.get("RSTREAM_SEED", "1"))
    print(f"RSTREAM_SEED={seed}")
    return random.Random(seed)


def checkpoint(store):
    wait_until(store._handle.compact)


def start_next_journal(store, path):
    """Close the journal and leave it in use, by obstructing the checkpoint that would absorb it."""
    obstacle = path / "checkpoint.next"
    obstacle.mkdir()
    with pytest.raises(rstream.StorageError, match=obstacle.name):
        checkpoint(store)
    obstacle.rmdir()


def journals(path):
    return sorted(path.glob("journal-*"))


def segments(path):
    return sorted(path.glob("segment-*"))


def contents(path):
    """The bytes of every file by its name, but for the two that hold nothing lasting."""
    return {f.name: f.read_bytes() for f in path.iterdir() if f.name not in ("control", "reserve")}


def restore(path, files):
    """Make `contents(path)` equal to `files`."""
    present = contents(path)
    for name in present.keys() - files.keys():
        (path / name).unlink()
    for name, content in files.items():
        if present.get(name) != content:
            overwrite(path / name, content)


def overwrite(file, content):
    """`write_bytes` without first emptying the file, which makes ext4 flush it."""
    file.touch()
    with file.open("r+b") as out:
        out.write(content)
        out.truncate()


def flip(file, offset, bit=0):
    with file.open("r+b", buffering=0) as out:
        (byte,) = os.pread(out.fileno(), 1, offset)
        os.pwrite(out.fileno(), bytes([byte ^ 1 << bit]), offset)


def frame_ends(journal):
    """The offset after each frame in the bytes of a sound journal."""
    ends, offset = [], FIRST_FRAME
    while size := int.from_bytes(journal[offset + 4 : offset + 8], "little") & 0x7FFFFFFF:
        offset += 8 + size
        ends.append(offset)
    return ends


def labels_start(segment):
    """Where the nodes end in the bytes of a sound segment."""
    return int.from_bytes(segment[-12:-4], "little")


def disk_usage(path):
    """The bytes allocated to the files of a store, which may be in use."""
    total = 0
    for file in path.iterdir():
        with suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total
