"""The cases that write, read and delete entries, on each kind of data."""

from collections.abc import Iterator, Sequence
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
    both_true,
    call_count,
    in_batches,
    restore,
    run_all,
    shuffled,
)
from benchmarks.tables.survey.data import Data, kinds

PAGE = 100
FRESH = 500  # entries: too few to fill a node, unless they are large


def scenes(dataset: Dataset, size: int) -> Iterator[Scene]:
    for nth, data in enumerate(kinds(dataset, size)):
        cases = [
            replace(case, detail=", ".join(filter(None, (case.detail, data.name))))
            for case in (*_writes(data, size), *_reads(data, size))
        ]
        if nth == 0:
            cases += [*_options(data, size), *_extensions(data, size), *_columns(data, size)]
        yield Scene(partial(_fill, data), cases)


def _add(client: Any, name: str, data: Data, count: int) -> None:
    client.delete(name)
    for batch in in_batches(range(count), 1000):
        run_all(client, "xadd", ((name, data.events[i], data.ids[i]) for i in batch))


def _fill(data: Data, client: Any) -> None:
    _add(client, ORIGINAL, data, len(data.ids))
    client.xgroup_create(ORIGINAL, GROUP, "0")


def _clear(client: Any) -> None:
    client.delete(STREAM)


def _add_each(client: Any, name: str, rows: Sequence[Event]) -> Any:
    return run_all(client, "xadd", ((name, row) for row in rows))


def _add_table(client: Any, name: str, table: dict[str, list[Any]]) -> Any:
    rows = zip(*table.values(), strict=True)
    return _add_each(client, name, [dict(zip(table, row, strict=True)) for row in rows])


def _writes(data: Data, size: int) -> Iterator[Case]:
    write = partial(Case, writes=True, before=_clear)
    count = call_count(size, data.microseconds)
    yield write(
        "xadd", "", [(STREAM, *pair) for pair in zip(data.events, data.ids, strict=True)][:count]
    )
    deletions = [(STREAM, id) for id in shuffled(data.ids)[: call_count(size)]]
    yield write("xdel", "at random", deletions, before=restore)

    bulk = partial(
        write, needs=Needs.STORE | Needs.PIPELINE, instead="pipelined XADD", agree=alike(len)
    )
    pages = in_batches(data.events, PAGE)[: call_count(size, 3 * PAGE * data.microseconds)]
    yield bulk("xadd_many", f"by {PAGE}", [(STREAM, page) for page in pages], stand_in=_add_each)
    if all(row.keys() == page[0].keys() for page in pages for row in page):
        tables = [
            (STREAM, {name: [row[name] for row in page] for name in page[0]}) for page in pages
        ]
        yield bulk("xadd_columns", f"{PAGE} in lists", tables, stand_in=_add_table)


