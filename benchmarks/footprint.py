"""What a process and a store take up."""

from contextlib import suppress
from pathlib import Path

import psutil

MB = 1e6


def private_bytes(pid: int | None = None) -> int:
    memory = psutil.Process(pid).memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def disk_bytes(directory: str) -> int:
    total = 0
    for file in Path(directory).iterdir():
        with suppress(FileNotFoundError):  # a checkpoint has just removed it
            total += file.stat().st_blocks * 512
    return total
