"""The survey as text: a line for each case."""

from collections.abc import Iterator
from statistics import median

from benchmarks.report import Comparison


def heading() -> str:
    return f"{'ratio':>8}{'rstream':>11}{'Redis':>11}{'floor':>11}  {'target':<8}call"


def ratio(comparison: Comparison, of: str = "rstream") -> float:
    return median(comparison.samples["redis"]) / median(comparison.samples[of])


def lines(comparison: Comparison) -> Iterator[str]:
    """Yield a case's line, or for a comparison without samples a subheading."""
    if not comparison.samples:
        yield f"\n{comparison.label}"
        return
    times = "".join(
        f"{median(samples):>11,.2f}" if (samples := comparison.samples.get(name)) else " " * 11
        for name in ("rstream", "redis", "floor")
    )
    yield f"{ratio(comparison):>7.2f}x{times}  {_verdict(comparison):<8}{comparison.label}"


def _verdict(comparison: Comparison) -> str:
    if (target := comparison.least_ratios.get("redis")) is None:
        return ""
    if ratio(comparison) >= target:
        return "met"
    return "floor" if ratio(comparison, "floor") < target else "MISSED"
