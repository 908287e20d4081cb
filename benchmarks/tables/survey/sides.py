"""A running rstream or Redis, with a plain client to prepare and check it."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import redis

import rstream
from benchmarks.peers import persistence
from benchmarks.processes import Connect
from rstream._types import SyncMode
from support.redis_server import redis_server
from support.serving import serving

PROCESSES = 4


@dataclass(frozen=True, slots=True)
class Side:
    client: Any
    connect: Connect
    socket_path: str | None  # unless it is embedded
    store: Any  # None for Redis
    directory: str  # for scratch files
    processes: ProcessPoolExecutor  # which starts them when first used

    def seal(self) -> None:
        """Do now what rstream does in the background to all but the newest entries."""
        while self.store is not None and not self.store._handle.compact():
            pass


@contextmanager
def start(
    name: str, sync: SyncMode | None, served: bool, processes: ProcessPoolExecutor
) -> Iterator[Side]:
    """Start an empty side, in memory if `sync` is None."""
    with ExitStack() as stack:
        directory = stack.enter_context(TemporaryDirectory())
        path, socket_path, store = f"{directory}/store", None, None
        connect: Connect
        if name == "redis":
            server = stack.enter_context(redis_server(*(persistence(sync) if sync else ())))
            socket_path = server.socket_path
        else:
            connect = partial(rstream.open, path, sync=sync) if sync else rstream.open
            store = stack.enter_context(connect())
            if served:
                socket_path = f"{directory}/socket"
                stack.enter_context(serving(path, "--unixsocket", socket_path, "--sync", sync))
        client = store
        if socket_path:
            connect = partial(redis.Redis, unix_socket_path=socket_path)
            client = stack.enter_context(connect())
        yield Side(client, connect, socket_path, store, directory, processes)
