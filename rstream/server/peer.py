"""What a server knows of its clients. Nothing here needs a socket or an event loop.

A `Service` admits a `Peer` for each client. To answer its bytes, hand the peer to a
`rstream._engine.dialogue.Dialogue`, or on an event loop to a `rstream._engine.wire.Wire`.
"""

import hashlib
import hmac
import itertools
import logging
import os
import secrets
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from rstream._engine.peer_replies import Reply
from rstream._engine.store import Store
from rstream.server import commands
from rstream.server.limits import Limits

_log = logging.getLogger("rstream.server")


class Line(Protocol):
    """The connection of a peer, where it is one that others can act on."""

    @property
    def is_blocked(self) -> bool: ...
    def unblock(self, error: bool) -> bool: ...
    def finish(self) -> None: ...
    def dismiss(self, reason: str) -> None: ...


class Service:
    """What the clients of one store share."""

    def __init__(
        self,
        store: Store[Any],
        *,
        password: bytes | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.store = store
        self.limits = limits or Limits()
        self.port = 0
        self.peers: dict[int, Peer] = {}
        self._digest = None if password is None else hashlib.sha256(password).digest()
        self._ids = itertools.count(1)
        self._started = time.monotonic()
        self._run_id = secrets.token_hex(20)  # by which a follower notices a restart

    @property
    def has_password(self) -> bool:
        return self._digest is not None

    def accepts(self, password: bytes) -> bool:
        """Digests are compared, so that the time taken does not even tell the length."""
        digest = hashlib.sha256(password).digest()
        return self._digest is None or hmac.compare_digest(digest, self._digest)

    def admit(self, address: str = "embedded:0", local_address: str = "embedded:0") -> "Peer":
        peer = Peer(self, next(self._ids), address, local_address, not self.has_password)
        self.peers[peer.id] = peer
        return peer

    def info(self) -> tuple[bytes, bytes]:
        """Return the lines to add to INFO's sections on the server and on clients."""
        peers = list(self.peers.values())
        return _info_lines(
            process_id=os.getpid(),
            run_id=self._run_id,
            tcp_port=self.port,
            uptime_in_seconds=int(time.monotonic() - self._started),
        ), _info_lines(
            connected_clients=len(peers),
            blocked_clients=sum(peer.is_blocked for peer in peers),
            maxclients=self.limits.max_clients,
        )


@dataclass(slots=True, eq=False)
class Peer:
    """One client, and what it has told the server about itself."""

    service: Service
    id: int
    address: str
    local_address: str
    authenticated: bool
    protocol: int = 2
    name: str = ""
    library: str = ""
    library_version: str = ""
    has_given_password: bool = False  # ever, even if RESET came after
    has_quit: bool = False
    line: Line | None = None
    since: float = field(default_factory=time.monotonic)

    @property
    def is_blocked(self) -> bool:
        line = self.line  # read once, since its thread may be hanging up
        return line is not None and line.is_blocked

    def knows(self, name: bytes) -> bool:
        return commands.is_known(name)

    def execute(self, words: list[bytes], *, in_transaction: bool) -> Reply:
        """Run a command that it `knows`, or raise Refusal."""
        return commands.execute(self, words, in_transaction=in_transaction)

    def log_dismissal(self, reason: str) -> None:
        _log.warning("closing the connection of %s: %s", self.address, reason)

    def leave(self) -> None:
        self.line = None
        self.service.peers.pop(self.id, None)


def _info_lines(**values: int | str) -> bytes:
    return "".join(f"{name}:{value}\r\n" for name, value in values.items()).encode()
