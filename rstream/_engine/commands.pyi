from typing import Any

from rstream._engine.column_commands import ColumnCommands
from rstream._engine.executor import PLAIN as PLAIN
from rstream._types import Encodable, Text

class Commands(ColumnCommands[Text]):
    def execute_command(self, *args: Encodable, **options: object) -> Any: ...
    def info(self, section: str | None = None, *args: str, **kwargs: object) -> dict[str, Any]: ...
    def ping(self, **kwargs: object) -> bool: ...
