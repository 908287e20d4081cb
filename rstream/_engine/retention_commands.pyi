from datetime import datetime, timedelta
from typing import Any, Literal

from rstream._engine.key_commands import KeyCommands
from rstream._types import Fields, Name, Text

class RetentionCommands(KeyCommands[Text]):
    def set_retention(
        self,
        name: Name,
        maxlen: int | None = None,
        max_age: float | timedelta | None = None,
        max_bytes: int | None = None,
        unacked: Literal["keep", "drop", "reject"] = "keep",
    ) -> bool: ...
    def get_retention(self, name: Name) -> dict[str, Any] | None: ...
    def xadd_delayed(
        self,
        name: Name,
        fields: Fields,
        delay: float | timedelta | None = None,
        at: datetime | None = None,
    ) -> bool: ...
    def xlen_delayed(self, name: Name) -> int: ...
