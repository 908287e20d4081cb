"""Makes redis-py's clients from the URLs that `rstream.connect` documents.

A password with an unescaped "/" turns up as a host or a port, so no error here quotes the URL.
"""

from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from rstream.backends.packing import guard_packer

_REDIS_PORT = 6379
_SENTINEL_PORT = 26379
_REPLY_SECONDS = 5.0  # well above the second for which a worker blocks
_CONNECT_SECONDS = 2.0


def make_client(scheme: str, rest: str, decode_responses: bool) -> Redis | RedisCluster:
    """`rest` is what follows "://". Only a cluster's client connects before its first command."""
    guard_packer()
    transport, _, topology = scheme.partition("+")
    text = f"{transport}://{rest}"
    url = _split(text)
    options = {
        "decode_responses": decode_responses,
        "socket_timeout": _REPLY_SECONDS,
        "socket_connect_timeout": _CONNECT_SECONDS,
        # A repeated XADD adds twice, and a repeated XREADGROUP hides that a batch went astray.
        "retry": Retry(NoBackoff(), 0),
    }
    if topology == "cluster":
        return _cluster(url, options)
    if topology == "sentinel":
        return _sentinel(url, options)
    if transport != "unix":
        if len(_addresses(url, _REDIS_PORT)) > 1:
            raise ValueError("several hosts need redis+cluster:// or redis+sentinel://")
        _database(url.path)  # redis-py would take a mistyped one for 0
    return _with_known_options(Redis.from_url(text, **options))


def _with_known_options(client: Redis) -> Redis:
    """redis-py finds a mistyped option only as it makes a connection, and raises TypeError."""
    pool = client.connection_pool
    try:
        pool.connection_class(**pool.connection_kwargs)  # which does not connect yet
    except TypeError:
        raise ValueError("the URL's query has an option that redis-py does not know") from None
    return client


def _cluster(url: SplitResult, defaults: dict[str, Any]) -> RedisCluster:
    options = _options(url, defaults)
    if _database(url.path) or options.pop("db", 0):
        raise ValueError("Redis Cluster has only database 0")
    addresses = _addresses(url, _REDIS_PORT)
    nodes = [ClusterNode(*address) for address in addresses]  # type: ignore[no-untyped-call]
    return RedisCluster(startup_nodes=nodes, **options)


def _sentinel(url: SplitResult, defaults: dict[str, Any]) -> Redis:
    service, _, database = url.path.removeprefix("/").partition("/")
    if not service:
        raise ValueError("the URL must name the service, as in redis+sentinel://host/mymaster")
    options = {"db": _database(database), **_options(url, defaults)}
    for_sentinels = {
        "username": options.pop("sentinel_username", None),
        "password": options.pop("sentinel_password", None),
        **{name: options[name] for name in options if name.startswith(("socket_", "ssl", "retry"))},
    }
    sentinels = Sentinel(_addresses(url, _SENTINEL_PORT), sentinel_kwargs=for_sentinels)
    master: Redis = sentinels.master_for(unquote(service), **options)
    return _with_known_options(master)


def _split(text: str) -> SplitResult:
    try:
        url = urlsplit(text)
    except ValueError:
        url = None  # raised below, so that the error has no context that quotes the URL
    if url is None or "#" in text or (url.scheme != "unix" and "@" in url.path + url.query):
        raise ValueError("the URL is malformed; percent-encode any of @ / ? # [ ] in a password")
    if url.scheme == "unix" and (not url.path or url.netloc.rpartition("@")[2]):
        raise ValueError("the URL must give an absolute path, as in unix:///run/redis.sock")
    return url


def _addresses(url: SplitResult, default_port: int) -> list[tuple[str, int]]:
    addresses = []
    for address in url.netloc.rpartition("@")[2].split(","):
        try:
            parts = urlsplit(f"//{address}")
            host, port = parts.hostname, parts.port
            (host or "").encode("idna")  # or connecting would raise UnicodeError, as for "a..b"
        except ValueError:
            host = port = None
        if not host:
            raise ValueError("each address in the URL must be a host, or host:port")
        addresses.append((host, default_port if port is None else port))
    return addresses


def _database(path: str) -> int:
    number = path.strip("/") or "0"
    if not number.isdecimal():
        raise ValueError("the database in the URL must be a number")
    return int(number)


def _options(url: SplitResult, defaults: dict[str, Any]) -> dict[str, Any]:
    """Return `defaults` with the URL's credentials and query, as redis-py reads them."""
    credentials, at, _ = url.netloc.rpartition("@")
    given = parse_url(f"redis://{credentials}{at}?{url.query}")  # type: ignore[no-untyped-call]
    return {**defaults, **given, "ssl": url.scheme == "rediss"}
