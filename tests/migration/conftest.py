from contextlib import ExitStack, closing
from itertools import count

import pytest

from support.migration import Side
from support.redis_server import redis_server


@pytest.fixture
def side(request, tmp_path):
    """A function that gives an empty "store", "redis" or "cluster". A Redis has a `pid`."""
    numbers = count()

    def side(kind):
        if kind == "store":
            return stack.enter_context(closing(Side(tmp_path / f"store{next(numbers)}")))
        if kind == "cluster":
            made = Side(request.getfixturevalue("cluster").url)
            made.client.flushall()
        else:
            request.getfixturevalue("server")  # skips the test if there is no Redis
            server = stack.enter_context(redis_server())
            made = Side(f"unix://{server.socket_path}")
            made.pid = server.pid
        return stack.enter_context(closing(made))

    with ExitStack() as stack:
        yield side
