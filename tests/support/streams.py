"""Building streams for a test, and looking at them."""

NODE_ENTRIES = 1024
AHEAD_OF_THE_CLOCK = 9_000_000_000_000  # from this millisecond on, "*" is predictable
HOUR = 3_600_000  # in milliseconds


def id_of(n):
    return b"%d-0" % n


def entry(n):
    """The nth entry that `fill` adds."""
    return id_of(n), {b"n": b"%d" % n}


def fill(client, count, *, name="s", group=None):
    """Add the entries 1-0 to <count>-0, and perhaps a group that starts before them."""
    for id, fields in map(entry, range(1, count + 1)):
        client.xadd(name, fields, id=id)
    if group is not None:
        client.xgroup_create(name, group, id="0", mkstream=True)


def read_new(client, consumer="ann", **options):
    """The entries that group "g" delivers next from stream "s"."""
    reply = client.xreadgroup("g", consumer, {"s": ">"}, **options)
    return reply[0][1] if reply else []


def pending(client):
    """The owner and delivery count of each ID that is pending in group "g" of stream "s"."""
    rows = client.xpending_range("s", "g", "-", "+", 1_000_000)
    return {row["message_id"]: (row["consumer"], row["times_delivered"]) for row in rows}


def snapshot(store):
    """All that a store shows of its state, but for the layout of its memory."""
    state = {}
    for key in store.keys():  # noqa: SIM118 (not a dict)
        reply = store.execute_command("XINFO", "STREAM", key, "FULL", "COUNT", 0)
        info = dict(zip(reply[::2], reply[1::2], strict=True))
        del info[b"radix-tree-keys"], info[b"radix-tree-nodes"]
        state[key] = {**info, b"expiry": store.pexpiretime(key)}
    return state
