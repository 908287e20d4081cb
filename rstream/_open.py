"""What `rstream.open` and `rstream.asyncio.open` have in common."""

from __future__ import annotations

import os

from rstream._engine.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from rstream._types import Path, SyncMode


def open_store(path: Path, sync: SyncMode, decode_responses: bool, *, join: bool) -> Store[Any]:
    """Without `join`, all that may lock or sync, such as recovery, is left to the first call."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"path must name a directory or be ':memory:', not {path!r}")
    directory = os.fsencode(path)
    if not directory or b"\0" in directory:
        raise ValueError(f"path must name a directory or be ':memory:', not {path!r}")
    if sync not in ("always", "everysec", "never"):
        raise ValueError(f"sync must be 'always', 'everysec' or 'never', not {sync!r}")
    return Store(None if directory == b":memory:" else directory, sync, decode_responses, join)
