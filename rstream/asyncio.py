"""The store for coroutines: a drop-in for `redis.asyncio.Redis` on streams.

>>> import asyncio, rstream.asyncio
>>> async def main():
...     async with rstream.asyncio.open() as store:
...         return await store.xadd("orders", {"user": 101}, id="1-0")
>>> asyncio.run(main())
b'1-0'
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar, overload

from rstream._engine.async_store import Client, Pipeline, StoreBase
from rstream._errors import WatchError
from rstream._open import open_store

if TYPE_CHECKING:
    from typing_extensions import Self

    from rstream._engine.column_batch import ColumnBatch
    from rstream._types import (
        Bound,
        FieldNames,
        Name,
        Path,
        Progress,
        Schema,
        SyncMode,
        Text,
        Where,
    )
else:
    Text = TypeVar("Text")

__all__ = ["Client", "Pipeline", "Store", "open"]


class Store(StoreBase[Text]):
    """A handle on a store, made by `open`. Tasks may share it, also from different loops.

    Its attribute `store` is the same handle with blocking methods, for use from other threads.
    """

    def __await__(self) -> Generator[Any, None, Self]:
        return self.initialize().__await__()

    async def __aenter__(self) -> Self:
        return await self.initialize()

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Store cannot be pickled: pass its path, and open it in each process")

    async def initialize(self) -> Self:
        """Create or recover the files now, as the first call would, and return the store."""
        await self.ping()
        return self

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        """Sync what was written, in every mode, and let go of the files.

        Reads that are blocked, and all later calls, raise StorageError. Closing again does nothing.
        """
        await self._finish_withdrawals()
        await asyncio.to_thread(self.store.close)

    async def sync(self) -> None:
        """Return once a power cut can no longer take back any write made so far, by anyone."""
        await asyncio.to_thread(self.store.sync)

    async def backup(self, destination: Path, progress: Progress | None = None) -> None:
        """Do as `rstream.Store.backup`, on a thread, which calls `progress`."""
        await asyncio.to_thread(self.store.backup, destination, progress)

    async def transaction(
        self,
        func: Callable[[Pipeline[Text]], object],
        *watches: Name,
        shard_hint: object = None,
        value_from_callable: bool = False,
        watch_delay: float | None = None,
    ) -> Any:
        """Call `func(pipeline)` with `watches` watched and execute it, again after a WatchError.

        `func` may be a coroutine function. Return the pipeline's results, or with
        `value_from_callable` what `func` returned. `watch_delay` is the seconds between repeats.
        """
        async with self.pipeline() as pipeline:
            while True:
                if watches:
                    await pipeline.watch(*watches)
                value = func(pipeline)
                if inspect.isawaitable(value):
                    value = await value
                try:
                    results = await pipeline.execute()
                except WatchError:
                    await asyncio.sleep(watch_delay or 0)
                else:
                    return value if value_from_callable else results

    async def scan_iter(
        self,
        match: Name | None = None,
        count: int | None = None,
        _type: str | None = None,
        **kwargs: object,
    ) -> AsyncIterator[Text]:
        """Yield every key that `scan` finds, from start to end."""
        cursor = None
        while cursor != 0:
            cursor, keys = await self.scan(cursor or 0, match, count, _type)
            for key in keys:
                yield key

    async def iter_columns(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        batch_size: int = 65_536,
        fields: FieldNames | None = None,
        where: Where | None = None,
        schema: Schema | None = None,
    ) -> AsyncGenerator[ColumnBatch, None]:
        """Yield the result of `xrange_columns` in batches of one schema, each made on a thread.

        The entries are those of the moment at which the iteration begins.
        """
        batches = await asyncio.to_thread(
            self.store.iter_columns,
            name,
            min,
            max,
            count,
            batch_size=batch_size,
            fields=fields,
            where=where,
            schema=schema,
        )
        while (batch := await asyncio.to_thread(next, batches, None)) is not None:
            yield batch


@overload
def open(
    path: Path = ":memory:", *, sync: SyncMode = "always", decode_responses: Literal[False] = False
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
    """Do as `rstream.open`, but return a store whose methods are awaited. It needs no loop yet.

    Only the directory is opened here. Creating or recovering its files may wait, so that is left to
    `async with` or the first call, which is also where damage is reported.
    """
    return Store(open_store(path, sync, decode_responses, join=False))
