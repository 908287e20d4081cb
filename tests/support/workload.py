"""The producers and consumers of the kill test.

Each keeps a ledger outside the store, and adds a line to it only after a call has returned:

    added ID TOKEN    this entry is in "events"
    got ID TOKEN      this entry of "events" was delivered to me as new
    acked ID -        I acknowledged it, and added its ID to "done", in one transaction
    idle - -          there was nothing to read

A token is "WORKER:NUMBER:PART". The part is "only" for a plain XADD. A transaction adds "first" to
"events", "middle" to "mirror" and "last" to "events".
"""

import itertools
import os
import random
import time

import rstream
from rstream._engine import faults


def fields_of(token):
    """Entries differ in size, so that frames are overwritten by both longer and shorter ones."""
    return {"token": token, "padding": token * (sum(token.encode()) % 23)}


def produce(store, name, number, chance):
    if chance.random() < 0.5:
        token = f"{name}:{number}:only"
        yield "added", store.xadd("events", fields_of(token)), token
    else:
        first, middle, last = (f"{name}:{number}:{part}" for part in ("first", "middle", "last"))
        transaction = store.pipeline()
        transaction.xadd("events", fields_of(first))
        transaction.xadd("mirror", fields_of(middle))
        transaction.xadd("events", fields_of(last))
        ids = transaction.execute()
        yield "added", ids[0], first
        yield "added", ids[2], last
    if chance.random() < 0.1:  # keeps journals growing, and segments being made, merged and dropped
        store.xadd("scratch", {"noise": chance.randbytes(30_000)}, maxlen=20)


def consume(store, name, number, chance):
    reply = store.xreadgroup("g", name, {"events": ">"}, count=chance.choice([1, 50]), block=20)
    if not reply:
        yield "idle", "-", "-"
        return
    entries = reply[0][1]
    for id, fields in entries:
        assert fields == fields_of(fields["token"])
        yield "got", id, fields["token"]
    transaction = store.pipeline()
    for id, _ in entries:
        transaction.xack("events", "g", id).xadd("done", {"id": id})
    assert transaction.execute()[::2] == [1] * len(entries)
    for id, _ in entries:
        yield "acked", id, "-"


def main(path, ledger_path, name, role, sync, seed, trap):
    chance = random.Random(seed)
    parent = os.getppid()
    ledger = os.open(ledger_path, os.O_WRONLY | os.O_APPEND)
    step = {"producer": produce, "consumer": consume}[role]
    checkpoint_odds = 0.2 if trap and trap[0].startswith("checkpoint") else 0.01
    if trap:
        faults.arm(trap[0], "kill", trap[1])

    store = rstream.open(path, sync=sync, decode_responses=True)
    try:
        store.xgroup_create("events", "g", id="0", mkstream=True)
    except rstream.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise
    for number in itertools.count():
        for fact in step(store, name, number, chance):
            os.write(ledger, " ".join(fact).encode() + b"\n")
        if chance.random() < checkpoint_odds:
            store._handle.compact()
        if chance.random() < 0.002:
            store._handle.verify()
        if chance.random() < 0.005:
            store.close()
            store = rstream.open(path, sync=sync, decode_responses=True)
        if role == "producer" and chance.random() < 0.3:
            time.sleep(0.001)  # lets the consumers catch up, and block
        if os.getppid() != parent:
            return
