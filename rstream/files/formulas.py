"""Keeps a spreadsheet from running text as a formula, in a way that can be undone exactly.

Text that could start a formula gets an apostrophe in front. So does such text that has apostrophes
in front already, which is what makes `unguard` certain. Numbers and a lone sign are left alone.
"""

import re

NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

# The last four are the full-width forms, which East Asian spreadsheets also take.
_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"
_STARTS_FORMULA = rf"'*(?:[\t\r]|\s*[{_SIGNS}])"

needs_guard = re.compile(rf"(?={_STARTS_FORMULA})(?!(?:{NUMBER.pattern}|[-+])\Z)").match

# Those that the UTF-8 of such a text may start with.
FIRST_BYTES = bytes(byte for byte in range(256) if byte > 127 or needs_guard(f"{byte:c}="))


def guard(text: str) -> str:
    return "'" + text if needs_guard(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and needs_guard(cell, 1) else cell
