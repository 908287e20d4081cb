"""The replies that commands written in Python can give to a Redis client."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TypeAlias


class Status(Enum):
    OK = b"OK"
    RESET = b"RESET"  # which also ends the client's MULTI and WATCH


class Refusal(Exception):
    """An error reply. The text starts with its code, such as "ERR"."""


Reply: TypeAlias = Status | int | str | Sequence["Reply"] | Mapping[str, "Reply"] | None
