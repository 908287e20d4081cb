"""Random values of the kinds that the codec packs in different ways."""

import struct
from datetime import datetime, timedelta

ODD = ["NA", "", "007", "1.50", "-0", "-0.0", "1e3", "1e+16", "nan", "-inf", "2.5", "7", "true"]
ODD += [2**53 + 1, 2**63, "é", b"\xff", "2013-01-01", "2013-01-01T10:00:00.000000001"]


def _time(rng, i):
    return datetime(2012, 12, 31, 23) + timedelta(seconds=7 * i, microseconds=rng.randrange(10**6))


MAKERS = {
    "small": lambda rng, i: rng.randrange(-5, 60),
    "rising": lambda rng, i: 7_000_000_000 + 3 * i,
    "wide": lambda rng, i: rng.randrange(-(2**63), 2**63),
    "few numbers": lambda rng, i: rng.choice([3, 70_000, 123_456_789, -(10**12)]),
    "constant": lambda rng, i: 5,
    "price": lambda rng, i: rng.randrange(-300, 90_000) / 100,
    "few prices": lambda rng, i: rng.choice([0.25, 1234.5, 99_999.125, 3.0]),
    "padded price": lambda rng, i: f"{rng.randrange(9000) / 100:.2f}",
    "reading": lambda rng, i: f"{rng.randrange(10**6) / 10 ** rng.randrange(4):.15g}",
    "ratio": lambda rng, i: rng.random() * 10 ** rng.randrange(-5, 17),
    "any float": lambda rng, i: struct.unpack("d", rng.randbytes(8))[0],
    "flag": lambda rng, i: rng.choice(["true", "false"]),
    "date": lambda rng, i: (datetime(1969, 1, 1) + timedelta(i)).date().isoformat(),
    "second": lambda rng, i: _time(rng, i).isoformat(timespec="seconds") + "Z",
    "minute": lambda rng, i: _time(rng, i).replace(second=0).isoformat(timespec="milliseconds"),
    "instant": lambda rng, i: _time(rng, i).isoformat(timespec="microseconds"),
    "code": lambda rng, i: f"{rng.randrange(3000):05}",
    "user": lambda rng, i: f"user-{rng.randrange(10**6)}",
    "symbol": lambda rng, i: rng.choice(["V", "JPM", "", "BRK.B", "Zürich"]),
    "phrase": lambda rng, i: rng.choice(["GET /index.html HTTP/1.1", "POST /a/long/way/down"]),
    "text": lambda rng, i: "".join(rng.choices("abc é€", k=rng.randrange(30))),
    "bytes": lambda rng, i: rng.randbytes(rng.randrange(9)),
}


def random_rows(rng, count, kinds):
    """Rows with a field for each kind. Some fields are sparse, start late or have odd values."""
    rows = [{} for _ in range(count)]
    for kind in kinds:
        start = rng.choice([0, 0, rng.randrange(count)])
        presence, oddness = rng.choice([1, 1, 0.9, 0.05]), rng.choice([0, 0, 0.001, 0.05])
        odd = rng.sample(ODD, rng.choice([1, 1, 3]))
        for i in range(start, count):
            if rng.random() < presence:
                rows[i][kind] = rng.choice(odd) if rng.random() < oddness else MAKERS[kind](rng, i)
    return [row or {"filler": 1} for row in rows]
