"""Measurements as text: medians, spread, ratios and targets."""

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

import psutil

HEADINGS = ("", "", "median", "min - max", "ratio", "target")
LEGEND = "Lower is better. A ratio is the peer's median over rstream's: above 1, rstream leads."


@dataclass(frozen=True, slots=True)
class Comparison:
    """One quantity, of which less is better, measured on several peers."""

    label: str
    unit: str
    samples: Mapping[str, Sequence[float]]
    least_ratios: Mapping[str, float] = field(default_factory=dict)  # targets, by peer
    most: float | None = None  # a target for rstream's own figure


def heading() -> str:
    return _line(*HEADINGS)


def lines(comparison: Comparison) -> Iterator[str]:
    """Yield a line for each peer."""
    label = comparison.label
    ours = median(comparison.samples.get("rstream", [0]))
    for name, samples in comparison.samples.items():
        middle, ratio, target = median(samples), "", ""
        if name == "rstream":
            if comparison.most is not None:
                met = middle <= comparison.most
                target = _verdict(f"at most {comparison.most:g} {comparison.unit}", met)
        elif ours > 0:
            ratio = f"{middle / ours:,.2f}x"
            if least := comparison.least_ratios.get(name):
                target = _verdict(f"{least:g}x", middle / ours >= least)
        spread = f"{_number(min(samples))} - {_number(max(samples))}" if len(samples) > 1 else ""
        yield _line(label, name, f"{_number(middle)} {comparison.unit}", spread, ratio, target)
        label = ""


def machine() -> str:
    return (
        f"{platform.platform()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f}; "
        f"{platform.python_implementation()} {platform.python_version()}"
    )


def _line(label: str, peer: str, middle: str, spread: str, ratio: str, target: str) -> str:
    return f"{label:<29}{peer:<16}{middle:>11}{spread:>20}{ratio:>10}  {target}".rstrip()


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f}"


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"
