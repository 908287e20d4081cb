"""Entries of 32 KiB and more, which get nodes of their own and are spliced into frames."""

import random

import pytest

import rstream
from rstream._engine import faults
from support.sealing import seal

LONG = 32 << 10
LARGEST = 2**64 - 1


def random_row(rng):
    size = rng.choice([0, 10, LONG - 1, LONG, 3 * LONG, 10 * LONG])
    names = rng.choice([[b"v"], [b"a", b"b"], [b"n" * LONG]])
    return {name: rng.randbytes(size // len(names)) for name in names}


@pytest.mark.parametrize("seed", range(3))
def test_long_and_short_entries_mix_in_transactions_for_every_handle(open_store, store_path, seed):
    rng, expected = random.Random(seed), {"s": [], "t": []}
    stores = [open_store(store_path, sync="never"), open_store(store_path), open_store()]
    for number in range(1, 40):
        steps = [(rng.choice("st"), random_row(rng)) for _ in range(rng.randint(1, 4))]
        for nth, (key, row) in enumerate(steps):
            expected[key].append((b"%d-%d" % (number, nth), row))
        for store in rng.choice(stores[:2]), stores[2]:
            pipeline = store.pipeline()
            for nth, (key, row) in enumerate(steps):
                if (number + nth) % 2:
                    pipeline.xadd(key, row, id=f"{number}-{nth}")
                else:
                    pipeline.xadd_many(key, [row], ids=[f"{number}-{nth}"])
            assert pipeline.xrevrange(key, count=1).execute()[-1] == expected[key][-1:]
    for store in *stores, open_store(store_path):
        assert {key: store.xrange(key) for key in expected} == expected


def test_long_entry_takes_any_id_and_keeps_it_when_sealed(any_store):
    ids = [b"%d-%d" % id for id in ((0, 1), (1, 127), (1, 128), (1, 2**63), (LARGEST, LARGEST))]
    entries = [(id, {b"v": id * LONG}) for id in ids]
    for id, row in entries:
        any_store.xadd("s", row, id=id)
    for _ in ("as rows", "sealed"):
        assert [any_store.xrange("s", id, id)[0] for id in ids] == entries
        seal(any_store)


def test_long_text_is_stored_as_utf_8(store):
    row = {"ascii": "x" * 2 * LONG, "accented": "é" * 2 * LONG, "x" * 2 * LONG: 1}
    store.xadd("s", row)
    assert store.xrange("s")[0][1] == {k.encode(): str(v).encode() for k, v in row.items()}


def test_long_entries_count_towards_a_limit_of_bytes(any_store):
    any_store.xadd("s", {"v": b""})
    any_store.set_retention("s", max_bytes=3 * (LONG + 1))
    ids = [any_store.xadd("s", {"v": bytes(LONG)}) for _ in range(5)]
    assert [id for id, _ in any_store.xrange("s")] == ids[-3:]


@pytest.mark.parametrize("nth", range(1, 4))
def test_long_entry_whose_write_fails_in_any_part_is_absent(open_store, store_path, nth):
    store = open_store(store_path, sync="never")
    entries = [(store.xadd("s", {"v": 1}), {b"v": b"1"})]
    with faults.arm("write", "fail", nth), pytest.raises(rstream.StorageError):
        store.xadd("s", {"v": b"x" * 20 * LONG})
    entries.append((store.xadd("s", {"v": 2}), {b"v": b"2"}))
    assert store.xrange("s") == open_store(store_path).xrange("s") == entries


@pytest.mark.parametrize("way", ["xadd", "xadd_many", "xadd_columns"])
def test_very_wide_entries_share_their_names(any_store, way):
    rows = [{b"field %d" % i: b"%d" % (1000 + n) for i in range(10_000)} for n in range(100)]
    if way == "xadd":
        for row in rows:
            any_store.xadd("s", row)
    elif way == "xadd_many":
        any_store.xadd_many("s", rows)
    else:
        any_store.xadd_columns("s", {name: [row[name] for row in rows] for name in rows[0]})
    any_store.xadd("s", {"narrow": bytes(LONG)})  # which closes the last node
    seal(any_store)
    assert any_store.memory_usage("s") < 20 * sum(map(len, rows[0]))
    assert [fields for _, fields in any_store.xrange("s", count=len(rows))] == rows


def test_bulk_write_takes_rows_whose_names_add_up_to_more_than_a_node_holds(store):
    name = b"n" * 1_100_000
    ids = store.xadd_many("s", [{name: n} for n in range(1024)])
    for n in range(0, 1024, 93):
        assert store.xrange("s", ids[n], ids[n]) == [(ids[n], {name: b"%d" % n})]
