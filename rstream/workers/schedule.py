"""The entries that a worker has in hand, and which of them may start now.

    read --> fresh --take--> running --finish--> succeeded --> acked
                               ^          \\----> failed -----> dead letter
    recovered --> claims --take_claim                \\-------> claims

Nothing here does I/O, and the lock is never held for long, so an event loop may call it.
"""

from __future__ import annotations

import heapq
import math
import threading
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple

from rstream.workers.backend import Entry, Group, Id
from rstream.workers.message import Message, encode
from rstream.workers.options import Options

Job = Message | list[Message]  # what a handler is called with

MOST_HELD = 10_000  # of one stream. With so many waiting to be retried, a worker takes no more.


class Claim(NamedTuple):
    """An entry that is to run again. It is read anew then, since a handler may change its copy."""

    id: Id
    attempts: int  # so far
    due: float = 0  # by monotonic()
    suspect: bool = False  # it was in the hands of a worker that died, so it is to run alone
    guilty: bool = False  # its worker died while it ran alone, on its last attempt
    excused: bool = False  # its last attempt may have been spoilt by something else
    counted: bool = False  # the pending list has its next attempt already


class Failure(NamedTuple):
    message: Message
    error: BaseException
    shared: bool  # a batch failed, so the fault may be another message's


@dataclass(slots=True, eq=False, kw_only=True)
class Lane:
    """A worker's state for one stream."""

    group: Group
    key: Any  # the stream's name as replies and messages have it
    dead_letter: bytes
    ordered: bool

    # Guarded by the schedule's lock.
    held: set[Id] = field(default_factory=set)  # all that the worker owns, at whatever stage
    fresh: deque[Message] = field(default_factory=deque)
    claims: list[tuple[tuple[float, ...], Claim]] = field(default_factory=list)  # a heap
    succeeded: list[Message] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    started: int = 0  # messages that are running, or whose outcome is not yet recorded
    has_turn: bool = True

    # Guarded by the consumer's lock.
    assigned: bool = True
    listening: bool = False  # a blocking read is out
    behind: bool = False  # ordered, and entries that come before any unread one are pending
    alone: set[Id] = field(default_factory=set)  # held under the worker's other name
    sweep_at: float = 0
    sweep_below: int = 0  # entries are there to take over, once fewer handlers than this run
    record_at: float = 0  # in the future while a target stream is full

    @property
    def next_due(self) -> float:
        return self.claims[0][1].due if self.claims else math.inf

    def can_record(self) -> bool:
        return bool(self.succeeded or self.failed) and monotonic() >= self.record_at

    def has_room(self) -> bool:
        """Whether it may take on more entries."""
        if self.ordered:
            return self.assigned and not self.held and not self.started
        return self.assigned and len(self.held) < MOST_HELD and self.next_due > monotonic()


