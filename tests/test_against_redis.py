"""Whatever is done to a store and to a real Redis, they give the same results.

Hypothesis picks the calls. The streams span several nodes, and positions lean towards the places
where one node ends and the next begins.
"""

import random
import tempfile
from collections import defaultdict

import hypothesis
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import rstream
from support.sealing import seal
from support.streams import AHEAD_OF_THE_CLOCK, HOUR, NODE_ENTRIES
from support.twins import Call, Twins

STREAMS = ("a", "b")
GROUPS = ("g", "h")

# Repeats are weights: most calls should meet the long stream and its busy group.
keys = st.sampled_from(["a"] * 12 + ["b"] * 3 + ["c"])
groups = st.sampled_from(["g"] * 12 + ["h"] * 3 + ["i"])
consumers = st.sampled_from(["ann", "bob", "cat"])
counts = st.sampled_from([1, 2, 10, 100, NODE_ENTRIES, NODE_ENTRIES + 100])
idle_times = st.sampled_from([0, HOUR, 2 * HOUR])
idle_limits = st.sampled_from([0, 0, 0, HOUR // 2, 3 * HOUR // 2])
seeds = st.integers(0, 2**16)

# Indexes, modulo its length, into the IDs that a stream has had or a group has delivered.
positions = st.one_of(
    st.integers(-5, 5),
    st.integers(NODE_ENTRIES - 2, NODE_ENTRIES + 1),
    st.integers(2 * NODE_ENTRIES - 2, 2 * NODE_ENTRIES + 1),
    st.integers(0, 4 * NODE_ENTRIES),
)
runs = st.builds(
    lambda start, count, step: range(start, start + count * step, step),
    positions,
    counts,
    st.sampled_from([1, 1, 2, 7, -1]),
)
# A position, and how to write its ID: as it is, excluded, as a bare millisecond, or off by one.
bounds = st.tuples(positions, st.sampled_from(["{0}-{1}", "({0}-{1}", "{0}", "({0}", "{0}-{2}"]))

values = st.one_of(st.text(max_size=20), st.integers(), st.floats())
entries = st.dictionaries(st.sampled_from(["user", "price", "", "é"]), values, min_size=1)


def event(rng):
    """An entry like most of its neighbours, so that a node has columns to pack."""
    fields = {
        "user": rng.randrange(10_000),
        "price": f"{rng.uniform(-5, 500):.2f}",
        "action": rng.choice(["view", "buy", "return"]),
        "note": f"order {rng.getrandbits(40):x}",
    }
    if rng.random() < 0.02:
        fields[rng.choice([*fields, "extra"])] = rng.choice(["NA", "", "007", "-0", "1e3", 2**70])
    if rng.random() < 0.02:
        fields = dict(rng.sample(list(fields.items()), rng.randint(1, 4)))
    return fields


class StoreAndRedis(RuleBasedStateMachine):
    def __init__(self, oracle, *, on_disk, decode_responses):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory() if on_disk else None
        self.decode_responses = decode_responses
        oracle.flushall()
        self.twins = Twins(self.open(), oracle)
        self.queue = None  # the calls of an open pipeline
        self.millisecond = AHEAD_OF_THE_CLOCK
        # These only aim the calls, and need not be exact.
        self.added = defaultdict(list)
        self.delivered = defaultdict(list)

    def open(self):
        path = self.directory.name if self.directory else ":memory:"
        return rstream.open(path, sync="never", decode_responses=self.decode_responses)

    def teardown(self):
        try:
            self.twins.compare_everything()
        finally:
            self.twins.store.close()
            if self.directory:
                self.directory.cleanup()

    def call(self, method, *args, **kwargs):
        call = Call(method, args, kwargs)
        if self.queue is not None:
            self.queue.append(call)
            return None
        result = self.twins.call(call)
        self.remember(call, result)
        return result

    def call_together(self, calls, *, transaction):
        results = self.twins.pipeline(calls, transaction=transaction)
        for call, result in zip(calls, results, strict=True):
            self.remember(call, result)

    def call_as(self, consumer, group, streams, method, *args, **kwargs):
        """Make a call that creates its consumer, which Redis 7.0 does only if it gets entries."""
        if self.queue is not None:
            for key in streams:
                self.call("xgroup_createconsumer", key, group, consumer)
            self.call(method, *args, **kwargs)
        elif not isinstance(self.call(method, *args, **kwargs), Exception):
            for key in streams:
                self.twins.oracle.xgroup_createconsumer(key, group, consumer)

    def remember(self, call, result):
        if not result or isinstance(result, Exception):
            return
        if call.method == "xadd":
            self.added[call.args[0]].append(text(result))
        elif call.method == "xreadgroup":
            for key, read in result:
                self.delivered[text(key), call.args[0]] += [text(id) for id, _ in read]
        elif call.method in ("copy", "rename", "renamenx"):
            self.added[call.args[1]] = self.added[call.args[0]].copy()

    def ids(self, run, key, group=None):
        known = self.delivered[key, group] or self.added[key] or ["1-1"]
        return [known[position % len(known)] for position in run]

    def id(self, position, key, group=None):
        return self.ids([position], key, group)[0]

    def bound(self, bound, default, key, group=None):
        if bound is None:
            return default
        position, spelling = bound
        ms, seq = self.id(position, key, group).split("-")
        return spelling.format(ms, seq, int(seq) + 1)

    def next_id(self, gap):
        self.millisecond += gap
        return f"{self.millisecond}-*"

    @initialize(seed=seeds, read=counts, sealed=st.booleans())
    def start(self, seed, read, sealed):
        self.add_many("a", 2 * NODE_ENTRIES + 50, seed)
        self.add_many("b", 10, seed)
        for key in STREAMS:
            for group in GROUPS:
                self.call("xgroup_create", key, group, id="0")
                self.call("xreadgroup", group, "ann", {key: ">"}, count=3)
        self.call("xreadgroup", "g", "bob", {"a": ">"}, count=read)
        self.call("xclaim", "a", "g", "cat", 0, self.delivered["a", "g"][1::3], idle=HOUR)
        if sealed:
            self.seal_nodes()

    @invariant()
    def counters_agree(self):
        self.twins.compare_counters()

    # The store's own life, which no result may betray

    @rule()
    def seal_nodes(self):
        seal(self.twins.store)

    @precondition(lambda self: self.directory)
    @rule()
    def reopen(self):
        self.twins.store.close()
        self.twins.store = self.open()
        self.twins.compare_everything()

    @precondition(lambda self: self.queue is None)
    @rule(length=st.integers(1, 6), transaction=st.booleans())
    def open_pipeline(self, length, transaction):
        self.queue, self.queue_length, self.transaction = [], length, transaction

    @invariant()
    def full_pipeline_gives_the_same_results(self):
        if self.queue is not None and len(self.queue) >= self.queue_length:
            calls, self.queue = self.queue, None
            self.call_together(calls, transaction=self.transaction)

    # Entries

    @rule(key=keys, count=counts, seed=seeds)
    def add_many(self, key, count, seed):
        rng = random.Random(seed)
        gaps = rng.choices([0, 1, 17, 10**6], weights=[60, 30, 9, 1], k=count)
        calls = [Call("xadd", (key, event(rng), self.next_id(gap))) for gap in gaps]
        self.call_together(calls, transaction=False)

    @rule(key=keys, fields=entries, gap=st.integers(0, 2), nomkstream=st.booleans())
    def add(self, key, fields, gap, nomkstream):
        self.call("xadd", key, fields, id=self.next_id(gap), nomkstream=nomkstream)
        self.call("xadd", key, fields, nomkstream=True)  # the stream is now ahead of the clock

    @rule(key=keys, at=positions)
    def add_with_an_old_id(self, key, at):
        self.call("xadd", key, {"f": "v"}, id=self.id(at, key))

    @rule(key=keys, at=positions, by_id=st.booleans(), adding=st.booleans())
    def trim(self, key, at, by_id, adding):
        length = len(self.added[key])
        limit = {"minid": self.id(at, key)} if by_id else {"maxlen": -at % (length + 1)}
        if adding:
            self.call("xadd", key, {"f": "v"}, id=self.next_id(1), approximate=False, **limit)
        else:
            self.call("xtrim", key, approximate=False, **limit)

    @rule(key=keys, run=runs)
    def delete_entries(self, key, run):
        self.call("xdel", key, *self.ids(run, key))

    @rule(key=keys, low=st.none() | bounds, high=st.none() | bounds, count=st.none() | counts)
    def read_range(self, key, low, high, count):
        low, high = self.bound(low, "-", key), self.bound(high, "+", key)
        self.call("xrange", key, low, high, count)
        self.call("xrevrange", key, high, low, count)
        self.call("xlen", key)

    @rule(after=st.dictionaries(keys, st.none() | positions, min_size=1), count=st.none() | counts)
    def read(self, after, count):
        streams = {key: "$" if at is None else self.id(at, key) for key, at in after.items()}
        self.call("xread", streams, count=count)

    @precondition(lambda self: self.queue is None)
    @rule(key=keys)
    def raise_last_id(self, key):
        self.millisecond += 5
        command = Call("execute_command", ("XSETID", key, f"{self.millisecond}-3"))
        self.twins.call(command)

    # Groups

    @rule(key=keys, group=groups, at=st.sampled_from(["0", "$"]) | positions, new=st.booleans())
    def place_group(self, key, group, at, new):
        id = at if isinstance(at, str) else self.id(at, key)
        if new:
            self.call("xgroup_create", key, group, id, mkstream=at == "$")
        else:
            self.call("xgroup_setid", key, group, id)

    @rule(key=keys, group=groups, consumer=consumers, choice=st.integers(0, 4))
    def change_members(self, key, group, consumer, choice):
        if choice == 4:
            self.call("xgroup_destroy", key, group)
        else:
            method = "xgroup_delconsumer" if choice % 2 else "xgroup_createconsumer"
            self.call(method, key, group, consumer)

    @rule(
        streams=st.lists(keys, min_size=1, max_size=2, unique=True),
        group=groups,
        consumer=consumers,
        count=st.none() | counts,
        noack=st.sampled_from([False, False, False, True]),
    )
    def read_new(self, streams, group, consumer, count, noack):
        arguments = (group, consumer, dict.fromkeys(streams, ">"), count)
        self.call_as(consumer, group, streams, "xreadgroup", *arguments, noack=noack)

    @rule(key=keys, group=groups, consumer=consumers, at=st.none() | positions, count=counts)
    def read_history(self, key, group, consumer, at, count):
        after = "0" if at is None else self.id(at, key, group)
        self.call_as(consumer, group, [key], "xreadgroup", group, consumer, {key: after}, count)

    @rule(key=keys, group=groups, run=runs)
    def acknowledge(self, key, group, run):
        self.call("xack", key, group, *self.ids(run, key, group))

    @rule(
        key=keys,
        group=groups,
        consumer=consumers,
        min_idle=idle_limits,
        run=runs,
        options=st.fixed_dictionaries(
            {"idle": st.none() | idle_times, "justid": st.booleans()},
            optional={"retrycount": st.integers(0, 5), "force": st.just(True)},
        ),
    )
    def claim(self, key, group, consumer, min_idle, run, options):
        ids = self.ids(run, key, None if "force" in options else group)
        arguments = (key, group, consumer, min_idle, ids)
        self.call_as(consumer, group, [key], "xclaim", *arguments, **options)

    @rule(
        key=keys,
        group=groups,
        consumer=consumers,
        min_idle=idle_limits,
        start=st.none() | bounds,
        count=st.none() | counts,
        justid=st.booleans(),
    )
    def autoclaim(self, key, group, consumer, min_idle, start, count, justid):
        arguments = (key, group, consumer, min_idle, self.bound(start, "0", key, group), count)
        self.call_as(consumer, group, [key], "xautoclaim", *arguments, justid=justid)

    @rule(
        key=keys,
        group=groups,
        low=st.none() | bounds,
        high=st.none() | bounds,
        count=counts,
        consumer=st.none() | consumers,
        idle=st.none() | idle_limits,
    )
    def list_pending(self, key, group, low, high, count, consumer, idle):
        low, high = self.bound(low, "-", key, group), self.bound(high, "+", key, group)
        self.call("xpending_range", key, group, low, high, count, consumer, idle)
        self.call("xpending", key, group)
        self.call("xinfo_consumers", key, group)

    # Keys

    @rule(
        key=keys,
        other=keys,
        method=st.sampled_from(["copy", "replace", "replace", "renamenx", "rename", "delete"]),
    )
    def move_key(self, key, other, method):
        if method == "replace":
            self.call("copy", key, other, replace=True)
        elif method == "delete":
            self.call("delete", key)
        else:
            self.call(method, key, other)
        self.call("exists", key, other)
        self.call("type", key)
        self.call("dbsize")

    @rule(
        key=keys,
        hours=st.none() | st.integers(0, 2),
        condition=st.sampled_from([{}, {"nx": True}, {"xx": True}, {"gt": True}, {"lt": True}]),
    )
    def set_expiry(self, key, hours, condition):
        if hours is None:
            self.call("persist", key)
        else:
            self.call("pexpireat", key, AHEAD_OF_THE_CLOCK + hours * HOUR, **condition)
        self.call("expiretime", key)


def text(value):
    return value if isinstance(value, str) else value.decode()


@pytest.mark.parametrize(
    ("on_disk", "decode_responses", "share"),
    [(False, False, 0.5), (False, True, 0.2), (True, False, 0.2)],
    ids=["memory", "memory-decoded", "disk"],
)
def test_store_and_redis_give_the_same_results(request, server, on_disk, decode_responses, share):
    def machine():
        return StoreAndRedis(oracle, on_disk=on_disk, decode_responses=decode_responses)

    # Examples are long, so each case takes only a share of the profile's, and its own.
    profile = settings()
    budget = settings(max_examples=int(profile.max_examples * share), stateful_step_count=60)
    if profile.derandomize:
        machine = hypothesis.seed(request.node.name)(machine)
        budget = settings(budget, phases=[hypothesis.Phase.generate])  # shrinking takes minutes
    with server.client(decode_responses=decode_responses) as oracle:
        run_state_machine_as_test(machine, settings=budget)
