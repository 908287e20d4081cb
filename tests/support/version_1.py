"""The stores in tests/formats/version-1: the entries that they hold, and how they were written.

Those files are never written again. `write` stays to say what is in them, and as the starting point
for the next format's.
"""

import hashlib
import json
import shutil
from pathlib import Path

import rstream
from support.store_files import checkpoint, start_next_journal
from support.streams import AHEAD_OF_THE_CLOCK, snapshot
from support.waiting import wait_until

FUTURE = AHEAD_OF_THE_CLOCK  # nothing in the stores comes due before then


def noise(n, size):
    return hashlib.shake_128(b"%d" % n).digest(size)


def number(n, bits):
    return int.from_bytes(noise(n, 8), "little") >> 64 - bits


def every_encoding(n):
    return {
        "constant": "same",
        "counter": 1000 + 3 * n + number(n, 1),
        "stepped": number(n, 6) * 1000,
        "outliers": number(n, 40) if n % 97 == 0 else number(n, 3),
        "widest": number(n, 64) - 2**63,
        "price": f"{number(n, 12) // 100}.{number(n, 12) % 100:02}",
        "scales": f"{number(n, 9)}.{'0' * (n % 7)}{n % 10}",
        "affixes": f"user-{number(n, 10)}ms",
        "one odd": "NA" if n % 50 == 0 else number(n, 9),
        "many odd": f"none {noise(n, 2).hex()}" if n % 50 == 0 else number(n, 9),
        "odd numbers": f"{n}.{number(n, 40)}1" if n % 50 == 0 else f"{number(n, 9)}.5",
        "time": f"2027-01-04 {n // 60:02}:{n % 60:02}:00",
        "words": ["claim", "pay", "", "\N{SNOWMAN}"][number(n, 2)],
        "few numbers": number(number(n, 2), 50),
        "few times": f"2027-01-0{number(n, 3)} 0{number(n, 3)}:00",
        "text": f"the quick brown {noise(n, 2).hex()} jumps over{' it' * (n % 3)}",
        "binary": noise(n, n % 4),
    }


def shapes(n):
    """With repeated and empty names, so as a list of pairs."""
    return [("a", n), ("b", "x"), ("a", -n), ("", "")][n % 3 : n % 3 + 1 + n % 4]


def encoded(pairs):
    return [part if isinstance(part, bytes) else str(part).encode() for p in pairs for part in p]


def entries(count, id_of, pairs_of):
    return {id_of(n).encode(): encoded(pairs_of(n)) for n in range(1, count + 1)}


def numbered(count):
    return entries(count, lambda n: f"{n}-0", lambda n: [("n", n)])


COLUMNS = entries(1024, lambda n: f"{7 + n // 5}-{n % 5}", lambda n: every_encoding(n).items())
SHAPES = entries(1024, lambda n: f"{n * n}-{number(n, 64 if n % 100 == 0 else 4)}", shapes)
LONG = entries(
    3, lambda n: f"1-{n}", lambda n: [("zeros", bytes(9000 * n)), ("raw", noise(n, 1500))]
)
BULK = entries(300, lambda n: f"5-{n}", lambda n: [("n", n), ("half", n / 2)])
HOLES = {id: fields for id, fields in numbered(3072).items() if int(id[:-2]) >= 10}
TRIMMED = {id: fields for id, fields in numbered(9).items() if id not in (b"1-0", b"2-0", b"5-0")}
for _id in b"1500-0", b"1502-0":
    del HOLES[_id]


def ahead(*values):
    return {b"%d-%d" % (FUTURE, n): encoded([("f", value)]) for n, value in enumerate(values)}


# By store and key: each entry's names and values, by its ID.
ENTRIES = {
    "main": {
        b"columns": COLUMNS,
        b"shapes": SHAPES,
        b"long": LONG,
        b"holes": HOLES,
        b"bulk": BULK,
        b"renamed \xff": TRIMMED,
        b"empty": {},
        b"forgetful": {},
        **{
            name: ahead("first", "token", "auto", "admitted")
            for name in (b"in checkpoint", b"in journal", b"copy")
        },
    },
    "flushed": {b"after": numbered(2)},
}


