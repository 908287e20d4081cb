"""How the cost of each operation grows with each thing that can be many.

axis                     what an axis and an operation are
entries, groups, calls   the axes
timing                   takes one through its operations at two sizes
"""

from collections.abc import Iterator
from statistics import median

from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.tables.growth import calls, entries, groups
from benchmarks.tables.growth.axis import Need
from benchmarks.tables.growth.timing import walk

AXES = *entries.AXES, *groups.AXES, *calls.AXES
ROWS = {"growth-memory": "In memory", "growth-disk": "On disk"}


def measure(plan: Plan) -> Iterator[Comparison]:
    for row in plan.rows if "rstream" in plan.peers else ():
        on_disk = row == "growth-disk"
        yield Comparison(ROWS[row], "", {})
        for axis in AXES:
            if plan.calls.search(axis.name) and (on_disk or not axis.needs_disk):
                yield from walk(axis, plan, on_disk=on_disk)


def heading() -> str:
    return f"{'':<30}{'smaller':>14}{'larger':>14}{'':<4}{'growth':>7}  the job needs"


def lines(comparison: Comparison) -> Iterator[str]:
    if not comparison.samples:
        yield comparison.label
        return
    need, (small, large) = Need(comparison.most), map(median, comparison.samples.values())
    factor = large / max(small, 1e-3)
    yield (
        f"  {comparison.label:<28}{small:>14,.2f}{large:>14,.2f} {comparison.unit:<3}"
        f"{factor:>6.1f}x  {need.name.lower()}: {'met' if factor <= need.value else 'MISSED'}"
    )


TABLE = Table(
    title="Growth at ten times the size",
    notes=(
        "Times are the CPU time of the calling thread, with sync='never', and medians of runs that "
        "alternate between the sizes. Filling, opening and blocked reads count all threads, so "
        "filling includes the sealing and the checkpoints that it causes. The entries are always "
        "the table's own. Growth counts as constant up to 2x, logarithmic up to 3x and linear up "
        "to 25x, which leaves room for the processor's caches. With few entries it means nothing. "
        "Wide entries cost more a field once their names pass 16 KiB, and once few fit in a node."
    ),
    rows=tuple(ROWS),
    entries=1_000_000,
    measure=measure,
    heading=heading,
    lines=lines,
)
