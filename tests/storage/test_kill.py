"""kill -9 among producers and consumers, at random moments and at every named point.

The seed fixes who is killed and how, but not the scheduler. `make soak` runs a longer search.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import time
import warnings
from collections import Counter
from itertools import pairwise
from pathlib import Path

import rstream
from support.processes import python_command
from support.waiting import PATIENCE, wait_until
from support.workload import fields_of

CREW = ["producer", "producer", "producer", "consumer", "consumer"]
SYNC_MODES = ["always", "everysec", "never"]

# Each point, with the latest arrival at which a victim may die.
WHILE_RUNNING = {
    "store locked": 40,
    "frame half written": 40,
    "frame written": 40,
    "frame published": 3,
    "journal synced": 20,
    "alloc": 300,
    "allocate": 3,
    "write": 40,
    "sync": 20,
    "checkpoint: journal prepared": 2,
    "checkpoint: closing frame written": 2,
    "checkpoint: journal closed": 2,
    "checkpoint: segment written": 1,
    "checkpoint: saved": 2,
    "checkpoint: renamed": 2,
    "checkpoint: swept": 2,
}
# In this order, since a victim of the later ones may get as far as finishing the creation.
WHILE_CREATING = {"creation: files written": 1, "write": 5, "sync": 6}
WHILE_RECOVERING = {
    "recovery: journals read": 1,
    "recovery: tail set aside": 1,
    "recovery: journals synced": 1,
}
POINTS = {*WHILE_RUNNING, *WHILE_CREATING, *WHILE_RECOVERING}
# Only a write through the mapping can be caught half-way, and so leave a torn tail at will.
NEED_MAPPED_WRITES = {"frame half written", "recovery: tail set aside"}


class Worker:
    def __init__(self, directory, name, role, sync, portable, seed, trap):
        self.role = role
        self.ledger = directory / f"{name}.ledger"
        self.ledger.touch()
        self._log = directory / f"{name}.log"
        arguments = str(directory / "store"), str(self.ledger), name, role, sync, seed, trap
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                python_command("support.workload", *arguments),
                env={**os.environ, "RSTREAM_PORTABLE": str(int(portable))},
                stderr=log,
            )

    def progress(self):
        assert self.process.poll() is None, f"a survivor died: {self._log.read_text()}"
        return self.ledger.stat().st_size

    def await_death(self):
        """Check that SIGKILL ends it, and that it had nothing to report but torn tails."""
        status = self.process.wait(PATIENCE)
        complaints = [line for line in self._log.read_text().splitlines() if "cut off" not in line]
        assert (status, complaints) == (-signal.SIGKILL, [])


class Round:
    """The life of one store. This process stays out of it, or it would never need recovery."""

    def __init__(self, directory, chance, points):
        self.directory = directory
        self.chance = chance
        self.points = points
        self.workers = []
        self.crew = []
        self.kills = Counter()

    def play(self):
        for point, latest in WHILE_CREATING.items():
            self.kill_at(point, latest)
        blows = [(self.kill_among_crew_at, point) for point in WHILE_RUNNING]
        blows += [(self.kill_recoverer_at, point) for point in WHILE_RECOVERING]
        blows = [blow for blow in blows if blow[1] in self.points]
        blows += [(self.kill_one,)] * 14 + [(self.kill_all,)] * 2
        for blow, *arguments in self.shuffled(blows):
            self.fill_crew()
            blow(*arguments)
            self.await_progress()  # before any newcomer could come to the survivors' rescue
        self.fill_crew()
        self.kill_all()

    def end(self):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()

    def shuffled(self, items):
        return self.chance.sample(list(items), len(items))

    def hire(self, role, trap=None):
        sync, portable = self.chance.choice(SYNC_MODES), self.chance.random() < 0.3
        if trap and trap[0] == "frame half written":
            sync, portable = self.chance.choice(["everysec", "never"]), False
        elif trap and trap[0] in ("journal synced", "write", "sync"):
            sync = "always"
        name, seed = f"{role}-{len(self.workers)}", self.chance.getrandbits(32)
        self.workers.append(Worker(self.directory, name, role, sync, portable, seed, trap))
        return self.workers[-1]

    def fill_crew(self):
        vacancies = Counter(CREW) - Counter(worker.role for worker in self.crew)
        self.crew += [self.hire(role) for role in vacancies.elements()]
        wait_until(lambda: all(worker.progress() for worker in self.crew))

    def await_progress(self):
        for _ in range(3):  # the first two lines may tell of a call that had already returned
            before = {worker: worker.progress() for worker in self.crew}
            wait_until(lambda before=before: all(w.progress() > n for w, n in before.items()))

    def kill_at(self, point, latest):
        """Nobody else kills this victim, so its death proves that the point was reached."""
        must_produce = point in ("frame published", "allocate") or not self.crew
        role = "producer" if must_produce else self.chance.choice(CREW)
        self.hire(role, (point, self.chance.randint(1, latest))).await_death()
        self.kills[point] += 1

    def kill_among_crew_at(self, point):
        self.kill_at(point, WHILE_RUNNING[point])

    def kill_recoverer_at(self, point):
        self.kill_all()
        # With nobody left to tidy up after it, this one's mess is for recovery.
        if point == "recovery: tail set aside":
            last_words = "frame half written"
        else:
            last_words = self.chance.choice(
                sorted(self.points & WHILE_RUNNING.keys() - {"frame published"})
            )
        self.kill_at(last_words, WHILE_RUNNING[last_words])
        self.kill_at(point, WHILE_RECOVERING[point])

    def kill_one(self):
        time.sleep(self.chance.uniform(0, 0.02))
        victim = self.crew.pop(self.chance.randrange(len(self.crew)))
        victim.process.kill()
        victim.await_death()
        self.kills["at random"] += 1

    def kill_all(self):
        time.sleep(self.chance.uniform(0, 0.02))
        for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none outlives another's lock
            for worker in self.crew:
                worker.process.send_signal(number)
        while self.crew:
            self.crew.pop().await_death()
        self.kills["all at once"] += 1


def read_ledgers(workers):
    """For each kind of line, the (ID, token, worker) of all that were written whole."""
    facts = {"added": [], "got": [], "acked": [], "idle": []}
    for worker in workers:
        for line in worker.ledger.read_text().split("\n")[:-1]:
            kind, id, token = line.split()
            facts[kind].append((id, token, worker.ledger.stem))
    return facts


def repeated(items):
    return [item for item, count in Counter(items).items() if count > 1]


def audit_entries(store, facts):
    entries = store.xrange("events")
    assert [id for id, fields in entries if fields != fields_of(fields["token"])] == []
    events = {id: fields["token"] for id, fields in entries}
    lost = [fact for fact in facts["added"] + facts["got"] if events.get(fact[0]) != fact[1]]
    assert lost == [], "entries that a call had returned are gone"
    tokens = list(events.values())
    assert repeated(tokens) == [], "a write took effect twice"

    # The mirror says which transactions there are, and in what order. Nothing comes between parts.
    stems = [fields["token"].removesuffix("middle") for _, fields in store.xrange("mirror")]
    parts = [token for token in tokens if not token.endswith("only")]
    assert parts == [stem + part for stem in stems for part in ("first", "last")]
    following = dict(pairwise(tokens))
    assert [stem for stem in stems if following[stem + "first"] != stem + "last"] == []


def audit_deliveries(store, facts):
    assert repeated(id for id, _, _ in facts["got"]) == [], "delivered as new twice"
    done = [fields["id"] for _, fields in store.xrange("done")]
    assert {id for id, _, _ in facts["acked"]} - set(done) == set(), "returned acks are gone"

    pending = store.xpending_range("events", "g", "-", "+", 10**9)
    owners = {row["message_id"]: row["consumer"] for row in pending}
    assert [row for row in pending if row["times_delivered"] != 1] == []
    assert [id for id, _, name in facts["got"] if owners.get(id, name) != name] == []

    # Each entry is in exactly one place, or else an ack's transaction is half there.
    reply = store.xreadgroup("g", "auditor", {"events": ">"})
    undelivered = [id for id, _ in reply[0][1]] if reply else []
    assert {id for id, _, _ in facts["got"]} & set(undelivered) == set(), "delivered as new twice"
    assert sorted([*done, *owners, *undelivered]) == sorted(id for id, _ in store.xrange("events"))


def writes_through_mapping(spawn, path):
    peer = spawn(path, sync="never", environment={"RSTREAM_PORTABLE": "0"})
    peer.run("trap = faults.arm('frame half written', 'count'); store.xadd('s', {'n': 1})")
    return peer.run("store.close(); trap.arrivals") > 0


def test_kills_lose_nothing_split_nothing_repeat_nothing_and_block_nobody(request, spawn, tmp_path):
    seed = request.config.getoption("kill_seed")
    print(f"--kill-seed={seed}")
    chance = random.Random(seed)
    points = POINTS
    if not writes_through_mapping(spawn, tmp_path / "probe"):
        warnings.warn(f"NOT tested on this file system: {NEED_MAPPED_WRITES}", stacklevel=1)
        points = POINTS - NEED_MAPPED_WRITES

    kills, checked = Counter(), Counter()
    while kills.total() < request.config.getoption("kills"):
        directory = tmp_path / f"after-{kills.total()}-kills"
        directory.mkdir()
        round = Round(directory, chance, points)
        try:
            round.play()
        finally:
            round.end()
        facts = read_ledgers(round.workers)
        with rstream.open(directory / "store", decode_responses=True) as store:
            store._handle.verify()
            audit_entries(store, facts)
            audit_deliveries(store, facts)
        kills += round.kills
        checked.update({kind: len(facts[kind]) for kind in ("added", "got", "acked")})
        shutil.rmtree(directory)

    print(f"{kills.total()} kills: {dict(kills)}\nreturned and found: {dict(checked)}")
    assert kills.keys() == {*points, "at random", "all at once"}
    assert min(checked.values()) > 0


def test_no_named_point_is_left_out():
    sources = (Path(__file__).parents[2] / "csrc").rglob("*.c")
    calls = re.compile(r'rs_fault\("([^"]+)"\)')
    assert {point for file in sources for point in calls.findall(file.read_text())} == POINTS
