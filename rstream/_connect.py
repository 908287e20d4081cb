"""Opens a store or a Redis deployment by its address.

An address may hold a password, so no error here repeats any of it but the scheme.
"""

from __future__ import annotations

import os

from rstream._open import open_store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from redis import Redis, RedisCluster

    from rstream._engine.store import Store
    from rstream._types import Path, SyncMode

_SCHEMES = (
    "redis",
    "rediss",
    "unix",
    "redis+cluster",
    "rediss+cluster",
    "redis+sentinel",
    "rediss+sentinel",
)


def connect(
    url: Path, *, sync: SyncMode = "always", decode_responses: bool = False
) -> Store[Any] | Redis | RedisCluster:
    """Return a `Store` for a path or ":memory:", and a redis-py client for a URL.

        redis://[user:password@]host[:port][/db]
        unix://[user:password@]/path/to/socket[?db=0]
        redis+cluster://[user:password@]host[:port][,host[:port]...]
        redis+sentinel://[user:password@]host[:port][,host[:port]...]/service[/db]

    `rediss` in place of `redis` means TLS. A query sets redis-py's options, as in
    `?socket_timeout=30`, and Sentinel's own `sentinel_username` and `sentinel_password`. `sync` is
    for a store; a server has its own setting.

    The client gives up on a reply after five seconds, and never sends a command twice: whether one
    that lost its connection took effect is for the caller to find out. It reconnects, to the new
    master if there is one, on the next call.
    """
    address = os.fsdecode(url) if isinstance(url, (str, bytes, os.PathLike)) else ""
    scheme, separator, rest = address.partition("://")
    if separator and scheme.lower() in _SCHEMES:
        return _connect_to_redis(scheme.lower(), rest, decode_responses)
    if resembles_url(address):
        raise ValueError(
            "the address looks like a URL, but starts with none of "
            f"{', '.join(f'{scheme}://' for scheme in _SCHEMES)}; "
            "if it is a directory, give its absolute path"
        )
    return open_store(url, sync, decode_responses, join=True)


def resembles_url(address: str) -> bool:
    """True of "reddis://host", "redis:/host", "redis//host" and "host:6379"."""
    first, _, rest = address.partition("/")
    lacks_colon = first.lower() in _SCHEMES and rest.startswith("/")
    return address != ":memory:" and (":" in first or "://" in address or lacks_colon)


def _connect_to_redis(scheme: str, rest: str, decode_responses: bool) -> Redis | RedisCluster:
    try:
        from rstream._redis_clients import make_client
    except ModuleNotFoundError as error:
        if error.name != "redis":
            raise
        raise ModuleNotFoundError(
            f"a {scheme}:// URL needs redis-py: run `pip install redis`", name="redis"
        ) from None
    return make_client(scheme, rest, decode_responses)
