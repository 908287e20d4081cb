# Written by tools/async_stubs.py, which `make format` runs.

from collections.abc import Awaitable, Generator, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Generic, Literal, overload, type_check_only

import numpy as np
from numpy.typing import NDArray

from rstream._engine.column_batch import ColumnBatch
from rstream._engine.group_commands import (
    PendingEntry,
    PendingSummary,
)
from rstream._types import (
    Bound,
    Encodable,
    Entry,
    EntryId,
    FieldNames,
    Fields,
    Name,
    Positions,
    RefPolicy,
    Schema,
    Streams,
    Text,
    Where,
)

@type_check_only
class AwaitedCommands(Generic[Text]):
    async def delete(self, *names: Name) -> int: ...
    async def unlink(self, *names: Name) -> int: ...
    async def exists(self, *names: Name) -> int: ...
    async def type(self, name: Name) -> Text: ...
    async def rename(self, src: Name, dst: Name) -> bool: ...
    async def renamenx(self, src: Name, dst: Name) -> bool: ...
    async def copy(
        self,
        source: Name,
        destination: Name,
        destination_db: int | str | None = None,
        replace: bool = False,
    ) -> bool: ...
    async def keys(self, pattern: Name = "*", **kwargs: object) -> list[Text]: ...
    async def scan(
        self,
        cursor: int = 0,
        match: Name | None = None,
        count: int | None = None,
        _type: str | None = None,
        **kwargs: object,
    ) -> tuple[int, list[Text]]: ...
    async def dbsize(self, **kwargs: object) -> int: ...
    async def flushall(self, asynchronous: bool = False, **kwargs: object) -> bool: ...
    async def flushdb(self, asynchronous: bool = False, **kwargs: object) -> bool: ...
    async def memory_usage(
        self, key: Name, samples: int | None = None, **kwargs: object
    ) -> int | None: ...
    async def expire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    async def pexpire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    async def expireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    async def pexpireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    async def persist(self, name: Name) -> bool: ...
    async def ttl(self, name: Name) -> int: ...
    async def pttl(self, name: Name) -> int: ...
    async def expiretime(self, key: Name) -> int: ...
    async def pexpiretime(self, key: Name) -> int: ...
    async def set_retention(
        self,
        name: Name,
        maxlen: int | None = None,
        max_age: float | timedelta | None = None,
        max_bytes: int | None = None,
        unacked: Literal["keep", "drop", "reject"] = "keep",
    ) -> bool: ...
    async def get_retention(self, name: Name) -> dict[str, Any] | None: ...
    async def xadd_delayed(
        self,
        name: Name,
        fields: Fields,
        delay: float | timedelta | None = None,
        at: datetime | None = None,
    ) -> bool: ...
    async def xlen_delayed(self, name: Name) -> int: ...
    @overload
    async def xadd(
        self,
        name: Name,
        fields: Fields,
        id: EntryId = "*",
        maxlen: int | None = None,
        approximate: bool = True,
        nomkstream: Literal[False] = False,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
        idmpauto: Encodable | None = None,
        idmp: tuple[Encodable, Encodable] | None = None,
    ) -> Text: ...
    @overload
    async def xadd(
        self,
        name: Name,
        fields: Fields,
        id: EntryId = "*",
        maxlen: int | None = None,
        approximate: bool = True,
        nomkstream: bool = False,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
        idmpauto: Encodable | None = None,
        idmp: tuple[Encodable, Encodable] | None = None,
    ) -> Text | None: ...
    async def xlen(self, name: Name) -> int: ...
    async def xrange(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> list[Entry[Text]]: ...
    async def xrevrange(
        self,
        name: Name,
        max: Bound = "+",
        min: Bound = "-",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> list[Entry[Text]]: ...
    async def xread(
        self,
        streams: Positions,
        count: int | None = None,
        block: int | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
        *,
        fields: FieldNames | None = None,
    ) -> Streams: ...
    async def xdel(self, name: Name, *ids: EntryId | NDArray[np.void]) -> int: ...
    async def xdelex(
        self, name: Name, *ids: EntryId | NDArray[np.void], ref_policy: RefPolicy = "KEEPREF"
    ) -> list[int]: ...
    async def xtrim(
        self,
        name: Name,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> int: ...
    async def xcfgset(
        self, name: Name, idmp_duration: int | None = None, idmp_maxsize: int | None = None
    ) -> Text: ...
    async def xinfo_stream(self, name: Name, full: bool = False) -> dict[str, Any]: ...
    async def xgroup_create(
        self,
        name: Name,
        groupname: Name,
        id: EntryId = "$",
        mkstream: bool = False,
        entries_read: int | None = None,
    ) -> bool: ...
    async def xgroup_setid(
        self, name: Name, groupname: Name, id: EntryId, entries_read: int | None = None
    ) -> bool: ...
    async def xgroup_destroy(self, name: Name, groupname: Name) -> bool: ...
    async def xgroup_createconsumer(
        self, name: Name, groupname: Name, consumername: Name
    ) -> int: ...
    async def xgroup_delconsumer(self, name: Name, groupname: Name, consumername: Name) -> int: ...
    async def xreadgroup(
        self,
        groupname: Name,
        consumername: Name,
        streams: Positions,
        count: int | None = None,
        block: int | None = None,
        noack: bool = False,
        claim_min_idle_time: int | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
    ) -> Streams: ...
    async def xack(self, name: Name, groupname: Name, *ids: EntryId | NDArray[np.void]) -> int: ...
    async def xackdel(
        self,
        name: Name,
        groupname: Name,
        *ids: EntryId | NDArray[np.void],
        ref_policy: RefPolicy = "KEEPREF",
    ) -> list[int]: ...
    async def xnack(
        self,
        name: Name,
        groupname: Name,
        mode: Literal["SILENT", "FAIL", "FATAL"],
        *ids: EntryId | NDArray[np.void],
        retrycount: int | None = None,
        force: bool = False,
    ) -> int: ...
    async def xpending(self, name: Name, groupname: Name) -> PendingSummary[Text]: ...
    async def xpending_range(
        self,
        name: Name,
        groupname: Name,
        min: EntryId,
        max: EntryId,
        count: int,
        consumername: Name | None = None,
        idle: int | None = None,
    ) -> list[PendingEntry[Text]]: ...
    @overload
    async def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        justid: Literal[False] = False,
    ) -> list[Entry[Text]]: ...
    @overload
    async def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        *,
        justid: Literal[True],
    ) -> list[Text]: ...
    @overload
    async def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        justid: bool = False,
    ) -> list[Entry[Text]] | list[Text]: ...
    async def xautoclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        start_id: EntryId = "0-0",
        count: int | None = None,
        justid: bool = False,
    ) -> list[Any]: ...
    async def xinfo_groups(self, name: Name) -> list[dict[str, Any]]: ...
    async def xinfo_consumers(self, name: Name, groupname: Name) -> list[dict[str, Any]]: ...
    async def xadd_many(
        self,
        name: Name,
        rows: Iterable[Mapping[Any, Any]],
        *,
        ids: Iterable[EntryId] | NDArray[np.void] | None = None,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> list[Text]: ...
    async def xadd_columns(
        self,
        name: Name,
        table: object,
        *,
        ids: Iterable[EntryId] | NDArray[np.void] | None = None,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> NDArray[np.void]: ...
    async def xrange_columns(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
        schema: Schema | None = None,
    ) -> ColumnBatch: ...
    async def xreadgroup_columns(
        self,
        groupname: Name,
        consumername: Name,
        name: Name,
        count: int | None = None,
        block: int | None = None,
        *,
        id: EntryId = ">",
        fields: FieldNames | None = None,
        schema: Schema | None = None,
    ) -> ColumnBatch: ...
    async def execute_command(self, *args: Encodable, **options: object) -> Any: ...
    async def info(
        self, section: str | None = None, *args: str, **kwargs: object
    ) -> dict[str, Any]: ...
    async def ping(self, **kwargs: object) -> bool: ...

@type_check_only
class QueuedCommands(Generic[Text]):
    def delete(self, *names: Name) -> Awaitable[int]: ...
    def unlink(self, *names: Name) -> Awaitable[int]: ...
    def exists(self, *names: Name) -> Awaitable[int]: ...
    def type(self, name: Name) -> Awaitable[Text]: ...
    def rename(self, src: Name, dst: Name) -> Awaitable[bool]: ...
    def renamenx(self, src: Name, dst: Name) -> Awaitable[bool]: ...
    def copy(
        self,
        source: Name,
        destination: Name,
        destination_db: int | str | None = None,
        replace: bool = False,
    ) -> Awaitable[bool]: ...
    def keys(self, pattern: Name = "*", **kwargs: object) -> Awaitable[list[Text]]: ...
    def scan(
        self,
        cursor: int = 0,
        match: Name | None = None,
        count: int | None = None,
        _type: str | None = None,
        **kwargs: object,
    ) -> Awaitable[tuple[int, list[Text]]]: ...
    def dbsize(self, **kwargs: object) -> Awaitable[int]: ...
    def flushall(self, asynchronous: bool = False, **kwargs: object) -> Awaitable[bool]: ...
    def flushdb(self, asynchronous: bool = False, **kwargs: object) -> Awaitable[bool]: ...
    def memory_usage(
        self, key: Name, samples: int | None = None, **kwargs: object
    ) -> Awaitable[int | None]: ...
    def expire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Awaitable[bool]: ...
    def pexpire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Awaitable[bool]: ...
    def expireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Awaitable[bool]: ...
    def pexpireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Awaitable[bool]: ...
    def persist(self, name: Name) -> Awaitable[bool]: ...
    def ttl(self, name: Name) -> Awaitable[int]: ...
    def pttl(self, name: Name) -> Awaitable[int]: ...
    def expiretime(self, key: Name) -> Awaitable[int]: ...
    def pexpiretime(self, key: Name) -> Awaitable[int]: ...
    def set_retention(
        self,
        name: Name,
        maxlen: int | None = None,
        max_age: float | timedelta | None = None,
        max_bytes: int | None = None,
        unacked: Literal["keep", "drop", "reject"] = "keep",
    ) -> Awaitable[bool]: ...
    def get_retention(self, name: Name) -> Awaitable[dict[str, Any] | None]: ...
    def xadd_delayed(
        self,
        name: Name,
        fields: Fields,
        delay: float | timedelta | None = None,
        at: datetime | None = None,
    ) -> Awaitable[bool]: ...
    def xlen_delayed(self, name: Name) -> Awaitable[int]: ...
    @overload
    def xadd(
        self,
        name: Name,
        fields: Fields,
        id: EntryId = "*",
        maxlen: int | None = None,
        approximate: bool = True,
        nomkstream: Literal[False] = False,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
        idmpauto: Encodable | None = None,
        idmp: tuple[Encodable, Encodable] | None = None,
    ) -> Awaitable[Text]: ...
    @overload
    def xadd(
        self,
        name: Name,
        fields: Fields,
        id: EntryId = "*",
        maxlen: int | None = None,
        approximate: bool = True,
        nomkstream: bool = False,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
        idmpauto: Encodable | None = None,
        idmp: tuple[Encodable, Encodable] | None = None,
    ) -> Awaitable[Text | None]: ...
    def xlen(self, name: Name) -> Awaitable[int]: ...
    def xrange(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> Awaitable[list[Entry[Text]]]: ...
    def xrevrange(
        self,
        name: Name,
        max: Bound = "+",
        min: Bound = "-",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> Awaitable[list[Entry[Text]]]: ...
    def xread(
        self,
        streams: Positions,
        count: int | None = None,
        block: int | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
        *,
        fields: FieldNames | None = None,
    ) -> Awaitable[Streams]: ...
    def xdel(self, name: Name, *ids: EntryId | NDArray[np.void]) -> Awaitable[int]: ...
    def xdelex(
        self, name: Name, *ids: EntryId | NDArray[np.void], ref_policy: RefPolicy = "KEEPREF"
    ) -> Awaitable[list[int]]: ...
    def xtrim(
        self,
        name: Name,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> Awaitable[int]: ...
    def xcfgset(
        self, name: Name, idmp_duration: int | None = None, idmp_maxsize: int | None = None
    ) -> Awaitable[Text]: ...
    def xinfo_stream(self, name: Name, full: bool = False) -> Awaitable[dict[str, Any]]: ...
    def xgroup_create(
        self,
        name: Name,
        groupname: Name,
        id: EntryId = "$",
        mkstream: bool = False,
        entries_read: int | None = None,
    ) -> Awaitable[bool]: ...
    def xgroup_setid(
        self, name: Name, groupname: Name, id: EntryId, entries_read: int | None = None
    ) -> Awaitable[bool]: ...
    def xgroup_destroy(self, name: Name, groupname: Name) -> Awaitable[bool]: ...
    def xgroup_createconsumer(
        self, name: Name, groupname: Name, consumername: Name
    ) -> Awaitable[int]: ...
    def xgroup_delconsumer(
        self, name: Name, groupname: Name, consumername: Name
    ) -> Awaitable[int]: ...
    def xreadgroup(
        self,
        groupname: Name,
        consumername: Name,
        streams: Positions,
        count: int | None = None,
        block: int | None = None,
        noack: bool = False,
        claim_min_idle_time: int | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
    ) -> Awaitable[Streams]: ...
    def xack(
        self, name: Name, groupname: Name, *ids: EntryId | NDArray[np.void]
    ) -> Awaitable[int]: ...
    def xackdel(
        self,
        name: Name,
        groupname: Name,
        *ids: EntryId | NDArray[np.void],
        ref_policy: RefPolicy = "KEEPREF",
    ) -> Awaitable[list[int]]: ...
    def xnack(
        self,
        name: Name,
        groupname: Name,
        mode: Literal["SILENT", "FAIL", "FATAL"],
        *ids: EntryId | NDArray[np.void],
        retrycount: int | None = None,
        force: bool = False,
    ) -> Awaitable[int]: ...
    def xpending(self, name: Name, groupname: Name) -> Awaitable[PendingSummary[Text]]: ...
    def xpending_range(
        self,
        name: Name,
        groupname: Name,
        min: EntryId,
        max: EntryId,
        count: int,
        consumername: Name | None = None,
        idle: int | None = None,
    ) -> Awaitable[list[PendingEntry[Text]]]: ...
    @overload
    def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        justid: Literal[False] = False,
    ) -> Awaitable[list[Entry[Text]]]: ...
    @overload
    def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        *,
        justid: Literal[True],
    ) -> Awaitable[list[Text]]: ...
    @overload
    def xclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        message_ids: list[Any] | tuple[EntryId, ...] | NDArray[np.void],
        idle: int | None = None,
        time: int | None = None,
        retrycount: int | None = None,
        force: bool = False,
        justid: bool = False,
    ) -> Awaitable[list[Entry[Text]] | list[Text]]: ...
    def xautoclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        start_id: EntryId = "0-0",
        count: int | None = None,
        justid: bool = False,
    ) -> Awaitable[list[Any]]: ...
    def xinfo_groups(self, name: Name) -> Awaitable[list[dict[str, Any]]]: ...
    def xinfo_consumers(self, name: Name, groupname: Name) -> Awaitable[list[dict[str, Any]]]: ...
    def xadd_many(
        self,
        name: Name,
        rows: Iterable[Mapping[Any, Any]],
        *,
        ids: Iterable[EntryId] | NDArray[np.void] | None = None,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> Awaitable[list[Text]]: ...
    def xadd_columns(
        self,
        name: Name,
        table: object,
        *,
        ids: Iterable[EntryId] | NDArray[np.void] | None = None,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> Awaitable[NDArray[np.void]]: ...
    def xrange_columns(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
        schema: Schema | None = None,
    ) -> Awaitable[ColumnBatch]: ...
    def iter_columns(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        batch_size: int = 65536,
        fields: FieldNames | None = None,
        where: Where | None = None,
        schema: Schema | None = None,
    ) -> Awaitable[Generator[ColumnBatch]]: ...
    def xreadgroup_columns(
        self,
        groupname: Name,
        consumername: Name,
        name: Name,
        count: int | None = None,
        block: int | None = None,
        *,
        id: EntryId = ">",
        fields: FieldNames | None = None,
        schema: Schema | None = None,
    ) -> Awaitable[ColumnBatch]: ...
    def execute_command(self, *args: Encodable, **options: object) -> Awaitable[Any]: ...
    def info(
        self, section: str | None = None, *args: str, **kwargs: object
    ) -> Awaitable[dict[str, Any]]: ...
    def ping(self, **kwargs: object) -> Awaitable[bool]: ...
