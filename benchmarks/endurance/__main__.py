"""Run producers, workers, retention and a reader on one store, and fail if anything creeps up."""

import argparse
import sys

from benchmarks import report
from benchmarks.endurance.drift import TOLERANCES
from benchmarks.endurance.roles import CONSUMERS, PRODUCERS
from benchmarks.endurance.run import endure


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="(default: 600)")
    seconds = parser.parse_args().seconds
    print(report.machine(), flush=True)
    outcome = endure(PRODUCERS | CONSUMERS, seconds)
    print(
        f"{outcome.orders:,} orders in {seconds:g} s on {outcome.cores:.2f} cores: "
        f"{outcome.dead_letters:,} dead letters, and one invoice for each of the others\n"
    )
    print(f"{'':<34}{'earlier':>10}{'later':>10}{'at most':>10}")
    for drift in outcome.drifts:
        print(
            f"{drift.role:<14}{drift.gauge:<16}{TOLERANCES[drift.gauge].unit:<4}"
            f"{drift.early:>10,.1f}{drift.late:>10,.1f}{drift.most:>10,.1f}"
            f"  {'flat' if drift.is_flat else 'GROWS'}"
        )
    return not all(drift.is_flat for drift in outcome.drifts)


if __name__ == "__main__":
    sys.exit(main())
