"""Work in other processes, and stores that they can share."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import redis

import rstream
from benchmarks.peers import persistence
from support.redis_server import redis_server

Result = TypeVar("Result")
Connect = Callable[[], Any]  # can be sent to another process, and returns a client there


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def in_fresh_process(function: Callable[..., Result], *arguments: object) -> Result:
    with fresh_processes(1) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def shared(name: str) -> Iterator[Connect]:
    """Start an empty rstream or Redis that syncs every second."""
    if name == "rstream":
        with TemporaryDirectory() as directory:
            yield partial(rstream.open, directory, sync="everysec")
    else:
        with redis_server(*persistence("everysec")) as server:
            yield partial(redis.Redis, unix_socket_path=server.socket_path)
