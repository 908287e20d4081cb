"""Writes a file so that it is at all times either the old one or the whole new one."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(name: str) -> Iterator[IO[bytes]]:
    """Keep the old file's permissions, and any link to it. A device or a pipe is just written."""
    given = Path(name)
    if given.exists() and not given.is_file():
        with given.open("wb") as file:
            yield file
        return
    path = given.resolve()
    draft = path.with_name(f".{path.name:.50}.{secrets.token_hex(4)}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
    try:
        with file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
