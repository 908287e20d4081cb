"""Each test here runs on a store in its own process, on `rstream serve`, and on a real Redis."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest
import redis
import redis.asyncio

from rstream.redis_py import AsyncConnection, Connection
from support.redis_cluster import redis_on_a_port
from support.waiting import PATIENCE


@dataclass
class BackEnd:
    """An empty store or Redis, and what makes redis-py reach it."""

    url: str
    options: dict = field(default_factory=dict)
    async_options: dict = field(default_factory=dict)
    clients: ExitStack = field(default_factory=ExitStack)

    def client(self, **options):
        """Return a client that is closed when the test ends."""
        options = {"socket_timeout": PATIENCE, **self.options, **options}
        return self.clients.enter_context(redis.Redis.from_url(self.url, **options))

    def async_client(self, **options):
        # Before redis-py 8.2, `from_url` prefers the URL's connection class to the one given.
        address = redis.asyncio.connection.parse_url(self.url)
        options = {"socket_timeout": PATIENCE, **address, **self.async_options, **options}
        return redis.asyncio.Redis.from_pool(redis.asyncio.ConnectionPool(**options))


@pytest.fixture(scope="session")
def redis_url(server):  # which skips if there is no redis-server
    with redis_on_a_port() as url:
        yield url


@pytest.fixture(params=["embedded", "served", "redis"])
def back_end(request, open_store, store_path):
    if request.param == "embedded":
        store = open_store(store_path)
        back_end = BackEnd(
            f"unix://{store_path}/unused",
            {"connection_class": Connection.to(store)},
            {"connection_class": AsyncConnection.to(store)},
        )
    else:
        back_end = BackEnd(request.getfixturevalue(f"{request.param}_url"))
    with back_end.clients:
        back_end.client().flushall()
        yield back_end
