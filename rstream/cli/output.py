"""Printing that neither gives away a password nor lets users' data drive the terminal."""

import re
import select
import sys
from collections.abc import Iterable
from typing import TextIO

# Up to the last "@", since a password may hold an unescaped "/" or "@", and a scheme be mistyped.
_CREDENTIALS = re.compile(r"^(.*?(?::/+|//))?(.*)@", re.DOTALL)
_PASSWORD_OPTION = re.compile(r"(password=).*", re.DOTALL | re.IGNORECASE)


def say(*lines: str) -> None:
    """Print results, to standard output."""
    _print(lines, sys.stdout)


def warn(*lines: str) -> None:
    """Print anything else, to standard error."""
    _print(lines, sys.stderr)


def _print(lines: Iterable[str], file: TextIO) -> None:
    file.write("".join(f"{line}\n" for line in (map(escape, lines) if file.isatty() else lines)))
    file.flush()


def has_reader() -> bool:
    """False if a write to standard output would meet a closed pipe."""
    poller = select.poll()
    poller.register(sys.stdout, select.POLLOUT)
    return not any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def escape(text: str) -> str:
    """Spell out each character that a terminal would not simply show."""
    return text if text.isprintable() else text.translate(_SHOWN)


class _Shown(dict[int, str]):
    """How each character that has come up is shown."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = shown = character if character.isprintable() else _spelling(character)
        return shown


_SHOWN = _Shown()


def _spelling(character: str) -> str:
    """As Python's, but that \\x80 and up are kept for bytes that were not UTF-8."""
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return f"\\u{code:04x}" if 0x80 <= code <= 0xFF else ascii(character)[1:-1]


def without_password(address: str) -> str:
    """Return a path or a URL, even a malformed one, in a form that is fit to show."""
    address = _PASSWORD_OPTION.sub(r"\1***", address)
    return _CREDENTIALS.sub(r"\1***@", address) if ":" in address else address


def hide_passwords(message: str, arguments: Iterable[str]) -> str:
    """Return `message` with the passwords taken out of any of `arguments` that it quotes."""
    for argument in sorted(arguments, key=len, reverse=True):
        shown = without_password(argument)
        message = message.replace(argument, shown).replace(repr(argument), repr(shown))
    return message
