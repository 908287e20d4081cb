from contextlib import closing

import pytest

from support.migration import Side


@pytest.fixture
def local(store_path):
    """An empty store: its `address` for the command, and a `client` for the test."""
    with closing(Side(store_path)) as side:
        yield side


@pytest.fixture(params=["store", "redis", "cluster"])
def anywhere(request):
    """The same, on each back end in turn."""
    if request.param == "store":
        yield request.getfixturevalue("local")
        return
    if request.param == "redis":
        url = f"unix://{request.getfixturevalue('server').socket_path}"
    else:
        url = request.getfixturevalue("cluster").url
    with closing(Side(url)) as side:
        side.client.flushall()
        yield side
