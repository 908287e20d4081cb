"""Fixtures for all tests.

For a longer search, which also shrinks what it finds:

    pytest --hypothesis-profile=thorough --timeout=0
"""

import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

import rstream
from support import redis_server

NO_REDIS = "redis-server is not on PATH, so rstream was NOT compared with a real Redis"

# By default every run tries the same examples. A thorough one tries new ones, and prints its seed
# if it fails.
_UNHURRIED = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("seeded", _UNHURRIED, derandomize=True)
settings.register_profile("thorough", _UNHURRIED, derandomize=False, max_examples=2000)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    if any(NO_REDIS in str(test.longrepr) for test in terminalreporter.stats.get("skipped", ())):
        terminalreporter.write_sep("!", NO_REDIS, red=True, bold=True)


@pytest.fixture
def open_store():
    """`rstream.open`, for stores that are closed when the test ends."""
    with ExitStack() as stores:
        yield lambda *args, **options: stores.enter_context(rstream.open(*args, **options))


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
    if not redis_server.is_installed():
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(NO_REDIS, pytrace=False)
        pytest.skip(NO_REDIS)
    with redis_server.redis_server() as running:
        yield running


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
