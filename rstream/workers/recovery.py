"""Taking over what other consumers have left, and clearing away those that are gone.

When a worker dies, nothing says which of its entries killed it, or whether any did. Recording each
start would cost a write per message. So all that it held become *suspects*, and keep their counts.
A suspect is run with no other handler beside it, after every earlier outcome has been recorded, and
under the worker's `+alone` name. Only an entry that is found under the `+alone` name of a dead
worker can be blamed for the death. Any other is *excused*: if its handler goes on to raise, it gets
back the attempt that the death cut short.
"""

from __future__ import annotations

from itertools import groupby, takewhile
from time import monotonic

from rstream.workers.backend import Backend, Delivery, Group
from rstream.workers.ledger import Ledger, describe, log
from rstream.workers.membership import ALONE, INTERRUPTED, RELEASED, SHELVES, Identity
from rstream.workers.message import show
from rstream.workers.options import Options
from rstream.workers.schedule import Claim, Lane, Schedule

_NOBODY = b""  # the owner of what XNACK released
_PAGE = 100


class Recovery:
    """The caller holds the consumer's lock."""

    def __init__(
        self,
        backend: Backend,
        identity: Identity,
        schedule: Schedule,
        ledger: Ledger,
        options: Options,
    ) -> None:
        self._backend = backend
        self._me = identity
        self._schedule = schedule
        self._ledger = ledger
        self._options = options

    def sweep(self, lane: Lane) -> bool:
        """Take a page of the entries that nobody is at work on. Return whether there were any."""
        found = self._find_head(lane) if lane.ordered else self._find_startable(lane)
        claims = []
        for owner, run in groupby(found, lambda delivery: delivery.owner):
            claims += self._take_over(lane, owner, list(run))
        if lane.ordered and claims:
            head = self._backend.deliveries(lane.group, len(claims))
            if [delivery.id for delivery in head] != [claim.id for claim in claims]:
                self._ledger.release_claims(lane, claims)  # we raced with another
                return False
        self._schedule.add_claims(lane, claims)
        return bool(found)

    def _find_head(self, lane: Lane) -> list[Delivery]:
        head = self._backend.deliveries(lane.group, _PAGE)
        lane.behind = bool(head)
        return list(takewhile(lambda delivery: self._is_abandoned(lane, delivery), head))

    def _find_startable(self, lane: Lane) -> list[Delivery]:
        """Leave what would have to wait here to any worker that is free sooner.

        Meanwhile no fresh entry starts, or a busy worker would never get to it.
        """
        found = self._find_any(lane)
        running = self._schedule.running
        startable = [delivery for delivery in found if running < self._crowd_for(delivery)]
        lane.sweep_below = 0 if startable else max(map(self._crowd_for, found), default=0)
        return startable

    def _crowd_for(self, delivery: Delivery) -> int:
        """Return how many running handlers are too many for it to start."""
        return 1 if self._judge(delivery).suspect else self._options.concurrency

    def _find_any(self, lane: Lane) -> list[Delivery]:
        page = min(_PAGE, self._options.batch_size)
        total, holdings = self._backend.holdings(lane.group)
        mine = sum(count for owner, count in holdings.items() if self._me.is_mine(owner))
        found = []
        for owner, count in holdings.items():
            if self._me.is_mine(owner):
                if mine > len(lane.held):
                    found += self._backend.deliveries(lane.group, count, owner=owner)
            elif self._has_left(owner):
                found += self._backend.deliveries(lane.group, page, owner=owner)
        if not found and total > mine:
            expiry = self._options.claim_after_ms
            found = self._backend.deliveries(lane.group, page, min_idle=expiry)
        return [delivery for delivery in found if self._is_abandoned(lane, delivery)]

    def _has_left(self, owner: bytes) -> bool:
        return owner in (*SHELVES, _NOBODY) or self._me.is_known_dead(owner)

    def _is_abandoned(self, lane: Lane, delivery: Delivery) -> bool:
        if delivery.id in lane.held:
            return False
        if delivery.idle >= self._options.claim_after:
            return True
        if self._me.is_mine(delivery.owner):
            return not lane.listening  # a reply was lost, unless it is still on its way
        return self._has_left(delivery.owner)

    def _take_over(self, lane: Lane, owner: bytes, found: list[Delivery]) -> list[Claim]:
        # An owner who may be alive can renew at any moment, so the idle time is checked again.
        is_certain = self._has_left(owner) or self._me.is_mine(owner)
        lost, gone = self._backend.transfer(
            lane.group,
            [delivery.id for delivery in found],
            owner,
            self._me.name,
            min_idle=0 if is_certain else self._options.claim_after_ms,
        )
        self._ledger.write_off(lane, owner, gone)
        if lane.ordered and not self._options.batch:  # nothing starts until the head is acked
            found[1:] = [
                rest._replace(attempts=0) if rest.attempts == 1 else rest for rest in found[1:]
            ]
        missed = {*lost, *gone}
        claims = [self._judge(delivery) for delivery in found if delivery.id not in missed]
        if suspects := [claim.id for claim in claims if claim.suspect]:
            log.warning("%s: taken over from %s", describe(lane, suspects), show(owner))
        return claims

    def _judge(self, delivery: Delivery) -> Claim:
        id, owner, idle, attempts = delivery
        if attempts == 0:
            return Claim(id, 0)
        if owner == INTERRUPTED or self._me.is_mine(owner):  # a reply was lost, or undecodable
            return Claim(id, attempts, excused=True)
        if owner in (RELEASED, _NOBODY):
            # What is left of its backoff still holds. XNACK's highest count is only a marker.
            backoff = self._options.backoff_after(attempts) - idle if idle >= 0 else 0
            return Claim(id, min(attempts, self._options.max_attempts), monotonic() + backoff)
        if owner.endswith(ALONE):
            return Claim(id, attempts, suspect=True, guilty=attempts >= self._options.max_attempts)
        return Claim(id, attempts, suspect=True, excused=True)

    def tidy(self, group: Group) -> None:
        """Remove consumers that hold nothing, and are dead or have long been idle."""
        for name, idle in self._backend.consumers(group).items():
            if name == self._me.name:
                continue
            if idle >= self._options.claim_after or self._has_left(name):
                self._backend.remove_if_empty(group, name)
