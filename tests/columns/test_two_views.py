"""Whatever is written by rows or by columns reads the same through both views."""

import random

import pyarrow as pa
import pytest

from support.columns import assert_same_entries, fill, ids_as_text
from support.values import MAKERS, random_rows

NODE = 1024


def stored(value):
    return value if isinstance(value, bytes) else str(value).encode()


def as_arrow(values):
    """In the values' own type where they have one in common, and otherwise as bytes."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 and 2**63 not in values:
        return pa.array(values)
    return pa.array([None if value is None else stored(value) for value in values], pa.binary())


def write(store, rng, rows):
    """Add the rows in one of three ways, and return their IDs."""
    match rng.randrange(3):
        case 0:
            return [store.xadd("s", row) for row in rows]
        case 1:
            return store.xadd_many("s", rows)
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: as_arrow([row.get(name) for row in rows]) for name in names})
    return ids_as_text(store.xadd_columns("s", table))


@pytest.mark.parametrize("seed", range(40))
def test_rows_and_columns_agree(open_store, tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "store" if seed % 2 else ":memory:"
    store = open_store(path, sync="never")
    kinds = rng.sample(list(MAKERS), 4)
    model = {}
    for _ in range(5):
        rows = random_rows(rng, rng.choice([3, 200, NODE, NODE + 700]), rng.sample(kinds, 3))
        for id, row in zip(write(store, rng, rows), rows, strict=True):
            model[id] = {name.encode(): stored(value) for name, value in row.items()}
        if rng.random() < 0.7:
            fill(store, [], sealed=True)

        gone = rng.sample(list(model), int(len(model) * rng.choice([0, 0, 0.01, 0.6])))
        assert not gone or store.xdel("s", *gone) == len(gone)
        for id in gone:
            del model[id]
        trimmed = rng.choice([0, rng.randrange(len(model))])
        store.xtrim("s", maxlen=len(model) - trimmed, approximate=False)
        model = dict(list(model.items())[trimmed:])
        if seed % 2 and rng.random() < 0.5:
            store.close()
            store = open_store(path, sync="never")

        entries = store.xrange("s")
        assert entries == list(model.items())
        assert_same_entries(store.xrange_columns("s"), entries)
        for count in 1, 9, 300:
            first = rng.randrange(len(entries))
            batch = store.xrange_columns("s", entries[first][0], count=count)
            assert_same_entries(batch, entries[first : first + count])

    batches = store.iter_columns("s", batch_size=rng.randint(50, 2000))
    pieces = pa.concat_tables(map(pa.table, batches))
    assert repr(pieces.to_pydict()) == repr(pa.table(store.xrange_columns("s")).to_pydict())
