"""Whether a series of samples is flat. Reads no clock and no process.

The first fifth of a run is left out, as limits and caches fill then. The rest is cut in two, and
the later half may exceed the earlier by little. Memory and disk rise and fall with each checkpoint,
so a half has to span many of those: a run of under five minutes or so can fail for that alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

WARM_UP = 0.2


@dataclass(frozen=True, slots=True)
class Tolerance:
    unit: str
    summary: Callable[[Sequence[float]], float]
    factor: float
    slack: float


# Latency depends on what else the machine does, and has outliers.
TOLERANCES = {
    "private memory": Tolerance("MB", fmean, 1.05, 1),
    "mapped files": Tolerance("MB", fmean, 1.1, 1),
    "mappings": Tolerance("", fmean, 1, 5),
    "descriptors": Tolerance("", median, 1, 2),  # a handle opens journals as it needs them
    "threads": Tolerance("", median, 1, 0),
    "disk": Tolerance("MB", fmean, 1.1, 1),
    "latency p50": Tolerance("µs", median, 1.5, 2),
    "latency p99": Tolerance("µs", median, 2, 50),
}


@dataclass(frozen=True, slots=True)
class Drift:
    role: str
    gauge: str
    early: float
    late: float

    @property
    def most(self) -> float:
        tolerance = TOLERANCES[self.gauge]
        return self.early * tolerance.factor + tolerance.slack

    @property
    def is_flat(self) -> bool:
        return self.late <= self.most


def drift_of(role: str, gauge: str, samples: Sequence[tuple[float, float]]) -> Drift:
    """Each sample is the share of the run that had passed, and a value."""
    middle = (1 + WARM_UP) / 2
    early = [value for at, value in samples if WARM_UP <= at < middle]
    late = [value for at, value in samples if middle <= at <= 1]
    if not early or not late:
        raise ValueError(f"{role} gave no sample of {gauge} in one half of the run")
    summary = TOLERANCES[gauge].summary
    return Drift(role, gauge, summary(early), summary(late))
