"""Axes of one stream's own content."""

import time

from benchmarks.tables.growth.axis import (
    COPY_AND_DELETE,
    FIELDS,
    FOREVER,
    GROUP,
    INSPECTION,
    STREAM,
    XADD,
    Axis,
    Scene,
    Step,
    add,
    constant,
    linear,
    logarithmic,
    retained,
)


def length(s: Scene) -> int:
    return s.store.xlen(STREAM)


def trim_oldest(s: Scene) -> object:
    add(s)
    ((oldest, _),) = s.store.xrange(STREAM, count=1)
    return s.store.xtrim(STREAM, minid=oldest + b"1", approximate=False)


def delete_and_add(s: Scene) -> object:
    s.store.xdel(STREAM, s.pick())
    return add(s)


ENTRIES = Axis(
    "entries",
    1,
    lambda s: s.fill(s.n),
    (
        constant("xlen", lambda s: length(s) == s.n),
        logarithmic("xrange, 1 at random", lambda s: s.store.xrange(STREAM, s.pick(), count=1)),
        logarithmic("xread, 1 at random", lambda s: s.store.xread({STREAM: s.pick() - 1}, 1)),
        constant("xrevrange, newest 10", lambda s: s.store.xrevrange(STREAM, count=10)),
        linear("xrange_columns, all", lambda s: len(s.store.xrange_columns(STREAM)) == s.n),
        linear("xrange, where= none", lambda s: not s.store.xrange(STREAM, where={"user": 0})),
        *INSPECTION,
        constant("rename", lambda s: s.store.rename(STREAM, "t") and s.store.rename("t", STREAM)),
        *COPY_AND_DELETE,
        linear(
            "xtrim, half",
            lambda s: s.store.xtrim("copy", s.n // 2, approximate=False),
            before_each=lambda s: s.store.copy(STREAM, "copy", replace=True),
        ),
        constant("xadd", add, first=lambda s: s.store.delete("copy")),
        constant("xadd, maxlen", lambda s: s.store.xadd(STREAM, FIELDS, maxlen=length(s))),
        constant("xtrim, minid", trim_oldest),
        logarithmic("xdel at random", delete_and_add),
        constant("xadd, retention", add, first=lambda s: retained(maxlen=length(s))(s)),
        constant(
            "xadd, past it and unread",
            add,
            first=lambda s: (s.store.xgroup_create(STREAM, GROUP, 0), retained(max_bytes=99)(s)),
        ),
    ),
)


def bury(s: Scene) -> None:
    """Leave the first and the last entry, and every other one of those between."""
    s.fill(2 * s.n + 1)
    for first in range(2, 2 * s.n + 1, 10_000):
        s.store.xdel(STREAM, *range(first, min(first + 10_000, 2 * s.n + 1), 2))


TOMBSTONES = Axis(
    "tombstones",
    5,
    bury,
    (
        logarithmic("xrange, 1 at random", lambda s: s.store.xrange(STREAM, 2 * s.pick(), count=1)),
        linear("xrange_columns, all", lambda s: len(s.store.xrange_columns(STREAM)) == s.n + 1),
        *INSPECTION,
        constant("xadd, maxlen", lambda s: s.store.xadd(STREAM, FIELDS, maxlen=length(s))),
    ),
)


def entry_axis(name: str, share: int, make: Step) -> Axis:
    def build(s: Scene) -> None:
        for number in range(1, 101):
            s.kept = make(s)
            s.store.xadd(STREAM, s.kept, id=number)

    operations = (
        linear("xrange, 1", lambda s: s.store.xrange(STREAM, s.rng.randint(1, 100), count=1)),
        linear("xrange_columns, 10", lambda s: len(s.store.xrange_columns(STREAM, count=10))),
        constant("xlen", length),
        linear("xadd", lambda s: s.store.xadd(STREAM, s.kept, maxlen=100)),
        linear("xadd_many, 10", lambda s: s.store.xadd_many(STREAM, [s.kept] * 10, maxlen=100)),
        linear("xadd, idmpauto", lambda s: s.store.xadd(STREAM, s.kept, idmpauto="p")),
    )
    return Axis(name, share, build, operations)


FIELD_COUNT = entry_axis("fields", 1000, lambda s: {f"field {i}": s.pick() for i in range(s.n)})
VALUE_SIZE = entry_axis("value bytes", 10, lambda s: {"value": s.rng.randbytes(s.n)})


def delay(s: Scene) -> object:
    return s.store.xadd_delayed(STREAM, FIELDS, delay=FOREVER + s.pick())


def come_due(s: Scene) -> bool:
    before = length(s)
    s.store.xadd_delayed(STREAM, FIELDS, delay=0)
    return length(s) == before + 1


DELAYED = Axis(
    "delayed entries",
    10,
    lambda s: all(delay(s) for _ in range(s.n)),
    (
        constant("xlen_delayed", lambda s: s.store.xlen_delayed(STREAM) == s.n),
        logarithmic("xadd_delayed", delay),
        logarithmic("one coming due", come_due),
        XADD,
        *INSPECTION,
        *COPY_AND_DELETE,
    ),
)


def add_once(s: Scene, producer: int) -> object:
    return s.store.xadd(STREAM, FIELDS, idmp=(f"producer {producer}", s.rng.randbytes(8)))


def enrol(s: Scene) -> None:
    s.fill(1)
    s.store.xadd(STREAM, FIELDS, id=int(time.time() * 1000))
    s.store.xcfgset(STREAM, idmp_duration=86_400)
    for producer in range(s.n):
        add_once(s, producer)


def expire_receipt(s: Scene) -> bool:
    """The entry 1-0 is so old that a receipt for it expires at once."""
    s.store.execute_command("XIDMPRECORD", STREAM, "late", "token", "1-0")
    return bool(s.store.xinfo_stream(STREAM)["pids-tracked"] == s.n)


PRODUCERS = Axis(
    "idempotent producers",
    50,
    enrol,
    (
        logarithmic("one receipt expiring", expire_receipt),
        logarithmic("xadd, idmp", lambda s: add_once(s, s.pick() - 1)),
        XADD,
        *INSPECTION,
        *COPY_AND_DELETE,
    ),
)

AXES = ENTRIES, TOMBSTONES, FIELD_COUNT, VALUE_SIZE, DELAYED, PRODUCERS
