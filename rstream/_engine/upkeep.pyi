from typing import TypedDict, type_check_only

from rstream._types import Path, Progress

@type_check_only
class Span(TypedDict):
    stream: bytes
    group: bytes  # only in Report.repeated
    first: str
    last: str  # "+" if nothing says where the stream ended
    at_most: int | None

@type_check_only
class Report(TypedDict):
    streams: int
    entries: int
    damage: list[str]
    lost: list[Span]
    repeated: list[Span]
    checkpoint_lost: bool
    history_broken: bool
    unsynced_hole: bool

def back_up(handle: object, destination: Path, progress: Progress | None) -> None: ...
def check(
    path: Path, destination: Path | None = None, progress: Progress | None = None
) -> Report: ...
