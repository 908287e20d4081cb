"""One stream's way through a migration: admitted, updated any number of times, and verified."""

from collections.abc import Callable, Collection

from rstream.backends.endpoint import OvertakenError
from rstream.backends.entries import ZERO, id_of, pages
from rstream.migration import lineage
from rstream.migration.comparison import Pair
from rstream.migration.copier import Copier
from rstream.migration.description import Description, describe
from rstream.migration.errors import DivergedError, MigrationError, RestlessError, show
from rstream.migration.obstacles import portable
from rstream.migration.replica import Replica

_ATTEMPTS = 5  # at finding the source still for long enough to compare it with its copy


class Transfer:
    def __init__(
        self,
        pair: Pair,
        leave_behind: Collection[str],
        on_copied: Callable[[int], None],
        before_dropping: Callable[[], None],
    ) -> None:
        self._pair = pair
        self._leave_behind = leave_behind
        self._before_dropping = before_dropping
        self.replica = Replica(pair.target, pair.key)
        self._copier = Copier(pair, self.replica, on_copied)
        self._verified = ZERO  # the content of entries has been compared up to here
        self.wanted = self._describe_source()  # as last seen; None if the stream is gone
        self._is_current = False
        self.is_finished = False  # by an earlier run, which put its delayed entries into force

    def admit(self, *, may_be_finished: bool) -> None:
        """Raise unless whatever the target has under this key may be written to. Only reads."""
        wanted, held = self.wanted, self.replica.state
        if wanted is None or held is None:
            return
        if may_be_finished and held.delayed and held.delayed == wanted.delayed:
            is_alike = held.retention == wanted.retention
            self.is_finished = is_alike and self._verify(lambda _: None) is None
            if self.is_finished:
                return
        reason = lineage.discontinuity(self._pair, wanted, held)
        if receipt := self.replica.receipt():
            reason = reason or lineage.later_delivery(self._pair, held, receipt.written_at)
        else:
            reason = reason or lineage.own_history(self._pair, wanted, held)
        if reason:
            raise DivergedError(self._pair.key, reason)

    def update(self, *, thorough: bool = True) -> None:
        """Copy what has changed. Claims do not show in a description: only `thorough` sees them."""
        previous, wanted = self.wanted, self._describe_source()
        if self._is_current and wanted == previous and not thorough:
            return
        self.wanted, self._is_current = wanted, False
        self.replica.check()
        held = self.replica.state
        if wanted is None or (held and lineage.discontinuity(self._pair, wanted, held)):
            self._before_dropping()
            self.replica.commit([("DEL", self._pair.key)], None)
            self._verified = ZERO
        if wanted is not None:
            self._copier.copy(wanted)
        self._is_current = True

    def complete(self, on_verified: Callable[[int], None]) -> None:
        """Copy the stream, then read both sides back and compare them."""
        problem = None
        for _ in range(_ATTEMPTS):
            try:
                self.update()
                problem = self._verify(on_verified)
                is_still = self._describe_source() == self.wanted
            except OvertakenError:
                is_still = False
            if is_still and problem is None:
                return
        key = self._pair.key
        if is_still:
            raise MigrationError(f"the copy of {show(key)} failed verification: {problem}")
        raise RestlessError(key)

    def is_behind(self) -> bool:
        if self.is_finished:
            return False
        return not self._is_current or self._describe_source() != self.wanted

    def _verify(self, on_verified: Callable[[int], None]) -> str | None:
        self.replica.check()
        pair, wanted, held = self._pair, self.wanted, self.replica.state
        if wanted is None or held is None:
            return None if wanted is held else "it is missing"
        if self._verified < held.last_id:
            for page in pages(pair.target, pair.key, f"({self._verified}", str(held.last_id)):
                originals = pair.originals(page)
                for id, fields in page:
                    if originals.get(id) != fields:
                        return f"entry {id.decode()} differs"
                self._verified = id_of(page[-1])
                on_verified(len(page))
        return pair.difference(wanted, held)

    def _describe_source(self) -> Description | None:
        pair = self._pair
        stream = describe(pair.source, pair.key)
        return stream and portable(pair.key, stream, pair.target, self._leave_behind)
