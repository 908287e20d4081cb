from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rstream._engine.group_commands import GroupCommands
from rstream._types import EntryId, Name, RefPolicy, Text

class BulkCommands(GroupCommands[Text]):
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
    ) -> list[Text]: ...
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
    ) -> NDArray[np.void]: ...
