"""A generated table of trades: two integers, a price and a string of low cardinality."""

import numpy as np
import pyarrow as pa

SYMBOLS = ("AAPL", "AMZN", "BRK.B", "GOOG", "JPM", "META", "MSFT", "NVDA", "TSLA", "V")


def ticks(count: int) -> pa.Table:
    """Return rising times in microseconds, sizes, prices that wander by cents, and symbols."""
    rng = np.random.default_rng(0)
    symbol = rng.integers(len(SYMBOLS), size=count)
    cents = 50_000 + rng.integers(-2, 3, count).cumsum() + 2_500 * symbol
    return pa.table(
        {
            "time": 1_798_790_400_000_000 + rng.integers(1, 2_000, count).cumsum(),
            "size": rng.integers(1, 1_000, count),
            "price": cents / 100,
            "sym": pa.array(SYMBOLS).take(symbol),
        }
    )
