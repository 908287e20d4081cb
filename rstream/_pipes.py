"""Loopbacks in the guise of the socket and the asyncio streams that redis-py's parsers read.

A read never goes past the end of a reply. So no parser holds replies of its own, and a pipe can
tell whether any is unread.
"""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING, Generic, TypeVar

from rstream._engine.loopback import AwaitedLoopback, BlockingLoopback, Exchange

if TYPE_CHECKING:
    from typing_extensions import Buffer

_Loopback = TypeVar("_Loopback", BlockingLoopback, AwaitedLoopback)


class _Pipe(Generic[_Loopback]):
    def __init__(self, loopback: _Loopback) -> None:
        self.loopback: _Loopback = loopback
        self._reply = BytesIO()
        self._reply_size = 0

    def _has_bytes(self) -> bool:
        """Move on to the next reply if the present one has been read."""
        if self._reply.tell() == self._reply_size:
            reply = self.loopback.replies.popleft() if self.loopback.replies else b""
            self._reply, self._reply_size = BytesIO(reply), len(reply)
        return self._reply_size > 0


class Socket(_Pipe[BlockingLoopback]):
    def __init__(self, exchange: Exchange, timeout: float | None) -> None:
        super().__init__(BlockingLoopback(exchange))
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def sendall(self, data: Buffer) -> None:
        self.loopback.send(data)

    def poll(self, timeout: float | None) -> bool:
        """Return whether there are bytes to read, after waiting that long for a blocked read."""
        if not self._has_bytes():
            self.loopback.run(timeout)
        return self._has_bytes()

    def recv(self, size: int) -> bytes:
        return self._wait().read(size)

    def recv_into(self, buffer: Buffer) -> int:
        return self._wait().readinto(buffer)

    def shutdown(self, how: int) -> None:
        self.loopback.hang_up()

    def close(self) -> None:
        self.loopback.close()

    def _wait(self) -> BytesIO:
        if not self.poll(self._timeout) and not self.loopback.is_over:
            raise TimeoutError
        return self._reply


class Stream(_Pipe[AwaitedLoopback]):
    """Both the reader and the writer."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(AwaitedLoopback(exchange))

    @property
    def owes_reply(self) -> bool:
        return self._has_bytes() or self.loopback.has_input

    async def read(self, size: int) -> bytes:
        return (await self._wait()).read(size)

    readexactly = read  # a reply is there whole

    async def readline(self) -> bytes:
        return (await self._wait()).readline()

    def get_extra_info(self, name: str, default: object = None) -> object:
        return default

    def close(self) -> None:
        self.loopback.hang_up()

    async def wait_closed(self) -> None:
        pass

    async def _wait(self) -> BytesIO:
        if not self._has_bytes():
            await self.loopback.run()
            self._has_bytes()
        return self._reply
