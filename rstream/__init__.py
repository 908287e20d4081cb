"""Redis Streams as an embedded library: durable, and with no server to run.

>>> import rstream
>>> store = rstream.open()
>>> store.xadd("orders", {"user": 101}, id="1-0")
b'1-0'
>>> store.xrange("orders")
[(b'1-0', {b'user': b'101'})]
"""

from __future__ import annotations

from rstream._connect import connect
from rstream._engine.client import Client
from rstream._engine.column_batch import ColumnBatch
from rstream._engine.pipeline import Pipeline
from rstream._engine.store import Store
from rstream._errors import (
    CorruptionError,
    DataError,
    Error,
    ExecAbortError,
    ResponseError,
    StorageError,
    StreamFullError,
    WatchError,
)
from rstream._open import open_store

TYPE_CHECKING = False  # importing `typing` would take longer than importing all of rstream
if TYPE_CHECKING:
    from typing import Any, Literal, overload

    from rstream._types import Path, SyncMode
    from rstream.workers import Message, Partitioned, Worker, retry_dead_letters

__version__ = "0.1.0"

__all__ = [
    "Client",
    "ColumnBatch",
    "CorruptionError",
    "DataError",
    "Error",
    "ExecAbortError",
    "Message",
    "Partitioned",
    "Pipeline",
    "ResponseError",
    "StorageError",
    "Store",
    "StreamFullError",
    "WatchError",
    "Worker",
    "connect",
    "open",
    "retry_dead_letters",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the workers on first use: they take many times as long as all the rest."""
        if name not in ("Message", "Partitioned", "Worker", "retry_dead_letters"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from rstream import workers

        return getattr(workers, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


if TYPE_CHECKING:

    @overload
    def open(
        path: Path = ":memory:",
        *,
        sync: SyncMode = "always",
        decode_responses: Literal[False] = False,
    ) -> Store[bytes]: ...
    @overload
    def open(
        path: Path = ":memory:", *, sync: SyncMode = "always", decode_responses: Literal[True]
    ) -> Store[str]: ...
    @overload
    def open(
        path: Path = ":memory:", *, sync: SyncMode = "always", decode_responses: bool
    ) -> Store[Any]: ...


def open(
    path: Path = ":memory:", *, sync: SyncMode = "always", decode_responses: bool = False
) -> Store[Any]:
    """Open the store in the directory `path`, creating it if need be, or a new one in memory.

    A call that has returned survives the death of the process in every mode. `sync` says what a
    power cut may cost: nothing ("always"), about the last second ("everysec"), or whatever the
    system had not yet written ("never").

    With `decode_responses`, keys, IDs, fields and values come back as `str`, decoded from UTF-8.
    """
    return open_store(path, sync, decode_responses, join=True)
