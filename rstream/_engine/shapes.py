"""Turns replies into what redis-py returns, where the engine's own rendering is not that already.

Text is `bytes`, or `str` with `decode_responses`; nothing here depends on which.
"""

from __future__ import annotations

TYPE_CHECKING = False  # importing `typing` would take longer than importing all of rstream
if TYPE_CHECKING:
    from typing import Any


def claimed_ids(reply: list[Any]) -> Any:
    """XAUTOCLAIM with JUSTID, of which redis-py drops the cursor and the deleted IDs."""
    return reply[1]


def full_stream_info(reply: dict[str, Any]) -> dict[str, Any]:
    reply["entries"] = dict(reply["entries"])
    return reply


def scan_page(reply: list[Any]) -> tuple[int, list[Any]]:
    cursor, keys = reply
    return int(cursor), keys


def store_info(reply: bytes | str) -> dict[str, Any]:
    """INFO's "name:value" lines, without the headings between them."""
    text = reply if isinstance(reply, str) else reply.decode(errors="replace")
    lines = (line.partition(":") for line in text.splitlines() if not line.startswith("#"))
    return {name: _info_value(value) for name, colon, value in lines if colon}


def _info_value(text: str) -> Any:
    if "=" in text:  # as in "keys=2,expires=0"
        items = (item.partition("=") for item in text.split(","))
        return {name: _info_value(value) for name, _, value in items}
    try:
        return float(text) if "." in text else int(text)
    except ValueError:
        return text