def details(store):
    """All that a store shows besides its entries, as JSON."""
    state = snapshot(store)
    for key, info in state.items():
        del info[b"entries"]
        info[b"retention"] = store.execute_command("RS.GETRETENTION", key)
        info[b"delayed"] = store.execute_command("RS.LISTDELAYED", key)

    def plain(value):
        if isinstance(value, dict):
            return {plain(name): plain(item) for name, item in sorted(value.items())}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return value.decode("latin-1") if isinstance(value, bytes) else value

    return plain(state)


# ---- Writing ----


def add(store, key, entries):
    for id, fields in entries.items():
        store.execute_command("XADD", key, id, *fields)


def add_every_kind_of_state(store, key):
    store.xadd(key, {"f": "first"}, id=f"{FUTURE}-0")
    store.xcfgset(key, idmp_duration=5000, idmp_maxsize=7)
    for _ in range(2):
        store.xadd(key, {"f": "token"}, idmp=("producer", "token"))
    store.xadd(key, {"f": "auto"}, idmpauto="producer")
    store.xadd_delayed(key, {"f": "admitted"}, delay=0.001)
    wait_until(lambda: store.xlen(key) == 4)
    store.execute_command("RS.ADDDELAYED", key, "AT", FUTURE, "f", "waiting")
    store.set_retention(key, maxlen=100, max_age=3600, max_bytes=10**6, unacked="reject")
    store.pexpireat(key, FUTURE)

    first, second, third, _ = (id for id, _ in store.xrange(key))
    for group in "busy", "idle", "dropped":
        store.xgroup_create(key, group, id="0")
    store.xreadgroup("busy", "ann", {key: ">"}, count=3)
    store.xreadgroup("busy", "bob", {key: ">"})
    store.xgroup_createconsumer(key, "idle", "never active")
    store.xack(key, "busy", first)
    store.xnack(key, "busy", "FAIL", second)
    store.xclaim(key, "busy", "ann", 0, [third], time=1234, retrycount=9)
    store.xgroup_createconsumer(key, "busy", "dropped")
    store.xgroup_delconsumer(key, "busy", "dropped")
    store.xgroup_setid(key, "idle", second, entries_read=2)
    store.xgroup_destroy(key, "dropped")


def write_main(store, path):
    add(store, "columns", COLUMNS)
    checkpoint(store)
    add(store, "shapes", SHAPES)
    add(store, "long", LONG)
    add(store, "holes", numbered(3072))
    checkpoint(store)
    store.xtrim("holes", minid="10-0", approximate=False)
    store.xdel("holes", "1500-0")
    add_every_kind_of_state(store, "in checkpoint")
    store.xgroup_create("empty", "g", mkstream=True)
    checkpoint(store)

    store.xdel("holes", "1502-0")
    add_every_kind_of_state(store, "in journal")
    add(store, "old name", numbered(9))
    start_next_journal(store, path)
    rows = [dict(zip(fields[::2], fields[1::2], strict=True)) for fields in BULK.values()]
    store.xadd_many("bulk", rows, ids=list(BULK))
    transaction = store.pipeline().xtrim("old name", maxlen=7, approximate=False)
    transaction.xdel("old name", "5-0").rename("old name", b"renamed \xff").execute()
    store.execute_command("XSETID", "empty", "9-9", "ENTRIESADDED", 5, "MAXDELETEDID", "8-8")
    store.copy("in journal", "copy")
    add(store, "dropped", numbered(1))
    store.delete("dropped")
    store.xgroup_create("forgetful", "g", mkstream=True)
    store.xcfgset("forgetful", idmp_duration=1)
    store.xdel("forgetful", store.xadd("forgetful", {"f": "v"}, idmp=("producer", "token")))
    wait_until(lambda: store.xinfo_stream("forgetful")["iids-tracked"] == 0)


def write_flushed(store, path):
    add(store, "before", numbered(1))
    store.flushall()
    add(store, "after", numbered(2))


def write(directory):
    shutil.rmtree(directory, ignore_errors=True)
    Path(directory).mkdir()
    for name, fill in ("main", write_main), ("flushed", write_flushed):
        path = Path(directory, name)
        with rstream.open(path) as store:
            fill(store, path)
            path.with_suffix(".json").write_text(json.dumps(details(store), indent=1) + "\n")
        for volatile in "control", "reserve":
            (path / volatile).unlink(missing_ok=True)
