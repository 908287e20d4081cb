"""Consumers' names, who is alive, and who serves which partition.

The name of a pending entry's owner is all that a dead worker leaves behind, so it is made to tell:

    host:pid:token              the entry was queued, in a batch, or running beside others
    host:pid:token+alone        its handler was the only one running in that worker
    host:pid:token+lock...      the worker holds a lock of this name for as long as it lives
    rstream:released            nobody is at work on it: it was handed back, or sent back
    rstream:interrupted         the same, but its last attempt was cut short and did not fail
    rstream:suspected           the same, and it is to run alone, since a worker died holding it
"""

from __future__ import annotations

import os
import socket

from rstream.workers.backend import Backend, Group

RELEASED = b"rstream:released"
INTERRUPTED = b"rstream:interrupted"
SUSPECTED = b"rstream:suspected"
SHELVES = RELEASED, INTERRUPTED, SUSPECTED  # the owners that are no worker
ALONE = b"+alone"
_LOCK = b"+lock"


class Identity:
    """A name that no worker has had before, with proof of life where the back end offers it."""

    def __init__(self, backend: Backend) -> None:
        self._locks = backend.locks
        while True:
            self.name = f"{socket.gethostname()}:{os.getpid()}:{os.urandom(4).hex()}".encode()
            if self._locks is None:
                break
            self.name += _LOCK
            if self._locks.hold(self.name):
                break
        self.alone = self.name + ALONE

    def close(self) -> None:
        if self._locks is not None:
            self._locks.release(self.name)

    def is_mine(self, consumer: bytes) -> bool:
        return consumer in (self.name, self.alone)

    def is_known_dead(self, consumer: bytes) -> bool:
        name = consumer.removesuffix(ALONE)
        return self._locks is not None and name.endswith(_LOCK) and not self._locks.is_held(name)


class Roster:
    """The workers that share a Partitioned, kept as the consumers of a group on its directory.

    A place on it is a lease. Each worker deals the partitions out from the same sorted names, so
    they agree without talking. While they briefly do not, order is safe all the same: a worker
    starts an entry only if it holds the head of that partition's pending list.
    """

    def __init__(self, backend: Backend, group: Group, identity: Identity, lease: float) -> None:
        self.group = group
        self._backend = backend
        self._identity = identity
        self._lease = lease

    def renew(self) -> None:
        client, (stream, group), me = self._backend.client, self.group, self._identity.name
        client.xgroup_createconsumer(stream, group, me)
        client.xreadgroup(group, me, {stream: "0"})  # on Redis 7.0, an empty `>` read is not seen

    def share(self, partitions: int) -> range:
        """Return the partitions that fall to this worker."""
        me = self._identity.name
        live = {
            name
            for name, idle in self._backend.consumers(self.group).items()
            if idle < self._lease and not self._identity.is_known_dead(name)
        }
        if me not in live:
            self.renew()
        members = sorted(live | {me})
        return range(members.index(me), partitions, len(members))

    def leave(self) -> None:
        self._backend.remove_if_empty(self.group, self._identity.name)
