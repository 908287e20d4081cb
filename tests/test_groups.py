"""Lag, and pending entries that outlive their stream entries."""

from threading import Barrier

from support.streams import HOUR, entry, fill, id_of, pending, read_new
from support.waiting import PATIENCE, in_thread


def progress(store):
    [group] = store.xinfo_groups("s")
    return {"lag": group["lag"], "read": group["entries-read"]}


def test_entries_trimmed_before_they_were_read_leave_the_lag(store):
    fill(store, 5, group="g")
    read_new(store, count=1)
    store.xtrim("s", maxlen=1, approximate=False)
    assert progress(store) == {"lag": 1, "read": 1}
    assert read_new(store) == [entry(5)]
    assert progress(store) == {"lag": 0, "read": 5}


def test_deleting_lowers_the_lag_only_if_the_entry_was_unread(store):
    fill(store, 4, group="g")
    read_new(store, count=2)
    store.xdel("s", "1-0", "2-0")
    assert progress(store) == {"lag": 2, "read": 2}
    store.xdel("s", "3-0")
    assert progress(store) == {"lag": 1, "read": 2}


def test_trimmed_entries_stay_pending_and_can_be_acknowledged(client):
    fill(client, 3, group="g")
    read_new(client)
    client.xtrim("s", maxlen=1, approximate=False)
    summary = client.xpending("s", "g")
    assert (summary["pending"], summary["min"]) == (3, b"1-0")
    assert client.xack("s", "g", "1-0") == 1


def test_trim_with_delref_drops_what_it_removes_from_the_pending_list(store):
    fill(store, 3, group="g")
    read_new(store)
    store.xtrim("s", maxlen=1, approximate=False, ref_policy="DELREF")
    assert list(pending(store)) == [b"3-0"]


def test_claiming_a_deleted_entry_clears_it_and_returns_no_placeholder(client):
    fill(client, 3, group="g")
    read_new(client)
    client.xdel("s", "2-0")
    assert client.xclaim("s", "g", "bob", 0, ["2-0", "9-0", "3-0"]) == [entry(3)]
    assert list(pending(client)) == [b"1-0", b"3-0"]
    client.xdel("s", "1-0")
    assert client.xautoclaim("s", "g", "bob", 0) == [b"0-0", [entry(3)], [b"1-0"]]
    assert list(pending(client)) == [b"3-0"]


def test_pending_list_may_outgrow_its_stream_and_one_autoclaim_clears_it(client):
    fill(client, 0, group="g")
    for id, fields in map(entry, range(1, 301)):
        client.xadd("s", fields, id=id, maxlen=10, approximate=False)
        read_new(client)
    assert (client.xlen("s"), len(pending(client))) == (10, 300)
    _, claimed, cleared = client.xautoclaim("s", "g", "bob", 0, count=1000)
    assert claimed == [entry(n) for n in range(291, 301)]
    assert cleared == [id_of(n) for n in range(1, 291)]


def test_pending_entries_do_not_keep_the_memory_of_trimmed_ones(store):
    fill(store, 0, group="g")
    for n in range(20_000):
        store.xadd("s", {"blob": n.to_bytes(4, "big") * 250}, maxlen=10)
        read_new(store)
    assert store.xpending("s", "g")["pending"] == 20_000
    assert store.memory_usage("s") < 20_000 * 100


def test_approximate_acked_trim_removes_what_was_read_without_ack(store):
    fill(store, 200, group="g")
    read_new(store, noack=True)
    assert store.xtrim("s", maxlen=10, ref_policy="ACKED") == 190


def test_acked_trim_spares_the_pending_and_the_unread(store):
    fill(store, 200, group="g")
    read_new(store, count=150)
    store.xack("s", "g", *map(id_of, range(1, 121)))
    assert store.xtrim("s", maxlen=10, approximate=False, ref_policy="ACKED") == 120
    assert store.xrange("s", count=1) == [entry(121)]


def test_threads_that_claim_at_once_never_get_the_same_entry(any_store):
    fill(any_store, 500, group="g")
    ids = [id for id, _ in read_new(any_store)]
    any_store.xclaim("s", "g", "ann", 0, ids, idle=HOUR)
    together = Barrier(4)

    def claim_all(consumer):
        together.wait()
        claimed = []
        while more := any_store.xautoclaim("s", "g", consumer, HOUR, count=50, justid=True):
            claimed += more
        return claimed

    claimers = [in_thread(claim_all, f"claimer-{n}") for n in range(4)]
    assert sorted(id for each in claimers for id in each.result(PATIENCE)) == sorted(ids)
