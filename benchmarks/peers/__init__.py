"""The systems that are compared, by name."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import rstream
from benchmarks.peers.base import Peer
from benchmarks.peers.burner import BurnerPeer
from benchmarks.peers.redis_api import PipelinedRedisPeer, RedisApiPeer, RedisPeer, RstreamPeer
from benchmarks.peers.sqlite import SqlitePeer
from rstream._types import SyncMode
from support.redis_server import is_installed, redis_server

NAMES = ("rstream", "redis", "redis-pipelined", "burner", "sqlite")


def what_is_missing(name: str) -> str | None:
    """Name what has to be installed before the peer can run, if anything."""
    if name.startswith("redis") and not is_installed():
        return "redis-server"
    if name.startswith("redis") and not find_spec("hiredis"):
        return "hiredis"
    if name == "burner" and not find_spec("burner_redis"):
        return "burner-redis"
    return None


@contextmanager
def in_memory(name: str) -> Iterator[Peer]:
    """Start an empty peer that persists nothing."""
    match name:
        case "rstream":
            with rstream.open() as store:
                yield RstreamPeer(store)
        case "redis" | "redis-pipelined":
            with redis_server() as server, server.client() as client:
                yield RedisPeer(client) if name == "redis" else PipelinedRedisPeer(client)
        case "burner":
            with closing(asyncio.new_event_loop()) as loop:
                yield BurnerPeer(loop)
        case "sqlite":
            with closing(sqlite3.connect(":memory:")) as connection:
                yield SqlitePeer(connection)
        case _:
            raise ValueError(f"no peer is named {name!r}")


def persistence(sync: str) -> list[str]:
    """Return the server's arguments for the durability of a store's sync mode."""
    return ["--appendonly", "yes", "--appendfsync", {"never": "no"}.get(sync, sync)]


@contextmanager
def on_disk(name: str, sync: SyncMode) -> Iterator[RedisApiPeer]:
    """Start an empty rstream or Redis, both with their files in the temporary directory."""
    if name == "rstream":
        with TemporaryDirectory() as directory, rstream.open(directory, sync=sync) as store:
            yield RstreamPeer(store)
    else:
        with redis_server(*persistence(sync)) as server, server.client() as client:
            yield RedisPeer(client) if name == "redis" else PipelinedRedisPeer(client)
