"""One run of a worker: everything but calling the handler.

Three kinds of thread meet here:

- A *runner* that finds nothing to start calls `wait_for_job`, which records outcomes and reads the
  next batch. While a stream is busy that is all there is, and no other thread is involved.
- The *keeper* does what cannot wait for a slow handler: it records outcomes, renews leases, looks
  for abandoned entries and hands back what should run elsewhere.
- The *listener* makes the blocking reads, so that nothing else waits behind one.

The lock orders all calls to the back end except the blocking read.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from time import monotonic, sleep
from typing import Any, TypeVar

from rstream.backends.refusals import is_missing_group, is_passing
from rstream.workers.backend import Backend, Entry, Group
from rstream.workers.ledger import Ledger, describe, log
from rstream.workers.membership import SHELVES, Identity, Roster
from rstream.workers.options import Options
from rstream.workers.recovery import Recovery
from rstream.workers.schedule import Job, Lane, Schedule

T = TypeVar("T")

# All in seconds.
TICK = 0.02  # the keeper's, and so the longest that an ack waits for its batch
POLL = 0.05  # where no event announces a change
LISTEN = 0.2  # a blocking read, which a stopping worker has to wait out
SWEEP = 0.2
TIDY = 5.0
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0  # after an error of the back end
LAST_EFFORT = 5.0  # for a stopping worker to reach the back end


class Consumer:
    def __init__(
        self,
        backend: Backend,
        group: bytes,
        dead_letters: Mapping[bytes, bytes],
        directory: bytes | None,
        options: Options,
        *,
        until_idle: bool,
    ) -> None:
        """Join the group on each stream in `dead_letters`. Only partitions have a `directory`."""
        self._backend = backend
        self._options = options
        self._until_idle = until_idle
        self._lanes = [
            Lane(
                group=Group(stream, group),
                key=backend.as_returned(stream),
                dead_letter=dead_letter,
                ordered=directory is not None,
                assigned=directory is None,
            )
            for stream, dead_letter in dead_letters.items()
        ]
        self._groups = [lane.group for lane in self._lanes]
        if directory is not None:
            self._groups.append(Group(directory, group))
        for each in self._groups:
            backend.create_group(each)

        self._me = me = Identity(backend)
        self.schedule = Schedule(self._lanes, options)
        self._ledger = Ledger(backend, me, self.schedule, options)
        self._recovery = Recovery(backend, me, self.schedule, self._ledger, options)
        self._roster = None
        if directory is not None:
            self._roster = Roster(backend, self._groups[-1], me, options.claim_after)

        self._lock = threading.Lock()
        self._seeking = threading.Lock()  # one runner looks for work, and the others wait for it
        self._error: BaseException | None = None
        self._chores_at = self._renew_at = self._deal_at = self._tidy_at = self._resume_at = 0.0
        self._pause = FIRST_PAUSE
        self._group_is_missing = self._is_broken = False
        self._listener = ThreadPoolExecutor(1, "rstream-listener")
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="rstream-keeper", daemon=True)
        self._keeper.start()
        log.info("%s: started as %s", describe(self._lanes[0]), me.name.decode())

    # ---- For runners ----

    def wait_for_job(self) -> Job | None:
        """Return the next job, or None once the worker is to stop."""
        with self._seeking:
            while not self.schedule.stopping:
                self.schedule.forget_news()
                if (job := self._try(self._find_job)) is not None:
                    return job
                if not self.schedule.stopping:
                    self.schedule.wait_for_news(POLL)
            return None

    def stop(self, error: BaseException | None = None) -> None:
        """Start no more handlers. `close` raises the first error that was given."""
        self._error = self._error or error
        self.schedule.stopping = True

    def close(self) -> None:
        """Record the last outcomes and hand back the rest, once no handler is running."""
        self.stop()
        try:
            self._listener.shutdown()
            self._closing.set()
            self._keeper.join()
            self._resume_at, deadline = 0, monotonic() + LAST_EFFORT
            while not self._try(self._leave) and not self._is_broken and monotonic() < deadline:
                sleep(POLL)
        finally:
            self._me.close()
        log.info("%s: stopped", describe(self._lanes[0]))
        if self._error is not None:
            raise self._error

    def _find_job(self) -> Job | None:
        # The chores visit every partition, and each entry of a partition waits for an ack.
        if self._roster is not None and monotonic() < self._chores_at:
            self._record()
            if (job := self.schedule.take()) is not None:
                return job
        # The outcomes of retries that are due together are recorded together, like a batch's.
        can_wait = self._roster is None and self._options.batch_size > 1
        if can_wait and monotonic() < self._chores_at and (job := self._begin_claim()) is not None:
            return job
        self._do_chores()
        if (job := self.schedule.take() or self._begin_claim()) is not None:
            return job
        hungry = [lane for lane in self._lanes if self._is_hungry(lane)]
        for lanes in (by_slot := self._by_slot(hungry)):
            self._admit(lanes, self._read(lanes, None))
        if (job := self.schedule.take()) is not None:
            return job
        if self._until_idle and self._is_idle():
            self.stop()
        elif len(by_slot) == 1:  # no read can wait on several slots of a cluster: they are polled
            self._start_listening([lane for lane in hungry if self._is_hungry(lane)])
        return None

    def _begin_claim(self) -> Job | None:
        while (taken := self.schedule.take_claim()) is not None:
            lane, claim = taken
            if (message := self._ledger.begin(lane, claim)) is not None:
                return [message] if self._options.batch else message
            self.schedule.announce()  # there is an outcome to record, or room for more
        return None

    def _is_idle(self) -> bool:
        if any(lane.held or lane.started for lane in self._lanes):
            return False
        return all(self._backend.is_drained(lane.group) for lane in self._lanes)

    # ---- Reading ----

    def _is_hungry(self, lane: Lane) -> bool:
        is_held_up = lane.listening or lane.behind or lane.record_at or lane.sweep_below
        return not lane.fresh and not is_held_up and lane.has_room()

    def _by_slot(self, lanes: list[Lane]) -> list[list[Lane]]:
        by_slot: dict[int, list[Lane]] = {}
        for lane in lanes:
            by_slot.setdefault(self._backend.slot(lane.group.stream), []).append(lane)
        return list(by_slot.values())

    def _read(self, lanes: list[Lane], block: float | None) -> dict[Any, list[Entry]]:
        streams = [lane.group.stream for lane in lanes]
        block_ms = None if block is None else round(block * 1000)
        group, count = lanes[0].group.name, self._options.batch_size
        return self._backend.read(group, self._me.name, streams, count, block_ms)

    def _admit(self, lanes: list[Lane], entries_of: dict[Any, list[Entry]]) -> None:
        for lane in lanes:
            if not (entries := entries_of.get(lane.key)):
                continue
            if lane.ordered and self._backend.holdings(lane.group)[0] != len(entries):
                lane.behind, lane.sweep_at = True, 0
                self._ledger.release(lane, [id for id, _ in entries], attempts=0)
            else:
                self.schedule.add_fresh(lane, entries)

    def _start_listening(self, lanes: list[Lane]) -> None:
        if not lanes or any(lane.listening for lane in self._lanes):
            return
        for lane in lanes:
            lane.listening = True
        # A partition that is busy now will soon want to be part of the read.
        is_complete = all(lane.listening for lane in self._lanes if lane.assigned)
        block = LISTEN if is_complete and not self._until_idle else TICK
        self._listener.submit(self._listen, lanes, block)

    def _listen(self, lanes: list[Lane], block: float) -> None:
        reply: dict[Any, list[Entry]] | Exception
        try:
            reply = self._read(lanes, block)
        except Exception as error:
            reply = error
        with self._lock:
            for lane in lanes:
                lane.listening = False
            try:
                if isinstance(reply, Exception):
                    raise reply
                self._admit(lanes, reply)
            except Exception as error:
                self._note_trouble(error)
        self.schedule.announce()

    # ---- Chores ----

    def _keep(self) -> None:
        while not self._closing.wait(TICK):
            self._try(self._do_chores)

    def _do_chores(self) -> None:
        now = monotonic()
        if self._group_is_missing:
            self._create_groups()
        if now >= self._renew_at:
            self._renew(now)
        if self.schedule.stopping or (self._roster is not None and now >= self._deal_at):
            self._deal(now)
        self._record()
        for lane in self._lanes:
            if not lane.assigned and (lane.fresh or lane.claims):
                self._ledger.hand_back(lane)
            if not lane.has_room():
                lane.sweep_below = 0
            elif now >= lane.sweep_at or self.schedule.running < lane.sweep_below:
                self._sweep(lane, now)
        if now >= self._tidy_at:
            for group in self._groups:
                self._recovery.tidy(group)
            self._tidy_at = now + min(TIDY, self._options.claim_after)
        self._chores_at = now + TICK

    def _record(self) -> None:
        if lanes := self.schedule.with_outcomes():
            self._ledger.record_all(lanes)
            self.schedule.announce()

    def _create_groups(self) -> None:
        for group in self._groups:
            self._backend.create_group(group)
        self._group_is_missing = False
        self._renew_at = 0  # which drops all that was held in the old group

    def _renew(self, now: float) -> None:
        for lane in self._lanes:
            self._ledger.renew(lane)
        if self._roster is not None and not self.schedule.stopping:
            self._roster.renew()
        self.schedule.valid_until = now + self._options.claim_after
        self._renew_at = now + self._options.claim_after / 3

    def _deal(self, now: float) -> None:
        """Decide which streams this worker serves: none, once it is stopping."""
        share = range(0)
        if self._roster is not None:
            if not self.schedule.stopping:
                share = self._roster.share(len(self._lanes))
            elif any(lane.assigned for lane in self._lanes):
                self._roster.leave()
        for index, lane in enumerate(self._lanes):
            lane.assigned = index in share
        self._deal_at = now + SWEEP

    def _sweep(self, lane: Lane, now: float) -> None:
        if self._recovery.sweep(lane):
            lane.sweep_at = 0  # the next page is looked for as soon as there is room
            self.schedule.announce()
        else:
            lane.sweep_at = now + (POLL if lane.behind else SWEEP)

    def _leave(self) -> bool:
        if self._group_is_missing:
            return True
        for lane in self._lanes:
            self._ledger.leave(lane)
        for group in self._groups:
            for name in self._me.name, self._me.alone, *SHELVES:
                self._backend.remove_if_empty(group, name)
        return True

    # ---- Errors ----

    def _try(self, step: Callable[[], T]) -> T | None:
        """Take a step under the lock. Return None if it fails, or if a failure is too recent."""
        with self._lock:
            if monotonic() < self._resume_at:
                return None
            try:
                result = step()
            except Exception as error:
                self._note_trouble(error)
                return None
            if self._resume_at and monotonic() > self._resume_at + LONGEST_PAUSE:
                self._resume_at, self._pause = 0, FIRST_PAUSE
            return result

    def _note_trouble(self, error: BaseException) -> None:
        for lane in self._lanes:
            lane.sweep_at = 0  # a reply may have been lost, with entries in it
        where = describe(self._lanes[0])
        if is_missing_group(error):
            self._group_is_missing = True
            log.warning("%s: the group is gone, and is made again from the start: %s", where, error)
        elif isinstance(error, UnicodeDecodeError):  # the sweep lets only the entry at fault fail
            log.warning("%s: a batch is read again entry by entry: %s", where, error)
        elif is_passing(error):
            log.warning("%s: pausing for %.2f s: %r", where, self._pause, error)
        else:
            self._is_broken = True
            self.stop(error)
        self._resume_at = monotonic() + self._pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
