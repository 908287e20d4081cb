"""Which directories may hold a store, and who may use its files."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

import rstream
from support.interpreter import run_python
from support.store_files import checkpoint
from support.streams import fill

STATFS_MOCK = """
#include <stdlib.h>
#include <sys/vfs.h>

int fstatfs(int fd, struct statfs *out) {
    *out = (struct statfs){.f_type = strtoul(getenv("MOCK_F_TYPE"), NULL, 0)};
    return 0;
}

/* The name that glibc gives it in a build for large files. */
int fstatfs64(int fd, struct statfs *out) __attribute__((alias("fstatfs")));
"""


def use(path):
    """Leave a store with a file of every kind."""
    with rstream.open(path, sync="never") as store:
        fill(store, 2000, name=f"s{store.dbsize()}")
        checkpoint(store)
        store._handle.verify()


def rights(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(params=[0o000, 0o022, 0o077], ids="umask {:03o}".format)
def _umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


@pytest.mark.parametrize("name", ["notes.txt", "checkpoint", "journal-1", "reserve"])
def test_file_of_somebody_else_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("a file that has nothing to do with any store")
    with pytest.raises(rstream.StorageError, match=str(tmp_path)):
        rstream.open(tmp_path)
    assert (tmp_path / name).read_text() == "a file that has nothing to do with any store"
    assert set(os.listdir(tmp_path)) <= {name, "control"}


def test_fresh_volume_counts_as_empty(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".DS_Store").touch()
    use(tmp_path)


def test_other_files_beside_a_store_are_left_alone(tmp_path):
    use(tmp_path)
    strangers = ["README", "segment-2", "journal-0000000001.bak", "checkpoint.old", "torn-1-4096"]
    for name in strangers:
        (tmp_path / name).write_text(name)
    use(tmp_path)
    assert [(tmp_path / name).read_text() for name in strangers] == strangers


@pytest.mark.usefixtures("_umask")
def test_new_store_is_private_to_its_owner(tmp_path):
    use(tmp_path / "store")
    assert rights(tmp_path / "store") == 0o700
    assert {rights(file) for file in (tmp_path / "store").iterdir()} == {0o600}


@pytest.mark.usefixtures("_umask")
def test_directory_made_for_a_group_gives_it_every_file(tmp_path):
    tmp_path.chmod(0o770)
    use(tmp_path)
    assert rights(tmp_path) == 0o770
    assert {rights(file) for file in tmp_path.iterdir()} == {0o660}


@pytest.mark.parametrize("pattern", [".", "control", "checkpoint", "journal-*", "segment-*"])
def test_lack_of_rights_is_not_called_damage(tmp_path, pattern):
    program = """
        import errno, os, sys, rstream
        os.chdir(sys.argv[1])
        if os.geteuid() == 0:  # whom no rights would stop
            for name in ["store", *(f"store/{name}" for name in os.listdir("store"))]:
                os.chown(name, 65534, -1)
            os.setuid(65534)
        try:
            rstream.open("store")
        except rstream.StorageError as error:
            print(type(error).__name__, errno.errorcode[error.errno], error.strerror)
    """
    tmp_path.chmod(0o711)
    path = tmp_path / "store"
    use(path)
    file = path if pattern == "." else next(path.glob(pattern))
    file.chmod(0)
    report = run_python(program, tmp_path)
    file.chmod(0o700)
    assert report.startswith("StorageError EACCES")
    assert f"{file.relative_to(tmp_path)}: " in report
    use(path)


@pytest.fixture(scope="module")
def statfs_mock(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("network file systems were NOT tested: that needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("mock") / "statfs.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=STATFS_MOCK, text=True, check=True)
    return library


@pytest.mark.parametrize(
    ("f_type", "is_local"),
    [(0x6969, False), (0xFF534D42, False), (0xFE534D42, False), (0x9123683E, True)],
    ids=["NFS", "CIFS", "SMB2", "Btrfs"],
)
def test_only_network_file_systems_are_refused(
    tmp_path, monkeypatch, statfs_mock, f_type, is_local
):
    program = """
        import sys, rstream
        try:
            with rstream.open(sys.argv[1]) as store:
                store.xadd("s", {"f": "v"})
                store._handle.verify()
        except rstream.StorageError as error:
            print(error)
    """
    monkeypatch.setenv("LD_PRELOAD", f"{os.environ.get('LD_PRELOAD', '')} {statfs_mock}")
    monkeypatch.setenv("MOCK_F_TYPE", hex(f_type))
    report = run_python(program, tmp_path)
    if is_local:
        assert report == ""
    else:
        assert report.startswith(f"{tmp_path} is on a network file system")
        assert os.listdir(tmp_path) == []
