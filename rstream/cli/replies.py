"""A command's reply as text or as JSON, which is the same whichever back end gave it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from rstream._engine.lines_out import PairLines
from rstream.backends.endpoint import as_map
from rstream.cli.output import escape

_ID = re.compile(rb"\d+-\d+")
_NEEDS_QUOTES = re.compile(r'[ "=\\]|^\(|^$')  # "(nil)" is no text
_LISTS_OF_MAPS = (b"groups", b"consumers")


class Entry(NamedTuple):
    id: bytes
    fields: (
        list[bytes] | None
    )  # names, which may repeat, and values in turn; None if it was deleted


def shaped(command: Sequence[bytes], reply: Any) -> Any:
    """Return a RESP2 or RESP3 reply with its maps as dicts, and each of its entries as an Entry."""
    name, *rest = b" ".join(command[:2]).lower().split()
    if reply is None:
        return None
    if name in (b"xread", b"xreadgroup"):
        reply = dict(reply)
    elif name == b"rs.getretention" or (name, rest[:1]) == (b"xinfo", [b"stream"]):
        reply = _with_maps(reply)
    elif name == b"xinfo" and rest[0] in _LISTS_OF_MAPS:
        reply = [_with_maps(each) for each in reply]
    return _with_entries(reply) if name.startswith(b"x") else reply


def _with_maps(reply: dict[bytes, Any] | list[Any]) -> dict[bytes, Any]:
    mapping = as_map(reply)
    for name in _LISTS_OF_MAPS:
        if isinstance(mapping.get(name), list):
            mapping[name] = [_with_maps(each) for each in mapping[name]]
    return mapping


def _with_entries(reply: Any) -> Any:
    match reply:
        case [bytes(id), list() | None] if _ID.fullmatch(id):
            return Entry(*reply)
        case list():
            return [_with_entries(each) for each in reply]
        case dict():
            return {name: _with_entries(value) for name, value in reply.items()}
    return reply


def as_lines(reply: Any) -> Iterator[str]:
    """An entry takes one line, whatever its fields hold."""
    match reply:
        case Entry(id, None):
            yield f"{id.decode()} (deleted)"
        case Entry():
            yield entry_lines([reply])[:-1]
        case list() | dict() if not reply:
            yield "(empty)"
        case list():
            width = len(str(len(reply)))
            for number, item in enumerate(reply, 1):
                for index, line in enumerate(as_lines(item)):
                    yield f"{'' if index else f'{number})':>{width + 1}} {line}"
        case dict():
            for name, value in reply.items():
                label = " ".join(as_lines(name))
                if value and isinstance(value, (list, dict)):
                    yield f"{label}:"
                    yield from (f"  {line}" for line in as_lines(value))
                else:
                    yield f"{label}: {next(as_lines(value))}"
        case bytes():
            yield quoted(reply)
        case _:
            yield "(nil)" if reply is None else str(reply)


def quoted(data: bytes) -> str:
    """Return a plain word as it is, and anything else in double quotes, with escapes."""
    text = data.decode(errors="surrogateescape")
    if text.isprintable() and not _NEEDS_QUOTES.search(text):
        return text
    return '"' + escape(text.replace("\\", r"\\").replace('"', r"\"")) + '"'


def as_json(reply: Any) -> str:
    """One line of ASCII. Bytes that are not UTF-8 are written as "surrogateescape" decodes them."""
    match reply:
        case bytes():
            return encode_basestring_ascii(reply.decode(errors="surrogateescape"))
        case Entry(id, None):
            return as_json({"id": id, "fields": None})
        case Entry():
            return entry_lines([reply], json=True)[:-1]
        case list():
            return f"[{', '.join(map(as_json, reply))}]"
        case dict():
            return _json_object((_name(name), value) for name, value in reply.items())
    return json.dumps(reply, default=str)


def _name(key: object) -> str | bytes:
    """RESP3 allows any key, such as a number, and JSON only text."""
    return key if isinstance(key, bytes) else str(key)


def _json_object(pairs: Iterable[tuple[str | bytes, Any]]) -> str:
    return "{" + ", ".join(f"{as_json(name)}: {as_json(value)}" for name, value in pairs) + "}"


def entry_lines(entries: Iterable[Sequence[Any]], *, json: bool = False) -> str:
    """Return a line of printable text for each entry of XRANGE's plain reply."""
    return (_JSON_LINES if json else _TEXT_LINES).write(entries).decode()


_PRINTABLE = bytes(range(ord(" "), ord("~") + 1))
_TEXT_LINES = PairLines(
    b"ID NAME=VALUE NAME=VALUE", quoted, plain=_PRINTABLE.translate(None, b' "=\\(')
)
_JSON_LINES = PairLines(
    b'{"id": "ID", "fields": {NAME: VALUE, NAME: VALUE}}',
    as_json,
    plain=_PRINTABLE.translate(None, b'"\\'),
    quote=b'"',
)
