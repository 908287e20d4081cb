from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from rstream._engine.retention_commands import RetentionCommands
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
    Streams,
    Text,
    Where,
)

class StreamCommands(RetentionCommands[Text]):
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
    ) -> Text: ...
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
    ) -> Text | None: ...
    def xlen(self, name: Name) -> int: ...
    def xrange(
        self,
        name: Name,
        min: Bound = "-",
        max: Bound = "+",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> list[Entry[Text]]: ...
    def xrevrange(
        self,
        name: Name,
        max: Bound = "+",
        min: Bound = "-",
        count: int | None = None,
        *,
        fields: FieldNames | None = None,
        where: Where | None = None,
    ) -> list[Entry[Text]]: ...
    def xread(
        self,
        streams: Positions,
        count: int | None = None,
        block: int | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
        *,
        fields: FieldNames | None = None,
    ) -> Streams: ...
    def xdel(self, name: Name, *ids: EntryId | NDArray[np.void]) -> int: ...
    def xdelex(
        self, name: Name, *ids: EntryId | NDArray[np.void], ref_policy: RefPolicy = "KEEPREF"
    ) -> list[int]: ...
    def xtrim(
        self,
        name: Name,
        maxlen: int | None = None,
        approximate: bool = True,
        minid: EntryId | None = None,
        limit: int | None = None,
        ref_policy: RefPolicy | None = None,
    ) -> int: ...
    def xcfgset(
        self, name: Name, idmp_duration: int | None = None, idmp_maxsize: int | None = None
    ) -> Text: ...
    def xinfo_stream(self, name: Name, full: bool = False) -> dict[str, Any]: ...
