"""Each test here runs on every back end that it can."""

from contextlib import ExitStack

import pytest

import rstream
from support.workers import Bench

SHARED = ["disk", "served", "redis", "cluster"]


@pytest.fixture
def make_bench(request, open_store, store_path, spawn):
    def make_bench(kind, **options):
        if kind == "memory":
            client, url = open_store(**options), None
        elif kind == "disk":
            client, url = open_store(store_path, sync="everysec", **options), str(store_path)
        elif kind == "served":
            url = request.getfixturevalue("served_url")
            client = ending.enter_context(rstream.connect(url, **options))
            client.flushall()
        else:
            service = request.getfixturevalue("server" if kind == "redis" else "cluster")
            client = ending.enter_context(service.client(**options))
            client.flushall()
            url = f"unix://{service.socket_path}" if kind == "redis" else service.url
        bench = Bench(client, url, spawn)
        ending.callback(bench.close)
        return bench

    with ExitStack() as ending:
        yield make_bench


@pytest.fixture(params=["memory", *SHARED])
def kind(request):
    return request.param


@pytest.fixture
def bench(make_bench, kind):
    return make_bench(kind)


@pytest.fixture(params=SHARED)
def shared(request, make_bench):
    """A back end that other processes can reach."""
    return make_bench(request.param)
