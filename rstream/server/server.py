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
_ACCEPTS_PER_TURN = 8
_ACCEPT_PAUSE = 0.1  # seconds, after an error such as a lack of descriptors


class Server:
    """Serves a store on the running loop, until `aclose`. It does not close the store.

    With `owns_loop` the loop has nothing else to do, so it makes syncs itself while they are brief.
    """

    def __init__(self, service: Service, *, owns_loop: bool = False) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._switchboard = Switchboard(service.store, self._loop, owns_loop)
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
        self._listen_on(bound, tls)
        return f"{'rediss' if tls else 'redis'}://{listening.address_text(address)}"

    async def listen_unix(self, path: str) -> str:
        """Return the URL for clients."""
        self._listen_on(self._sockets.enter_context(listening.unix_socket(path)), None)
        return f"unix://{path}"

    async def aclose(self) -> None:
        """Finish the commands that are under way, send the replies that are owed, and hang up.

        A blocked read ends without a reply, and takes nothing.
        """
        self._is_closing = True
        self._sockets.close()
        peers = [peer for peer in self._service.peers.values() if peer.line]
        for peer in peers:
            if peer.line:
                peer.line.finish()
        try:
            await asyncio.sleep(0)  # a handshake that is cancelled before it begins closes nothing
        finally:
            for handshake in self._handshakes:
                handshake.cancel()
        await asyncio.gather(*self._handshakes, return_exceptions=True)
        while any(peer.line for peer in peers):
            await asyncio.sleep(0.005)

    def _listen_on(self, bound: socket.socket, tls: ssl.SSLContext | None) -> None:
        """The loop's own server would begin any number of handshakes, each with a descriptor.

        Both it and `sock_accept` would also strand a client that connects just as they are stopped.
        """
        bound.listen(_BACKLOG)
        bound.setblocking(False)
        self._sockets.callback(self._loop.remove_reader, bound)
        self._await_clients(bound, tls)

    def _await_clients(self, bound: socket.socket, tls: ssl.SSLContext | None) -> None:
        if not self._is_closing:
            self._loop.add_reader(bound, self._accept, bound, tls)

    def _accept(self, bound: socket.socket, tls: ssl.SSLContext | None) -> None:
        service = self._service
        for _ in range(_ACCEPTS_PER_TURN):
            try:
                connection = bound.accept()[0]
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:
                self._loop.remove_reader(bound)
                self._loop.call_later(_ACCEPT_PAUSE, self._await_clients, bound, tls)
                return
            room = service.limits.max_clients - len(service.peers) - len(self._handshakes)
            if tls and room + _SPARE_HANDSHAKES <= 0:
                connection.close()
            else:
                self._greet(connection, tls)
            if room <= 0:  # until it is refused, each holds a descriptor that the store may need
                return

    def _greet(self, connection: socket.socket, tls: ssl.SSLContext | None) -> None:
        handshake = self._loop.create_task(self._shake_hands(connection, tls))
        self._handshakes.add(handshake)
        handshake.add_done_callback(self._handshakes.discard)

    async def _shake_hands(self, connection: socket.socket, tls: ssl.SSLContext | None) -> None:
        with suppress(OSError):  # the transport has closed the connection
            await self._loop.connect_accepted_socket(
                lambda: _Arrival(self._admit),
                connection,
                ssl=tls,
                ssl_handshake_timeout=self._service.limits.auth_timeout if tls else None,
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