class Schedule:
    def __init__(self, lanes: Iterable[Lane], options: Options) -> None:
        self.stopping = False
        self.valid_until = 0.0  # when the leases may lapse, by monotonic()
        self.running = 0
        self._options = options
        self._lanes = tuple(lanes)
        self._turns = deque(self._lanes)  # the next to be served first. Idle partitions drop out.
        # Of one lane. Where there is a limit, an entry keeps its place until it is acked.
        self._most_started = math.inf
        if self._lanes[0].ordered:
            self._most_started = 1
        elif options.batch_size == 1:
            self._most_started = options.concurrency
        is_simple = self._most_started == math.inf and not options.batch
        self._only_lane = self._lanes[0] if is_simple else None  # it has no turns to take
        self._lane_of = {lane.key: lane for lane in self._turns}
        self.isolated: Lane | None = None  # from a suspect's start until its outcome is recorded
        self._lock = threading.Lock()
        self._news = threading.Event()

    # ---- Starting and finishing ----

    def take(self) -> Job | None:
        """Start the next fresh job. None means that something else has to be done first."""
        with self._lock:
            now = monotonic()
            if self.stopping or self.isolated or now > self.valid_until:
                return None
            lane = self._only_lane
            if lane is not None and lane.fresh and not (lane.claims or lane.sweep_below):
                self.running += 1
                lane.started += 1
                return lane.fresh.popleft()
            turns = self._turns
            for _ in range(len(turns)):
                lane = turns[0]
                if lane.ordered and not (lane.fresh or lane.started or lane.claims):
                    turns.popleft().has_turn = False
                    continue
                is_free = lane.started < self._most_started
                if lane.sweep_below or (is_free and lane.claims and lane.next_due <= now):
                    return None
                turns.rotate(-1)
                if is_free and lane.fresh and not (lane.ordered and lane.claims):
                    self.running += 1
                    if self._options.batch:
                        return self._take_batch(lane)
                    lane.started += 1
                    return lane.fresh.popleft()
            return None

    def _take_batch(self, lane: Lane) -> list[Message]:
        size = min(len(lane.fresh), self._options.batch_size)
        lane.started += size
        return [lane.fresh.popleft() for _ in range(size)]

    def take_claim(self) -> tuple[Lane, Claim] | None:
        """Start a claim that is due. Follow with `finish` or `abandon`."""
        with self._lock:
            now = monotonic()
            if self.stopping or self.isolated:
                return None
            for lane in self._turns:
                if lane.next_due > now or lane.started >= self._most_started:
                    continue
                claim = lane.claims[0][1]
                if claim.suspect and (
                    self.running or any(each.can_record() for each in self._lanes)
                ):
                    return None
                heapq.heappop(lane.claims)
                self._turns.rotate(-1)
                self.isolated = lane if claim.suspect else None
                self.running += 1
                lane.started += 1
                return lane, claim
            return None

    def take_due(self, lane: Lane, most: int) -> list[Claim]:
        """Remove the first claims that are due, without starting them. Follow with `add_claims`."""
        with self._lock:
            now = monotonic()
            due: list[Claim] = []
            while len(due) < most and lane.next_due <= now:
                due.append(heapq.heappop(lane.claims)[1])
            return due

    def abandon(self, lane: Lane) -> None:
        """Undo the start of a claim whose handler will not be called."""
        with self._lock:
            lane.started -= 1
            self.running -= 1
            self.isolated = None

    def finish(self, job: Job, error: BaseException | None = None) -> None:
        with self._lock:
            if isinstance(job, list):
                lane = self._lane_of[job[0].stream]
                if error is None:
                    lane.succeeded += job
                else:
                    lane.failed += [Failure(message, error, len(job) > 1) for message in job]
            elif error is None:
                self._lane_of[job.stream].succeeded.append(job)
            else:
                self._lane_of[job.stream].failed.append(Failure(job, error, False))
            self.running -= 1
        if not self._news.is_set():
            self._news.set()

    # ---- Waiting ----

    def announce(self) -> None:
        self._news.set()

    def wait_for_news(self, longest: float) -> None:
        """Wait until a job finishes, entries arrive or a claim falls due. For one thread only."""
        with self._lock:
            now = monotonic()
            waits = [lane.next_due - now for lane in self._turns if lane.next_due > now]
        self._news.wait(min([longest, *waits]))

    def forget_news(self) -> None:
        self._news.clear()

    # ---- Entries coming and going ----

    def add_fresh(self, lane: Lane, entries: list[Entry]) -> None:
        key = lane.key
        messages = [Message(id, fields, key) for id, fields in entries]
        with self._lock:
            lane.held.update([id for id, _ in entries])
            lane.fresh += messages
            self._give_turn(lane)

    def add_claims(self, lane: Lane, claims: Iterable[Claim]) -> None:
        with self._lock:
            for claim in claims:
                position = tuple(map(int, encode(claim.id).split(b"-")))
                rank = position if lane.ordered else (claim.due, *position)
                lane.held.add(claim.id)
                heapq.heappush(lane.claims, (rank, claim))
            self._give_turn(lane)

    def _give_turn(self, lane: Lane) -> None:
        if not lane.has_turn:
            lane.has_turn = True
            self._turns.append(lane)

    def with_outcomes(self) -> list[Lane]:
        with self._lock:
            return [lane for lane in self._turns if lane.can_record()]

    def outcomes(self, lane: Lane) -> tuple[list[Message], list[Failure]]:
        """Remove the outcomes. Each is then given to `recorded` or `restore`."""
        with self._lock:
            outcomes = lane.succeeded, lane.failed
            lane.succeeded, lane.failed = [], []
            return outcomes

    def successes(self, lane: Lane, most: int) -> list[Message]:
        """The same for the first of those that succeeded."""
        with self._lock:
            taken, lane.succeeded = lane.succeeded[:most], lane.succeeded[most:]
            return taken

    def restore(self, lane: Lane, succeeded: list[Message], failed: list[Failure]) -> None:
        with self._lock:
            lane.succeeded[:0] = succeeded
            lane.failed[:0] = failed

    def recorded(self, lane: Lane, count: int, let_go: Iterable[Id] = ()) -> None:
        with self._lock:
            lane.held.difference_update(let_go)
            lane.started -= count

    def held(self, lane: Lane) -> list[Id]:
        with self._lock:
            return list(lane.held)

    def withdraw(self, lane: Lane) -> list[Claim]:
        """Let go of all that has not started, and return it."""
        with self._lock:
            claims = [Claim(message.id, 0) for message in lane.fresh]
            claims += [claim for _, claim in lane.claims]
            lane.fresh.clear()
            lane.claims.clear()
            lane.held.difference_update([claim.id for claim in claims])
            return claims

    def forget(self, lane: Lane, ids: Collection[Id]) -> None:
        """Drop entries that are no longer this worker's. One that is running goes on."""
        lost = set(ids)
        with self._lock:
            lane.held -= lost
            lane.fresh = deque(message for message in lane.fresh if message.id not in lost)
            lane.claims = sorted(item for item in lane.claims if item[1].id not in lost)
