"""Printing that neither gives away a password nor lets users' data drive the terminal."""

import re
import sys
from collections.abc import Iterable
from typing import TextIO

# Up to the last "@", since a password may hold an unescaped "/" or "@", and a scheme be mistyped.
_CREDENTIALS = re.compile(r"^(.*?(?::/+|//))?(.*)@", re.DOTALL)
_PASSWORD_OPTION = re.compile(r"(password=).*", re.DOTALL | re.IGNORECASE)


def say(line: str) -> None:
    """Print a result, to standard output."""
    _print(line, sys.stdout)


def warn(line: str) -> None:
    """Print anything else, to standard error."""
    _print(line, sys.stderr)


def _print(line: str, file: TextIO) -> None:
    print(escape(line) if file.isatty() else line, file=file, flush=True)


def escape(text: str) -> str:
    """Spell out, as Python would, each character that a terminal would not simply show."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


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
