"""Fixtures for all tests.

For a longer search, which also shrinks what it finds:

    pytest --hypothesis-profile=thorough --timeout=0
"""

import os
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rstream
from rstream._engine import upkeep
from support import redis_server
from support.prerequisites import NO_NODE, NO_PROMTOOL, NO_REDIS, require
from support.processes import Fork, Peer
from support.redis_cluster import redis_cluster
from support.serving import serving

# By default every run tries the same examples. A thorough one tries new ones, and prints its seed
# if it fails.
_UNHURRIED = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("seeded", _UNHURRIED, derandomize=True)
settings.register_profile("thorough", _UNHURRIED, derandomize=False, max_examples=2000)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=120, help="the least that the kill test deals")
    parser.addoption("--kill-seed", type=int, default=1, help="the seed of the kill test")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if item.path.parent.name == "storage" or parameters.get("any_store") == "disk":
            item.add_marker(pytest.mark.storage)


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", ())
    for complaint in NO_REDIS, NO_NODE, NO_PROMTOOL:
        if any(complaint in str(test.longrepr) for test in skipped):
            terminalreporter.write_sep("!", complaint, red=True, bold=True)


def _verify_unless_closed(store):
    try:
        store._handle.verify()
    except rstream.StorageError as error:
        if "the store is closed" not in str(error):
            raise


def _verify_files(path):
    if path.exists():
        if (path / "checkpoint").exists():  # before recovery has tidied up
            assert upkeep.check(path)["damage"] == []
        with rstream.open(path) as store:
            store._handle.verify()


@pytest.fixture
def scratch():
    """A working directory, in memory where possible, for tests that need no sync to be real."""
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as path:
        yield Path(path)


@pytest.fixture
def ctrl_c():
    """A function that presses Ctrl-C, which works even if a shell's `&` has had it ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def store_path(request, tmp_path):
    """Where to put a store, which is checked when the test ends, whoever opened it."""
    yield tmp_path / "store"
    if not request.node.get_closest_marker("damages_store"):
        _verify_files(tmp_path / "store")


@pytest.fixture
def open_store(request):
    """`rstream.open`. When the test ends each store is checked, closed, and checked from disk."""
    checked = not request.node.get_closest_marker("damages_store")

    def open_store(path=":memory:", **options):
        store = rstream.open(path, **options)
        if checked and path != ":memory:":
            ending.callback(_verify_files, Path(os.fsdecode(path)).resolve())
        ending.enter_context(store)
        if checked:
            ending.callback(_verify_unless_closed, store)
        return store

    with ExitStack() as ending:
        yield open_store


@pytest.fixture
def children(store_path, open_store):
    """Processes to kill when the test ends: before the checks, which a stalled one would block."""
    children = []
    yield children
    for child in reversed(children):
        child.kill()


@pytest.fixture
def spawn(children):
    """A function that starts a `Peer`. Given a path, the peer opens it as `store`."""

    def spawn(path=None, *, sync="always", **options):
        children.append(peer := Peer(**options))
        if path is not None:
            peer.run("store = rstream.open(path, sync=sync)", path=str(path), sync=sync)
        return peer

    return spawn


@pytest.fixture
def fork(children):
    """A function that starts a `Fork`."""

    def fork(function):
        children.append(child := Fork(function))
        return child

    return fork


@pytest.fixture
def store(open_store):
    """An empty store in memory."""
    return open_store()


@pytest.fixture(params=["memory", "disk"])
def any_store(request, open_store, tmp_path):
    """An empty store in memory, then one on disk."""
    return open_store() if request.param == "memory" else open_store(tmp_path / "store")


@pytest.fixture(scope="session")
def server():
    """A private redis-server."""
    require(redis_server.is_installed(), NO_REDIS)
    with redis_server.redis_server() as running:
        yield running


@pytest.fixture(scope="session")
def cluster(server):  # which skips if there is no redis-server
    """A private Redis Cluster, which each test empties before using it."""
    with redis_cluster() as running:
        yield running


@pytest.fixture(scope="session")
def served_url(tmp_path_factory):
    """The address of a private `rstream serve`."""
    with serving(tmp_path_factory.mktemp("served"), "--bind", "127.0.0.1", "--port", 0) as running:
        yield running.url


@pytest.fixture
def oracle(server):
    """redis-py, connected to an empty Redis."""
    with server.client() as client:
        client.flushall()
        yield client


@pytest.fixture(params=["store", "oracle"], ids=["rstream", "redis"])
def client(request):
    """A store, then a real Redis, which checks the test itself. For what Redis 7.0 does too."""
    return request.getfixturevalue(request.param)
