from collections.abc import Generator

from rstream._engine.bulk_commands import BulkCommands
from rstream._engine.column_batch import ColumnBatch
from rstream._types import Bound, EntryId, FieldNames, Name, Schema, Text, Where

class ColumnCommands(BulkCommands[Text]):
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
    ) -> ColumnBatch: ...
    def iter_columns(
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
    ) -> Generator[ColumnBatch]: ...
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
    ) -> ColumnBatch: ...
