"""A store served to Redis clients: see docs/server.md."""

from rstream.server.limits import Limits
from rstream.server.peer import Peer, Service

__all__ = ["Limits", "Peer", "Service"]
