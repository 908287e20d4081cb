"""A store served to Redis clients: see docs/server.md."""

from rstream.server.limits import Limits
from rstream.server.listening import ExposedError
from rstream.server.peer import Peer, Service
from rstream.server.server import Server

__all__ = ["ExposedError", "Limits", "Peer", "Server", "Service"]
