"""What a handler is given."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from rstream._errors import DataError


class Output(NamedTuple):
    """An entry to add together with an ack."""

    stream: bytes
    fields: dict[bytes, bytes]


class Message:
    """One attempt at one entry.

    `id`, `stream`, and the names and values in `fields` are `bytes`, or `str` with
    decode_responses. `attempt` counts from 1. Above 1, a handler may have seen the entry before.
    """

    __slots__ = ("_excused", "_outputs", "attempt", "fields", "id", "stream")

    def __init__(self, id: Any, fields: dict[Any, Any], stream: Any, attempt: int = 1) -> None:
        self.id = id
        self.fields = fields
        self.stream = stream
        self.attempt = attempt
        self._outputs: list[Output] | None = None
        self._excused = False  # the attempt before this one is given back if this one fails

    def __repr__(self) -> str:
        return f"Message({self.id!r}, {self.fields!r}, {self.stream!r}, attempt={self.attempt})"

    def emit(self, stream: str | bytes, fields: Mapping[Any, Any]) -> None:
        """Add an entry to `stream` in the same atomic step as this message's ack.

        Nothing is added if the handler goes on to raise, or if another worker has taken the message
        over. So however often a message is handled, the entries of only one attempt appear.
        """
        if not isinstance(fields, Mapping) or not fields:
            raise DataError(f"fields must be a non-empty dict, not {fields!r}")
        output = Output(encode(stream), {encode(k): encode(v) for k, v in fields.items()})
        if self._outputs is None:
            self._outputs = []
        self._outputs.append(output)


def encode(value: object) -> bytes:
    """Return the bytes that a Store keeps for a value."""
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return b"%d" % int(value)
    if isinstance(value, float) or (isinstance(value, Real) and hasattr(value, "dtype")):
        return repr(float(str(value))).encode()  # through str(), a float32 keeps its shortest form
    raise DataError(
        f"Invalid input of type: '{type(value).__name__}'. "
        "Convert to a bytes, string, int or float first."
    )


def show(name: str | bytes) -> str:
    """Return a name or an ID as text for people."""
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")
