"""The cases about consumer groups, among few and many groups, consumers and pending entries."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.datasets import Dataset, Event
from benchmarks.tables.survey.case import (
    CONSUMER,
    GROUP,
    ORIGINAL,
    STREAM,
    Case,
    Needs,
    Scene,
    alike,
    call_count,
    in_batches,
    in_columns,
    restore,
    run_all,
    shuffled,
)
from benchmarks.tables.survey.data import dense_ids

BATCH = 100


def scenes(dataset: Dataset, size: int) -> Iterator[Scene]:
    few = max(4, size // 100)
    for name, pending, members in ("few", few, 1), ("many", max(few, size // 2), few * 2):
        ids = dense_ids(pending + few)
        cases = [
            replace(case, detail=", ".join(filter(None, (case.detail, f"among {name}"))))
            for case in (
                *_deliveries(ids[:pending], few, size),
                *_members(members, size),
                *_inspections(ids[:pending], members, size),
            )
        ]
        yield Scene(partial(_fill, dataset.load(len(ids)), ids, pending, members), cases)


def _fill(events: list[Event], ids: list[str], pending: int, members: int, client: Any) -> None:
    """Make `members` groups. In one, as many consumers take turns to read `pending` entries."""
    run_all(client, "xadd", ((ORIGINAL, *pair) for pair in zip(events, ids, strict=True)))
    groups = [GROUP, *(f"{GROUP}{i}" for i in range(1, members))]
    run_all(client, "xgroup_create", ((ORIGINAL, group, "0") for group in groups))
    turns = enumerate(in_batches(range(pending), 5))
    reads = ((GROUP, f"{CONSUMER}{i % members}", {ORIGINAL: ">"}, len(turn)) for i, turn in turns)
    run_all(client, "xreadgroup", reads)


def _ack_and_delete(client: Any, name: str, group: str, id: str) -> Any:
    return client.pipeline(transaction=False).xack(name, group, id).xdel(name, id).execute()


def _deliveries(pending: list[str], unread: int, size: int) -> Iterator[Case]:
    write = partial(Case, writes=True, before=restore)
    ids = shuffled(pending)
    singles = [(STREAM, GROUP, id) for id in ids[: call_count(size)]]
    batches = in_batches(ids, BATCH)[: call_count(size, 3 * BATCH)]
    reads = min(unread, call_count(size))
    yield write("xreadgroup", "by 1", [(GROUP, CONSUMER, {STREAM: ">"}, 1)] * reads)
    history = [(GROUP, f"{CONSUMER}0", {STREAM: "0"}, 10)] * call_count(size, 40)
    yield write("xreadgroup", "10 of its own again", history)
    yield write("xack", "1 at random", singles)
    yield write("xack", f"{BATCH} at random", [(STREAM, GROUP, *batch) for batch in batches])
    claim = (STREAM, GROUP, CONSUMER, 0)
    yield write("xclaim", "1 at random", [(*claim, [id]) for *_, id in singles])
    yield write("xclaim", f"{BATCH} at random", [(*claim, batch) for batch in batches])
    starts = [(*claim, id, BATCH) for id in ids[: call_count(size, 3 * BATCH)]]
    yield write("xautoclaim", f"{BATCH}", starts)
    not_idle = [(STREAM, GROUP, CONSUMER, 10**9)] * call_count(size, 50)
    yield write("xautoclaim", "none idle", not_idle, agree=alike(lambda reply: reply[1:]))
    yield write(
        "xackdel",
        "1 at random",
        singles,
        needs=Needs.PIPELINE,
        stand_in=_ack_and_delete,
        instead="pipelined XACK and XDEL",
        agree=lambda ours, theirs: ours * 2 == theirs,
    )
    yield write(
        "xnack",
        "1 at random",
        [(STREAM, GROUP, "FAIL", id) for *_, id in singles],
        stand_in=lambda client, name, group, _, id: client.xclaim(
            name, group, "nobody", 0, [id], time=0, justid=True
        ),
        instead="XCLAIM JUSTID",
        agree=lambda ours, theirs: ours == len(theirs),
    )


def _members(members: int, size: int) -> Iterator[Case]:
    write = partial(Case, writes=True, before=restore)
    new = [f"new{i}" for i in range(call_count(size))]
    old = shuffled(range(members))[: len(new)]
    yield write("xgroup_create", "", [(STREAM, name) for name in new])
    yield write("xgroup_setid", "", [(STREAM, GROUP, f"{i}-0") for i in range(len(new))])
    yield write("xgroup_createconsumer", "", [(STREAM, GROUP, name) for name in new])
    yield write("xgroup_delconsumer", "", [(STREAM, GROUP, f"{CONSUMER}{i}") for i in old])
    yield write("xgroup_destroy", "", [(STREAM, f"{GROUP}{i or ''}") for i in old])
    yield write("copy", "with groups", [(ORIGINAL, STREAM, None, True)] * call_count(size, 2000))


def _inspections(pending: list[str], members: int, size: int) -> Iterator[Case]:
    count, group = call_count(size, 5 * members), (ORIGINAL, GROUP)
    yield Case("xpending", "", [group] * count)
    yield Case("xinfo_groups", "", [(ORIGINAL,)] * count, agree=in_columns("name", "pending"))
    yield Case("xinfo_consumers", "", [group] * count, agree=in_columns("name", "pending"))
    yield Case("memory_usage", "", [(ORIGINAL,)] * count, agree=alike(bool))
    yield Case(
        "xinfo_stream",
        "full",
        [(ORIGINAL, True)] * call_count(size, 30 * members),
        agree=alike(lambda info: (info["entries"], len(info["groups"]))),
    )
    listing = partial(Case, "xpending_range", agree=in_columns("message_id", "consumer"))
    starts = shuffled(pending)[: call_count(size, BATCH)]
    yield listing(f"{BATCH} at random", [(*group, id, "+", BATCH) for id in starts])
    yield listing("one consumer's", [(*group, "-", "+", 10, f"{CONSUMER}0")] * len(starts))
    yield listing("none idle", [(*group, "-", "+", 10, None, 10**9)] * len(starts))
