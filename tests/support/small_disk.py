"""Small file systems that a test can really fill.

Each is mounted in the private namespace of a child process, and reached through /proc/PID/root. So
nothing else sees it, and it goes away with that child, even if the tests are killed.
"""

import errno
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

_MOUNT_AND_WAIT = 'mount "$@" && echo mounted && exec cat'


class Disk:
    def __init__(self, root):
        self.root = root
        self.store = root / "store"
        self._hog = root / "hog"

    def free_bytes(self):
        status = os.statvfs(self.root)
        return status.f_bavail * status.f_frsize

    def take_all_free_space(self):
        """Let a file that is not the store's grow until not one more block fits."""
        with self._hog.open("ab", buffering=0) as hog:
            for size in (2**20, 2**15, 2**10):
                try:
                    while True:
                        os.posix_fallocate(hog.fileno(), hog.seek(0, os.SEEK_END), size)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise

    def give_space_back(self):
        self._hog.unlink()


@contextmanager
def small_disk(kind, size, directory):
    """An empty "tmpfs" or "ext4" of `size` bytes. Skips the test where that cannot be had."""

    def skip(reason):
        pytest.skip(f"a full {kind} was NOT tested: {reason}")

    for tool in ["unshare", "mount"] + ["mkfs.ext4"] * (kind == "ext4"):
        if not shutil.which(tool):
            skip(f"{tool} is not on PATH")
    point = directory / "disk"
    point.mkdir()
    if kind == "tmpfs":
        source = ["-t", "tmpfs", "-o", f"size={size}", "tmpfs"]
    else:
        image = directory / "disk.img"
        with image.open("wb") as file:
            file.truncate(size)
        subprocess.run(
            ["mkfs.ext4", "-q", "-b4096", "-m0", "-N256", image], check=True, capture_output=True
        )
        source = ["-o", "loop", image]

    unshare = ["unshare", "-m" if kind == "ext4" else "-Urm"]  # only root may mount an image
    command = [*unshare, "sh", "-c", _MOUNT_AND_WAIT, "sh", *source, point]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as holder:
        if not holder.stdout.readline():
            skip(holder.stderr.read().strip())
        yield Disk(Path(f"/proc/{holder.pid}/root{point}"))
