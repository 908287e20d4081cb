from typing import Any, Generic, Literal, overload, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from rstream._engine.stream_commands import StreamCommands
from rstream._types import Entry, EntryId, Name, Positions, RefPolicy, Streams, Text

@type_check_only
class PendingConsumer(TypedDict, Generic[Text]):
    name: Text
    pending: int

@type_check_only
class PendingSummary(TypedDict, Generic[Text]):
    pending: int
    min: Text | None
    max: Text | None
    consumers: list[PendingConsumer[Text]]

@type_check_only
class PendingEntry(TypedDict, Generic[Text]):
    message_id: Text
    consumer: Text
    time_since_delivered: int
    times_delivered: int

class GroupCommands(StreamCommands[Text]):
    def xgroup_create(
        self,
        name: Name,
        groupname: Name,
        id: EntryId = "$",
        mkstream: bool = False,
        entries_read: int | None = None,
    ) -> bool: ...
    def xgroup_setid(
        self, name: Name, groupname: Name, id: EntryId, entries_read: int | None = None
    ) -> bool: ...
    def xgroup_destroy(self, name: Name, groupname: Name) -> bool: ...
    def xgroup_createconsumer(self, name: Name, groupname: Name, consumername: Name) -> int: ...
    def xgroup_delconsumer(self, name: Name, groupname: Name, consumername: Name) -> int: ...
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
    ) -> Streams: ...
    def xack(self, name: Name, groupname: Name, *ids: EntryId | NDArray[np.void]) -> int: ...
    def xackdel(
        self,
        name: Name,
        groupname: Name,
        *ids: EntryId | NDArray[np.void],
        ref_policy: RefPolicy = "KEEPREF",
    ) -> list[int]: ...
    def xnack(
        self,
        name: Name,
        groupname: Name,
        mode: Literal["SILENT", "FAIL", "FATAL"],
        *ids: EntryId | NDArray[np.void],
        retrycount: int | None = None,
        force: bool = False,
    ) -> int: ...
    def xpending(self, name: Name, groupname: Name) -> PendingSummary[Text]: ...
    def xpending_range(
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
    ) -> list[Entry[Text]]: ...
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
    ) -> list[Text]: ...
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
    ) -> list[Entry[Text]] | list[Text]: ...
    def xautoclaim(
        self,
        name: Name,
        groupname: Name,
        consumername: Name,
        min_idle_time: int,
        start_id: EntryId = "0-0",
        count: int | None = None,
        justid: bool = False,
    ) -> list[Any]: ...
    def xinfo_groups(self, name: Name) -> list[dict[str, Any]]: ...
    def xinfo_consumers(self, name: Name, groupname: Name) -> list[dict[str, Any]]: ...
