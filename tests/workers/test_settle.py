"""RS.SETTLE itself, and that its Lua twin agrees with it."""

import random
from importlib.resources import files

import pytest

import rstream
from support.workers import GROUP, STREAM, Spy, forward

CONSUMERS = "ann", "bob", "cy"
IDS = [f"{n}-0" for n in range(1, 13)]


def prepare(client):
    for id in IDS:
        client.xadd("s", {"id": id}, id=id)
        client.xadd("dead", {"id": id}, id=id)
    client.xgroup_create("s", "g", id="0")
    for consumer in CONSUMERS[:2]:
        client.xreadgroup("g", consumer, {"s": ">"}, count=6)
    client.xdel("s", "2-0", "8-0")


def random_arguments(chance):
    owner, heir = chance.choices(CONSUMERS, k=2)
    ids = chance.choices(IDS, k=chance.randint(1, 4))
    holder = "s", "g", owner, chance.choice([0, 0, 0, 3_600_000])
    outputs = [word for id in ids[: chance.randint(0, 2)] for word in (id, "out", 1, "from", id)]
    return chance.choice(
        [
            ("ACK", *holder, len(ids), *ids, *outputs),
            ("PASS", *holder, heir, chance.randint(-1, 2), *ids),
            ("LEAVE", "s", "g", owner),
            ("REVIVE", "s", "g", heir, ids[0], "dead", ids[-1], "id", "new"),
        ]
    )


def state(client):
    pending = client.xpending_range("s", "g", "-", "+", 100)
    return (
        [(row["message_id"], row["consumer"], row["times_delivered"]) for row in pending],
        sorted(row["name"] for row in client.xinfo_consumers("s", "g")),
        [[fields for _, fields in client.xrange(key)] for key in ("s", "out", "dead")],
    )


@pytest.mark.parametrize("seed", range(10))
def test_script_and_command_answer_and_act_alike(store, oracle, seed):
    script = oracle.register_script(files("rstream.workers").joinpath("settle.lua").read_bytes())
    chance = random.Random(seed)
    prepare(store)
    prepare(oracle)
    for _ in range(40):
        arguments = random_arguments(chance)
        ours = store.execute_command("RS.SETTLE", *arguments)
        assert ours == script(["s", "out", "dead"], arguments), arguments
        assert state(store) == state(oracle), arguments


@pytest.mark.parametrize(
    "arguments",
    [
        "ACK s missing ann 0 1 1-0",
        "ACK s g ann soon 1 1-0",
        "ACK s g ann 0 2 1-0",
        "ACK s g ann 0 -1 1-0",
        "ACK s g ann 0 1 1-0 1-0",
        "ACK s g ann 0 1 1-0 1-0 out",
        "ACK s g ann 0 1 1-0 1-0 out 1 a b 1-0 out 2 a b",
        "ACK s g ann 0 1 1-0 1-0 out 1 a b 1-0 out 0",
        "ACK s g ann 0 1 1-0 1-0 out 1 a b 1-0 full 1 a b 1-0 full 1 a b",
        "ACK s g ann 0 1 1-0 1-0 out 1 a b 1-0 last 1 a b 1-0 last 1 a b",
        "PASS s g ann 0 bob 1 1-0 x",
        "REVIVE s g bob 1-0 dead 1-0 a b c",
        "TAKE s g ann",
    ],
)
def test_refused_command_changes_nothing(store, arguments):
    prepare(store)
    store.xgroup_create("full", "g", mkstream=True)
    store.set_retention("full", maxlen=1, unacked="reject")
    store.xadd("last", {"a": "b"}, id=f"{2**64 - 1}-{2**64 - 2}")
    before = state(store)
    with pytest.raises(rstream.ResponseError):
        store.execute_command("RS.SETTLE", *arguments.split())
    assert state(store) == before


def test_native_command_is_chosen_by_asking_and_not_by_the_clients_type(bench, kind):
    bench.fill(1)
    methods = set()

    def note(name, args, call):
        if "ACK" in args:
            methods.add(args[0] if name == "execute_command" else name)
        return call()

    bench.drain(forward, client=Spy(bench.client, note))
    assert methods - {"eval"} == {"EVALSHA" if kind in ("redis", "cluster") else "RS.SETTLE"}
    assert bench.client.xpending(STREAM, GROUP)["pending"] == 0
