"""The garbage collector, in commands that make many objects and next to no cycles."""

import gc

_OBJECTS_PER_COLLECTION = 1_000_000


def collect_garbage_rarely() -> None:
    """By default, Python spends up to half of their time looking for cycles."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
