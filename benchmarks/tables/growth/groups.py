"""Axes of a stream's groups."""

from benchmarks.tables.growth.axis import (
    CONSUMER,
    COPY_AND_DELETE,
    FIELDS,
    FOREVER,
    GROUP,
    INSPECTION,
    STREAM,
    XADD,
    Axis,
    Scene,
    add,
    constant,
    linear,
    logarithmic,
    retained,
)

LENGTH = 100_000  # of a stream whose length is not the axis, unless the axis is tiny


def create_groups(s: Scene) -> None:
    s.kept = min(LENGTH, 1000 * s.n)
    s.fill(s.kept)
    for name in GROUP, *range(1, s.n):
        s.store.xgroup_create(STREAM, name)


def create_and_destroy(s: Scene) -> object:
    return s.store.xgroup_create(STREAM, "new") and s.store.xgroup_destroy(STREAM, "new")


def read_by_all(s: Scene) -> bool:
    added, names = add(s), (GROUP, *range(1, s.n))
    for name in names:
        s.store.xreadgroup(name, CONSUMER, {STREAM: ">"})
    return all(s.store.xack(STREAM, name, added) for name in names)


def catch_up(s: Scene) -> None:
    for name in GROUP, *range(1, s.n):
        s.store.xgroup_setid(STREAM, name, "$")


GROUPS = Axis(
    "groups",
    1000,
    create_groups,
    (
        logarithmic("xadd, xreadgroup, xack", Scene.pass_one),
        XADD,
        constant("xadd, xdel", lambda s: s.store.xdel(STREAM, add(s))),
        constant("xadd, maxlen", lambda s: s.store.xadd(STREAM, FIELDS, maxlen=s.kept)),
        constant(
            "xadd, maxlen, ACKED",
            lambda s: s.store.xadd(STREAM, FIELDS, maxlen=s.kept, ref_policy="ACKED"),
        ),
        linear("xdelex, DELREF", lambda s: s.store.xdelex(STREAM, add(s), ref_policy="DELREF")),
        logarithmic("xgroup_create, destroy", create_and_destroy),
        linear("xinfo_groups", lambda s: len(s.store.xinfo_groups(STREAM)) == s.n),
        *INSPECTION,
        *COPY_AND_DELETE,
        constant("xadd, retention", add, first=lambda s: retained(maxlen=s.kept)(s)),
        constant(
            "xadd, retention rejects",
            add,
            first=lambda s: (catch_up(s), retained(maxlen=s.kept, unacked="reject")(s)),
        ),
        constant("xadd, past it and unread", add, first=retained(maxlen=0)),
        linear("one entry through all", read_by_all, first=catch_up),
    ),
)


def create_consumers(s: Scene) -> None:
    s.fill(s.n)
    s.store.xgroup_create(STREAM, GROUP, 0)
    for name in range(1, s.n + 1):
        s.store.xreadgroup(GROUP, name, {STREAM: ">"}, count=1)


def come_and_go(s: Scene) -> bool:
    s.store.xgroup_createconsumer(STREAM, GROUP, "new")
    return s.store.xgroup_delconsumer(STREAM, GROUP, "new") == 0


CONSUMERS = Axis(
    "consumers",
    100,
    create_consumers,
    (
        linear("xinfo_consumers", lambda s: len(s.store.xinfo_consumers(STREAM, GROUP)) == s.n),
        linear("xpending", lambda s: s.store.xpending(STREAM, GROUP)["pending"] == s.n),
        logarithmic("history of one", lambda s: s.store.xreadgroup(GROUP, s.pick(), {STREAM: 0})),
        logarithmic("xadd, xreadgroup, xack", Scene.pass_one),
        logarithmic("create, delete a consumer", come_and_go),
        constant("xinfo_groups", lambda s: s.store.xinfo_groups(STREAM)),
        *INSPECTION,
    ),
)


def make_pending(s: Scene) -> None:
    s.fill(s.n)
    s.store.xgroup_create(STREAM, GROUP, 0)
    s.deliver(s.n)


def claim_by_reading(s: Scene, min_idle: int) -> object:
    return s.store.xreadgroup(GROUP, CONSUMER, {STREAM: ">"}, 1, claim_min_idle_time=min_idle)


def ack_far_apart(s: Scene) -> bool:
    """The two are near the ends, with all that is pending between them."""
    s.kept = (s.kept or 1) + 1
    return s.store.xack(STREAM, GROUP, s.kept, s.n - s.kept) == 2


PENDING = Axis(
    "pending entries",
    2,
    make_pending,
    (
        constant("xpending", lambda s: s.store.xpending(STREAM, GROUP)["pending"] == s.n),
        logarithmic(
            "xpending_range, 1", lambda s: s.store.xpending_range(STREAM, GROUP, s.pick(), "+", 1)
        ),
        constant(
            "xpending_range, none idle",
            lambda s: not s.store.xpending_range(STREAM, GROUP, "-", "+", 1, idle=FOREVER),
        ),
        logarithmic("xclaim", lambda s: s.store.xclaim(STREAM, GROUP, CONSUMER, 0, [s.pick()])),
        logarithmic(
            "xautoclaim", lambda s: s.store.xautoclaim(STREAM, GROUP, CONSUMER, 0, s.pick(), 1)[1]
        ),
        logarithmic("xnack", lambda s: s.store.xnack(STREAM, GROUP, "FAIL", s.pick())),
        logarithmic("xreadgroup, CLAIM", lambda s: claim_by_reading(s, 0)),
        logarithmic("xadd, xreadgroup, xack", Scene.pass_one),
        constant("survey for a monitor", lambda s: s.store.execute_command("RS.SURVEY", 0)[0]),
        *INSPECTION,
        *COPY_AND_DELETE,
        logarithmic("one entry, all past maxlen", Scene.pass_one, first=retained(maxlen=1)),
        logarithmic("the same, max_bytes", Scene.pass_one, first=retained(max_bytes=20)),
        logarithmic("xack, 2 far apart", ack_far_apart),
        constant("create, delete a consumer", come_and_go),
    ),
)


def dangle(s: Scene) -> None:
    """The older half is trimmed, and the rest is deleted from behind an entry that stays."""
    make_pending(s)
    stays = s.n // 2 + 1
    s.store.xtrim(STREAM, minid=stays, approximate=False)
    s.store.xack(STREAM, GROUP, stays)
    for first in range(stays + 1, s.n + 1, 10_000):
        s.store.xdel(STREAM, *range(first, min(first + 10_000, s.n + 1)))


def release_and_claim(s: Scene) -> object:
    added = add(s)
    s.store.xreadgroup(GROUP, CONSUMER, {STREAM: ">"})
    s.store.xnack(STREAM, GROUP, "FAIL", added)
    return claim_by_reading(s, 0) and s.store.xack(STREAM, GROUP, added)


DANGLING = Axis(
    "dangling pending entries",
    10,
    dangle,
    (
        logarithmic("xreadgroup, CLAIM", lambda s: not claim_by_reading(s, 0)),
        logarithmic("xnack, then CLAIM", release_and_claim),
        logarithmic("xadd, xreadgroup, xack", Scene.pass_one),
        logarithmic("the same, retention", Scene.pass_one, first=retained(maxlen=1)),
    ),
)

AXES = GROUPS, CONSUMERS, PENDING, DANGLING
