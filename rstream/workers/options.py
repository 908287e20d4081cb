"""A worker's settings, and when a failed message is tried again. Reads no clock and no store."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from datetime import timedelta

LONGEST_BACKOFF = 300.0  # seconds, unless retry_backoff itself is longer
MOST_CONCURRENCY = 10_000  # each is a thread or a task, made at the start
JITTER = 0.25  # the most that is added to a backoff, as a share of it


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    concurrency: int
    batch_size: int
    batch: bool
    max_attempts: int
    retry_backoff: float
    claim_after: float

    def __post_init__(self) -> None:
        for name in "concurrency", "batch_size", "max_attempts":
            require_count(name, getattr(self, name))
        if self.concurrency > MOST_CONCURRENCY:
            raise ValueError(
                f"concurrency must be at most {MOST_CONCURRENCY:,}, not {self.concurrency}; "
                "for more, run more processes"
            )
        if self.claim_after == 0:
            raise ValueError("claim_after must be above 0, or workers would rob each other")

    @property
    def claim_after_ms(self) -> int:
        return math.ceil(self.claim_after * 1000)

    def backoff_after(self, attempt: int) -> float:
        """Return the seconds to wait once `attempt` (from 1) has failed."""
        doubled = self.retry_backoff * 2.0 ** min(attempt - 1, 64)
        longest = max(LONGEST_BACKOFF, self.retry_backoff)
        return min(doubled, longest) * (1 + JITTER * random.random())


def require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")


def seconds(name: str, value: float | timedelta) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, (int, float)) or isinstance(value, bool):
        raise TypeError(f"{name} must be seconds or a timedelta, not {value!r}")
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value}")
    return value
