"""From a stream to a DataFrame to a plot. Needs pandas, pyarrow and matplotlib.

python examples/plot.py [prices.png]
"""

import random
import sys
from datetime import datetime, timedelta, timezone

import pyarrow as pa
from matplotlib.figure import Figure

import rstream

OPENING = datetime(2027, 1, 4, 9, tzinfo=timezone.utc)


def record_trades(store: rstream.Store, hours: int) -> None:
    """Add a trade each second, with the ID that it would have been given at the time."""
    rng = random.Random(0)
    cents = {"ABC": 10_000, "DEF": 10_400, "XYZ": 9_700}
    for second in range(hours * 3600):
        symbol = rng.choice(list(cents))
        cents[symbol] += rng.randint(-4, 4)
        trade = {"sym": symbol, "price": cents[symbol] / 100, "size": rng.randint(1, 500)}
        store.xadd("trades", trade, id=f"{int(OPENING.timestamp() + second) * 1000}-*")


def main(path: str = "prices.png") -> None:
    with rstream.open() as store:
        record_trades(store, hours=8)
        batch = store.xrange_columns(
            "trades",
            min=OPENING + timedelta(hours=2),
            fields=["sym", "price"],
            where={"sym": ["ABC", "XYZ"]},
        )
    print(batch)

    trades = pa.table(batch).to_pandas()  # `_time` is the time in each entry's ID
    prices = trades.pivot_table(
        values="price", index=trades["_time"].dt.floor("min"), columns="sym"
    )

    figure = Figure(figsize=(8, 4), layout="constrained")
    prices.plot(ax=figure.subplots(), title="Mean price by minute", xlabel="UTC", ylabel="price")
    figure.savefig(path)
    print(f"wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
