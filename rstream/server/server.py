"""Accepts clients, gives each a wire, and sees them off."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, cast

from rstream._engine.wire import Switchboard, Wire
from rstream.server import listening
from rstream.server.peer import Peer, Service

if TYPE_CHECKING:
    from typing_extensions import Self

_BACKLOG = 1024
_SPARE_HANDSHAKES = 16  # beyond the limit of clients, so that those past it can be told
_ACCEPT_PAUSE = 0.1  # seconds, after an error such as a lack of descriptors


class Server:
    """Serves a store on the running loop, until `aclose`. It does not close the store.

    With `owns_loop` the loop has nothing else to do, so it makes syncs itself while they are brief.
    """

    def __init__(self, service: Service, *, owns_loop: bool = False) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._switchboard = Switchboard(service.store, self._loop, owns_loop)
        self._listeners: list[asyncio.Server] = []
        self._acceptors: list[asyncio.Task[None]] = []
        self._handshakes: set[asyncio.Task[None]] = set()
        self._sockets = ExitStack()
        self._is_closing = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def listen(
        self, host: str = "127.0.0.1", port: int = 6379, *, tls: ssl.SSLContext | None = None
    ) -> str:
        """Return the URL for clients. Port 0 is any free one.

        Raise ExposedError if `host` is not loopback and the service has no password.
        """
        service = self._service
        bound = listening.tcp_socket(host, port, has_password=service.has_password)
        address = self._sockets.enter_context(bound).getsockname()
        service.port = address[1]
        if tls:
            self._acceptors.append(self._loop.create_task(self._accept_tls(bound, tls)))
        else:
            await self._accept_on(bound)
        return f"{'rediss' if tls else 'redis'}://{listening.address_text(address)}"

    async def listen_unix(self, path: str) -> str:
        """Return the URL for clients."""
        await self._accept_on(self._sockets.enter_context(listening.unix_socket(path)))
        return f"unix://{path}"

    async def aclose(self) -> None:
        """Finish the commands that are under way, send the replies that are owed, and hang up.

        A blocked read ends without a reply, and takes nothing.
        """
        self._is_closing = True
        for listener in self._listeners:
            listener.close()
        tasks = [*self._acceptors, *self._handshakes]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._sockets.close()
        peers = [peer for peer in self._service.peers.values() if peer.line]
        for peer in peers:
            if peer.line:
                peer.line.finish()
        while any(peer.line for peer in peers):
            await asyncio.sleep(0.005)

    async def _accept_on(self, bound: socket.socket) -> None:
        listener = await self._loop.create_server(
            lambda: _Arrival(self._admit), sock=bound.dup(), backlog=_BACKLOG
        )
        self._listeners.append(listener)

    async def _accept_tls(self, bound: socket.socket, tls: ssl.SSLContext) -> None:
        """The loop's own server would begin any number of handshakes, each with a descriptor."""
        service = self._service
        most = service.limits.max_clients + _SPARE_HANDSHAKES
        bound.listen(_BACKLOG)
        bound.setblocking(False)
        while True:
            try:
                connection, _ = await self._loop.sock_accept(bound)
            except OSError:
                await asyncio.sleep(_ACCEPT_PAUSE)
                continue
            if len(service.peers) + len(self._handshakes) < most:
                handshake = self._loop.create_task(self._shake_hands(connection, tls))
                self._handshakes.add(handshake)
                handshake.add_done_callback(self._handshakes.discard)
            else:
                connection.close()
            await asyncio.sleep(0)  # accepting does not yield while connections are waiting

    async def _shake_hands(self, connection: socket.socket, tls: ssl.SSLContext) -> None:
        with suppress(OSError):  # the transport has closed the connection
            await self._loop.connect_accepted_socket(
                lambda: _Arrival(self._admit),
                connection,
                ssl=tls,
                ssl_handshake_timeout=self._service.limits.auth_timeout,
            )

    def _admit(self, transport: asyncio.Transport) -> None:
        service = self._service
        if self._is_closing:
            transport.abort()
            return
        if len(service.peers) >= service.limits.max_clients:
            transport.write(b"-ERR max number of clients reached\r\n")
            transport.close()
            return
        with suppress(OSError):  # it has been reset already, which the wire will hear of
            _tune(transport.get_extra_info("socket"))
        local = transport.get_extra_info("sockname")
        remote = transport.get_extra_info("peername") or local
        peer = service.admit(listening.address_text(remote), listening.address_text(local))
        wire = Wire(self._switchboard, peer)
        transport.set_protocol(cast(asyncio.Protocol, wire))
        wire.connection_made(transport)
        if not peer.authenticated:
            self._loop.call_later(service.limits.auth_timeout, self._expect_password, peer)

    def _expect_password(self, peer: Peer) -> None:
        if peer.line and not peer.has_given_password:
            seconds = self._service.limits.auth_timeout
            peer.line.dismiss(f"no password was given within {seconds:g} seconds")


class _Arrival(asyncio.Protocol):
    """Stands in until the connection is made, since one whose TLS handshake fails never is."""

    def __init__(self, admit: Callable[[asyncio.Transport], None]) -> None:
        self._admit = admit

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._admit(cast(asyncio.Transport, transport))


def _tune(connection: socket.socket) -> None:
    """Send replies at once, and find out in minutes about a client whose machine has gone."""
    if connection.family == socket.AF_UNIX:
        return
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in ("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 20), ("TCP_KEEPCNT", 3):
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
