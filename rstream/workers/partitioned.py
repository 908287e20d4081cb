"""A stream in several parts, so that keys are handled in parallel and each of them in order."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

from rstream._errors import DataError
from rstream.backends.refusals import is_passing, is_refusal
from rstream.workers.backend import Backend
from rstream.workers.message import encode, show
from rstream.workers.options import require_count

_DIRECTORY_SUFFIX = b":partitions"
_COUNT_ID = b"0-1"


class Partitioned:
    """The streams `<name>:0`, `<name>:1` and so on, which a Worker takes in place of a name.

    The number of partitions is stored in `<name>:partitions` on first use. Another number raises
    DataError, since it would send keys elsewhere. Leave it out to use the stored one.
    """

    def __init__(self, store: Any, name: str | bytes, partitions: int | None = None) -> None:
        if partitions is not None:
            require_count("partitions", partitions)
        self._store = store
        self._directory = encode(name) + _DIRECTORY_SUFFIX
        self.name = name
        self.partitions = self._agree_on_count(Backend(store), partitions)
        self.streams: tuple[Any, ...] = tuple(
            f"{name}:{index}" if isinstance(name, str) else b"%b:%d" % (name, index)
            for index in range(self.partitions)
        )

    def __repr__(self) -> str:
        return f"<Partitioned {self.name!r}, partitions={self.partitions}>"

    def stream_for(self, key: str | bytes | int | float) -> Any:
        """Return the name of the key's partition, as for `Message.emit`. 7 and "7" are one key."""
        return self.streams[zlib.crc32(encode(key)) % self.partitions]

    def xadd(
        self, fields: Mapping[Any, Any], *, key: str | bytes | int | float, **options: Any
    ) -> Any:
        """Call the store's `xadd` on the key's partition. Await it if the store is asynchronous."""
        return self._store.xadd(self.stream_for(key), fields, **options)

    def _agree_on_count(self, backend: Backend, wanted: int | None) -> int:
        stored = backend.raw_fields(self._directory, _COUNT_ID)
        if stored is None and wanted is not None:
            try:
                backend.client.xadd(self._directory, {"partitions": wanted}, id=_COUNT_ID)
            except Exception as error:
                if is_passing(error) or not is_refusal(error):
                    raise
                # Another process came first, and the ID is taken.
            stored = backend.raw_fields(self._directory, _COUNT_ID)
        if stored is None or not stored.get(b"partitions", b"").isdigit():
            raise DataError(f"{show(self._directory)!r} holds no number of partitions")
        count = int(stored[b"partitions"])
        if wanted not in (None, count):
            raise DataError(
                f"{show(self.name)!r} has {count} partitions, not {wanted}; "
                "to change the number, move to a new name"
            )
        return count


def is_partitioned(client: Any, name: bytes) -> bool:
    return bool(client.exists(name + _DIRECTORY_SUFFIX))


def streams_of(source: str | bytes | Partitioned) -> list[bytes]:
    if isinstance(source, Partitioned):
        return [encode(stream) for stream in source.streams]
    if not isinstance(source, (str, bytes)):
        raise TypeError(f"stream must be a name or a Partitioned, not {source!r}")
    return [encode(source)]
