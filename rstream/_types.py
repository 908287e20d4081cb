"""Types that the stubs share. Only type checkers import this, and they bring typing_extensions."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
from typing_extensions import TypeVar

# What replies are made of: `bytes`, or `str` with decode_responses.
Text = TypeVar("Text", bound=bytes | str, default=Any)

Encodable: TypeAlias = bytes | bytearray | memoryview | str | int | float
Name: TypeAlias = bytes | bytearray | memoryview | str
EntryId: TypeAlias = bytes | bytearray | memoryview | str | int | np.void  # of an ID array
Bound: TypeAlias = EntryId | datetime
FieldNames: TypeAlias = Iterable[Name]
# Spelt as unions, since stubtest takes them for such and checks that they are.
RefPolicy: TypeAlias = Literal["KEEPREF"] | Literal["DELREF"] | Literal["ACKED"]
Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
SyncMode: TypeAlias = Literal["always"] | Literal["everysec"] | Literal["never"]
Progress: TypeAlias = Callable[[int, int], object]  # how much is done, and the total

# `dict` is invariant, so naming the unions here would refuse a plain dict[str, int].
Fields: TypeAlias = dict[Any, Any]  # Encodable to Encodable
Positions: TypeAlias = dict[Any, Any]  # Name to EntryId
Where: TypeAlias = Mapping[Any, Any]  # Name to Encodable, None or a list of those
Schema: TypeAlias = Mapping[Any, str | type]  # by Name

Entry: TypeAlias = tuple[Text, dict[Text, Text]]
Streams: TypeAlias = list[list[Any]]  # each is [name, entries]
