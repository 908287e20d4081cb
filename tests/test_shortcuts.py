"""What the engine keeps in order not to look again never changes an answer."""

import random

import pytest

import rstream

FIELDS = {"f": "v"}


def numbers(entries):
    return [int(entry[0].split(b"-")[0]) for entry in entries]


def claimed(store):
    reply = store.xreadgroup("g", "heir", {"s": ">"}, claim_min_idle_time=0)
    return numbers(reply[0][1]) if reply else []


@pytest.fixture
def dangling(store):
    """The entries 1 to 500 are pending and gone, and a read has passed over them."""
    store.xadd_many("s", [FIELDS] * 500, ids=range(1, 501))
    store.xgroup_create("s", "g", id=0)
    store.xreadgroup("g", "c", {"s": ">"})
    store.xnack("s", "g", "FAIL", *range(1, 200))
    store.xtrim("s", 0, approximate=False)
    assert claimed(store) == []
    return store


@pytest.mark.parametrize("how", ["nack", "backdate"])
def test_claim_finds_an_entry_that_is_put_before_dangling_ones(dangling, how):
    dangling.xadd("s", FIELDS, id=501)
    dangling.xreadgroup("g", "c", {"s": ">"})
    if how == "nack":
        dangling.xnack("s", "g", "FAIL", 501)
    else:
        dangling.xclaim("s", "g", "c", 0, [501], time=1)
    assert claimed(dangling) == [501]


def test_claim_finds_dangling_entries_that_are_added_again(dangling):
    dangling.execute_command("XSETID", "s", 1)
    assert claimed(dangling) == []
    dangling.xadd_many("s", [FIELDS] * 2, ids=[7, 300])
    assert claimed(dangling) == [7, 300]


def test_info_follows_every_stream_and_expiry(store):
    for name, seconds in ("a", 1000), ("b", 3000), ("c", 8000), ("d", 9000):
        store.xadd(name, FIELDS)
        store.expire(name, seconds)
    store.xgroup_create("a", "g", id=0)
    store.xreadgroup("g", "c", {"a": ">"})
    store.copy("a", "e")
    store.persist("e")
    store.rename("b", "c")
    store.delete("d")
    info = store.info()
    assert info["used_memory"] == sum(map(store.memory_usage, "ace"))
    assert (info["db0"]["keys"], info["db0"]["expires"]) == (3, 2)
    assert info["db0"]["avg_ttl"] == pytest.approx(2_000_000, rel=0.05)
    store.flushall()
    assert store.info()["used_memory"] == 0


def test_receipt_for_an_old_entry_expires_once_it_is_its_producers_oldest(store):
    store.xadd("s", FIELDS, id=1)
    store.xcfgset("s", idmp_maxsize=2)
    store.xadd("s", FIELDS, idmp=("p", "first"))
    store.execute_command("XIDMPRECORD", "s", "p", "old", "1-0")
    assert store.xinfo_stream("s")["iids-tracked"] == 2
    store.xadd("s", FIELDS, idmp=("p", "last"))
    assert store.xinfo_stream("s")["iids-tracked"] == 1


class Groups:
    """Changes the groups of a stream at random, and knows by definition what they hold."""

    def __init__(self, store, rng):
        self.store, self.rng, self.cursors, self.pending = store, rng, {}, {}

    def hold(self, n):
        return any(n > self.cursors[name] or n in self.pending[name] for name in self.cursors)

    def change(self, live, last):
        store, rng, name = self.store, self.rng, self.rng.choice("abc")
        place, choice = max(last - rng.randrange(20), 0), rng.random()
        if name not in self.cursors:
            store.xgroup_create("s", name, id=place)
            self.cursors[name], self.pending[name] = place, set()
        elif choice < 0.03:
            store.xgroup_destroy("s", name)
            del self.cursors[name], self.pending[name]
        elif choice < 0.06:
            store.xgroup_delconsumer("s", name, "c")
            self.pending[name] = set()
        elif choice < 0.1:
            store.xgroup_setid("s", name, place)
            self.cursors[name] = place
        elif choice < 0.15 and live:
            store.xclaim("s", name, "c", 0, [n := rng.choice(live)], force=True)
            self.pending[name].add(n)
        elif choice < 0.55:
            for _, entries in store.xreadgroup(name, "c", {"s": ">"}, count=rng.randint(1, 30)):
                self.pending[name] |= set(numbers(entries))
                self.cursors[name] = numbers(entries)[-1]
        elif acks := [n for n in sorted(self.pending[name]) if rng.random() < 0.8]:
            store.xack("s", name, *rng.sample(acks, len(acks)))
            self.pending[name] -= set(acks)


@pytest.mark.parametrize("unacked", ["keep", "reject"])
@pytest.mark.parametrize("limit", [{"maxlen": 8}, {"max_bytes": 16}], ids=str)
def test_retention_follows_groups_that_come_go_and_go_back(store, limit, unacked):
    rng, live, last = random.Random(1), [], 0
    groups = Groups(store, rng)
    store.set_retention("s", unacked=unacked, **limit)
    for step in range(5000):
        if rng.random() < 0.6:
            groups.change(live, last)
        elif unacked == "reject" and any(map(groups.hold, live[:-7])):
            with pytest.raises(rstream.StreamFullError):
                store.xadd("s", FIELDS, id=last + 1)
        else:
            live.append(last := last + 1)
            store.xadd("s", FIELDS, id=last)
        live = [*filter(groups.hold, live[:-8]), *live[-8:]]
        assert numbers(store.xrange("s")) == live, step
