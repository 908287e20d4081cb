"""Connections that take redis-py 8, and libraries built on it, to a store in this process.

>>> import redis, rstream, rstream.redis_py
>>> pool = redis.ConnectionPool(rstream.redis_py.Connection, store=rstream.open())
>>> redis.Redis(connection_pool=pool).xadd("orders", {"user": 101}, id="1-0")
b'1-0'

They answer as `rstream serve` does. Options that are about the network are accepted and ignored,
so no address is ever reached. Closing a connection leaves its store open.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import redis
import redis.asyncio

import rstream.asyncio
from rstream._engine.loopback import Exchange
from rstream._engine.store import Store
from rstream._pipes import Socket, Stream
from rstream.backends.packing import guard_packer
from rstream.server import Limits, Service

if TYPE_CHECKING:
    from typing_extensions import Self

    _AnyStore = Store[Any] | rstream.asyncio.Store[Any]

__all__ = ["AsyncConnection", "Connection"]

_NETWORK_OPTIONS = ("host", "port", "path", "socket_keepalive", "socket_type", "ssl_")  # prefixes
_NO_LIMITS = Limits(max_request=1 << 61, max_output=1 << 61)  # the client is the program itself
_CLOSED = "Connection closed by server."

# By process and store. An exchange keeps its store alive, so the `id` stays that store's.
_exchanges: WeakValueDictionary[tuple[int, int], Exchange] = WeakValueDictionary()
_finding = threading.RLock()  # so that connections made at once agree on one exchange
os.register_at_fork(
    before=_finding.acquire, after_in_parent=_finding.release, after_in_child=_finding.release
)


class _Embedded:
    """Goes before redis-py's class for Unix sockets, on which pools try no network features."""

    _store: Store[Any] | None = None
    host, port = "rstream", 0  # which redis-py reads all the same, when it gives up on retrying

    def __init__(self, *, store: _AnyStore | None = None, **options: Any) -> None:
        if store is not None:
            self._store = _blocking(store)
        elif self._store is None:
            name = type(self).__name__
            raise TypeError(f"{name} needs a store: give the pool store=, or use {name}.to(store)")
        guard_packer()
        self._exchange: Exchange | None = None
        kept = {name: options[name] for name in options if not name.startswith(_NETWORK_OPTIONS)}
        super().__init__(path="rstream", **kept)  # type: ignore[call-arg]

    @classmethod
    def to(cls, store: _AnyStore) -> type[Self]:
        """Return a subclass that needs no `store=`, for libraries that take only a class."""
        return type(cls.__name__, (cls,), {"_store": _blocking(store), "__module__": __name__})

    def _find_exchange(self) -> Exchange:
        assert self._store is not None
        key = os.getpid(), id(self._store)
        with _finding:
            if (exchange := _exchanges.get(key)) is None:
                service = Service(self._store, limits=_NO_LIMITS)
                exchange = _exchanges[key] = Exchange(service)
        self._exchange = exchange  # so that client IDs go on counting after a disconnection
        return exchange


def _blocking(store: _AnyStore) -> Store[Any]:
    if isinstance(store, rstream.asyncio.Store):
        return store.store
    if not isinstance(store, Store):
        raise TypeError(
            f"store must come from rstream.open or rstream.asyncio.open, not {type(store).__name__}"
        )
    return store


class Connection(_Embedded, redis.UnixDomainSocketConnection):
    """A `connection_class` for `redis.ConnectionPool`. `socket_timeout` bounds blocked reads."""

    _sock: Any

    def _connect(self) -> Socket:
        return Socket(self._find_exchange(), self.socket_timeout)

    def can_read(self, timeout: float | None = 0) -> bool:
        if self._sock is None:
            self.connect()  # type: ignore[no-untyped-call]
        socket: Socket = self._sock
        if socket.poll(timeout):
            return True
        if socket.loopback.is_over:
            raise redis.ConnectionError(_CLOSED)
        return False


class AsyncConnection(_Embedded, redis.asyncio.UnixDomainSocketConnection):
    """A `connection_class` for `redis.asyncio.ConnectionPool`.

    The loop waits for no lock or sync, and a cancelled read takes nothing, as in `rstream.asyncio`.
    """

    _reader: Any
    _writer: Any

    async def _connect(self) -> None:
        self._reader = self._writer = Stream(self._find_exchange())

    async def can_read(self) -> bool:
        stream: Stream | None = self._reader
        if stream is None or stream.loopback.is_over:
            raise redis.ConnectionError(_CLOSED)
        return stream.owes_reply

    async def send_packed_command(
        self, command: bytes | str | Iterable[bytes], check_health: bool = True
    ) -> None:
        """Do without redis-py's `wait_for`, which before Python 3.12 can swallow a cancellation."""
        if not self.is_connected:
            await self.connect()  # type: ignore[no-untyped-call]
        if check_health:
            await self.check_health()  # type: ignore[no-untyped-call]
        if isinstance(command, str):
            command = command.encode()
        for data in [command] if isinstance(command, bytes) else command:
            self._writer.loopback.send(data)
