"""Keeps Ctrl-C from crashing the process while redis-py packs a command.

hiredis calls `repr` on each number in a command, and follows a null pointer if that raises, as it
does when a signal's handler raises. redis-py 8.2 gives hiredis only bytes, but needs Python 3.11.

So the packer of earlier releases is wrapped, for the whole process. No option would do: a cluster's
client takes none for this, a caller's client has its connections already, and redis-py sends
numbers of its own whenever it reconnects. What goes to the server is the same, byte for byte.
"""

import sys
from functools import wraps
from typing import Any


def guard_packer() -> None:
    """Call before using a redis-py client. A second call does nothing."""
    redis = sys.modules.get("redis")
    if redis is None or redis.VERSION >= (8, 2):
        return
    packer = getattr(redis.connection, "HiredisRespSerializer", None)
    if packer is None or hasattr(unguarded := packer.pack, "__wrapped__"):
        return

    @wraps(unguarded)
    def pack(self: object, *arguments: object) -> Any:
        return unguarded(self, *[it if type(it) is bytes else _spelt(it) for it in arguments])

    packer.pack = pack


def _spelt(value: object) -> object:
    """hiredis refuses the subclasses of int, such as bool, but takes those of float."""
    return repr(value).encode() if type(value) is int or isinstance(value, float) else value