def _reads(data: Data, size: int) -> Iterator[Case]:
    page = max(2, min(PAGE, len(data.ids) // 4))
    singles = call_count(size, data.microseconds)
    pages = min(call_count(size, page * data.microseconds), len(data.ids) // page)
    ids = shuffled(data.ids)
    yield Case("xrange", "1 at random", [(ORIGINAL, id, id) for id in ids[:singles]])
    fresh = max(1, min(FRESH, singles, len(ids)))
    yield Case(
        "xrange",
        "1 at random, fresh",
        [(STREAM, id, id) for id in shuffled(data.ids[:fresh])],
        before=lambda client: _add(client, STREAM, data, fresh),
    )
    yield Case("xrange", f"{page} at random", [(ORIGINAL, id, "+", page) for id in ids[:pages]])
    yield Case("xrevrange", f"{page} at random", [(ORIGINAL, id, "-", page) for id in ids[:pages]])
    calls = [(GROUP, CONSUMER, {STREAM: ">"}, page)] * pages
    yield Case("xreadgroup", f"by {page}", calls, before=restore, writes=True)
    yield Case(
        "xrange_columns",
        f"{page} at random",
        [(ORIGINAL, id, "+", page) for id in ids[:pages]],
        needs=Needs.STORE,
        stand_in=lambda client, *arguments: client.xrange(*arguments),
        instead="XRANGE",
        agree=_same_ids,
    )


def _same_ids(batch: Any, entries: Sequence[tuple[bytes, object]]) -> bool:
    return [b"%d-%d" % pair for pair in batch.ids.tolist()] == [id for id, _ in entries]


def _options(data: Data, size: int) -> Iterator[Case]:
    count, length = min(call_count(size), len(data.ids)), len(data.ids)
    ids, rows = shuffled(data.ids), [(STREAM, event) for event in data.events[:count]]
    write = partial(Case, writes=True, before=restore)
    yield write("xadd", "ID from the clock", rows, before=_clear, agree=both_true)
    capped = {"maxlen": length, "approximate": False}
    yield write("xadd", "capped", rows, capped, agree=both_true)
    yield write("xtrim", "by 1", [(STREAM, length - i - 1, False) for i in range(count)])
    yield write("xtrim", "by ID", [(STREAM, None, False, id) for id in data.ids[::PAGE]])
    batches = in_batches(ids, PAGE)[: call_count(size, 2 * PAGE)]
    yield write("xdel", f"{PAGE} at random", [(STREAM, *batch) for batch in batches])
    yield write("copy", "a long stream", [(ORIGINAL, STREAM, None, True)] * call_count(size, 500))
    yield write("delete", "a long stream", [(STREAM,)])
    yield Case("xlen", "", [(ORIGINAL,)] * count)
    yield Case("xrevrange", "the newest", [(ORIGINAL, "+", "-", 1)] * count)
    yield Case("xrange", "everything", [(ORIGINAL,)])
    yield Case("xread", "1 at random", [({ORIGINAL: id}, 1) for id in ids[:count]])
    yield Case("xread", "nothing new", [({ORIGINAL: "$"},)] * count)
    yield Case("memory_usage", "a long stream", [(ORIGINAL,)] * count, agree=both_true)
    ends = alike(lambda info: (info["length"], info["first-entry"], info["last-entry"]))
    yield Case("xinfo_stream", "", [(ORIGINAL,)] * count, agree=ends)


def _extensions(data: Data, size: int) -> Iterator[Case]:
    """What Redis 7.0 has no command for."""
    count = min(call_count(size), len(data.ids))
    write = partial(Case, writes=True, before=restore)
    yield write(
        "xdelex",
        "at random",
        [(STREAM, id) for id in shuffled(data.ids)[:count]],
        stand_in=lambda client, name, id: client.xdel(name, id),
        instead="XDEL",
        agree=lambda ours, theirs: ours == [theirs],
    )
    yield write(
        "xcfgset",
        "",
        [(STREAM, 1 + i % 1000) for i in range(count)],
        stand_in=lambda client, name, seconds: client.set("settings", seconds),
        instead="SET",
        agree=both_true,
    )
    yield write(
        "set_retention",
        "",
        [(STREAM, len(data.ids) - i - 1, None, None, "drop") for i in range(count)],
        needs=Needs.STORE,
        stand_in=lambda client, name, maxlen, *_: client.xtrim(name, maxlen, approximate=False),
        instead="XTRIM",
        agree=both_true,
    )
    yield Case(
        "get_retention",
        "",
        [(STREAM,)] * count,
        before=_limit,
        needs=Needs.STORE,
        stand_in=lambda client, name: client.hgetall("limits"),
        instead="HGETALL",
        agree=lambda ours, theirs: ours["maxlen"] == int(theirs[b"maxlen"]),
    )
    yield write(
        "xadd_delayed",
        "",
        [(STREAM, data.events[i], 3600 + i) for i in shuffled(range(count))],
        before=lambda client: client.delete(STREAM, "delayed"),
        needs=Needs.STORE,
        stand_in=lambda client, _, row, delay: client.zadd("delayed", {f"{delay}{row}": delay}),
        instead="ZADD",
    )
    yield Case(
        "xlen_delayed",
        "",
        [(ORIGINAL,)] * count,
        needs=Needs.STORE,
        stand_in=lambda client, name: client.zcard("none delayed"),
        instead="ZCARD",
    )


def _limit(client: Any) -> None:
    restore(client)
    if hasattr(client, "set_retention"):
        client.set_retention(STREAM, maxlen=10**9)
    else:
        client.hset("limits", mapping={"maxlen": 10**9, "unacked": "keep"})


def _columns(data: Data, size: int) -> Iterator[Case]:
    pages = max(1, min(call_count(size, PAGE * data.microseconds), len(data.ids) // PAGE))
    yield Case(
        "xreadgroup_columns",
        f"by {PAGE}",
        [(GROUP, CONSUMER, STREAM, PAGE)] * pages,
        before=restore,
        writes=True,
        needs=Needs.STORE,
        stand_in=lambda client, group, consumer, name, count: client.xreadgroup(
            group, consumer, {name: ">"}, count
        ),
        instead="XREADGROUP",
        agree=lambda batch, streams: _same_ids(batch, streams[0][1]),
    )
    yield Case(
        "xrange_columns",
        "1 at random",
        [(ORIGINAL, id, id) for id in shuffled(data.ids)[: call_count(size)]],
        needs=Needs.STORE,
        stand_in=lambda client, *arguments: client.xrange(*arguments),
        instead="XRANGE",
        agree=_same_ids,
    )
    yield Case(
        "iter_columns",
        "",
        [(ORIGINAL, "-", "+", 10 * PAGE)] * 2,
        needs=Needs.STORE | Needs.RESULTS,
        script=lambda store, *bounds: sum(map(len, store.iter_columns(*bounds, batch_size=PAGE))),
        stand_in=lambda client, *bounds: len(client.xrange(*bounds)),
        instead="XRANGE",
    )
