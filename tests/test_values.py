"""What goes in comes back byte for byte, before and after its node is sealed."""

import random

import numpy as np
import pytest

import rstream
from support.sealing import seal
from support.streams import NODE_ENTRIES, id_of

# Each looks like a number, and would come back changed from a careless conversion.
NUMBER_LIKE = [
    *b"007 00 -0 -007 +1 1. .5 -.5 1.50 -0.0 0.00 00.1 1e3 1E+3 0x10 1_000 1,5 1.2.3 - .".split(),
    *b"nan inf NA 0.1000000000000000055511151231257827 922337203685477580.8".split(),
    *(b"%d" % n for n in (2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64, 10**30)),
    *(b"", b" 1", b"1 ", b"1\x00", b"\xff", "\u0665".encode()),
]
LENGTH = 2 * NODE_ENTRIES + 10


def assert_survives_sealing(store, rows):
    """Add `rows`, each a flat list of fields and values, and read them back in both forms."""
    entries = [[id_of(n), row] for n, row in enumerate(rows, start=1)]
    for id, row in entries:
        store.execute_command("XADD", "s", id, *row)
    for _ in ("as rows", "sealed"):
        assert store.execute_command("XRANGE", "s", "-", "+") == entries
        assert store.execute_command("XREVRANGE", "s", "+", "-") == entries[::-1]
        seal(store)


def test_column_of_one_number_like_value_reads_back_unchanged(any_store):
    row = [item for value in NUMBER_LIKE for item in (b"field " + value, value)]
    assert_survives_sealing(any_store, [row] * LENGTH)


@pytest.mark.parametrize("usual", [b"%d", b"%d.25", b"-0.%04d", b"text %d"])
def test_number_like_values_among_ordinary_ones_read_back_unchanged(any_store, usual):
    values = [usual % n for n in range(LENGTH)]
    values[:: LENGTH // len(NUMBER_LIKE) + 1] = NUMBER_LIKE
    assert_survives_sealing(any_store, [[b"v", value] for value in values])


def test_numbers_of_every_size_and_precision_read_back_unchanged(any_store):
    rng = random.Random(1)
    rows = [
        [
            *(b"extreme", b"%d" % rng.choice([-(2**63), 2**63 - 1, 0])),
            *(b"wide", b"%d" % rng.randrange(-(2**63), 2**63)),
            *(b"float", repr(rng.uniform(-1, 1) * 10 ** rng.randint(-8, 18)).encode()),
            *(b"decimal", b"%.*f" % (rng.randint(0, 4), rng.uniform(-2, 2))),
        ]
        for _ in range(LENGTH)
    ]
    assert_survives_sealing(any_store, rows)


def test_names_that_keep_changing_and_then_settle_read_back_unchanged(any_store):
    changing = [[b"a%d" % n, b"1", b"b%d" % n, b"2", b"a%d" % n, b"3"] for n in range(NODE_ENTRIES)]
    assert_survives_sealing(any_store, changing + [[b"v", b"%d" % n] for n in range(200)])


def test_order_and_repetition_of_fields_are_kept(any_store):
    rng = random.Random(2)
    rows = [
        [
            item
            for _ in range(rng.randint(1, 5))
            for item in (rng.choice([b"a", b"b", b""]), b"%d" % n)
        ]
        for n in range(LENGTH)
    ]
    assert_survives_sealing(any_store, rows)


@pytest.mark.parametrize(
    ("scalar", "stored"),
    [
        (np.int8(-5), b"-5"),
        (np.int64(2**63 - 1), b"9223372036854775807"),
        (np.uint64(2**64 - 1), b"18446744073709551615"),
        (np.float64(0.1), b"0.1"),
        (np.float64("nan"), b"nan"),
        (np.float32(1.5), b"1.5"),
        (np.float16(-2), b"-2.0"),
        (np.str_("é"), "é".encode()),
        (np.bytes_(b"ab"), b"ab"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numpy_scalar_is_stored_as_its_number_or_text(store, scalar, stored):
    store.xadd("s", {"v": scalar}, id=np.int64(1))
    assert store.xrange("s") == [(b"1-0", {b"v": stored})]


@pytest.mark.parametrize(
    "value",
    [np.True_, np.complex128(1), np.arange(3), np.datetime64("2030-01-01"), np.timedelta64(1, "s")],
    ids=lambda value: type(value).__name__,
)
def test_numpy_value_that_is_no_plain_number_is_refused(store, value):
    with pytest.raises(rstream.DataError):
        store.xadd("s", {"v": value})
