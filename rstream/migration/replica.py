"""The target's copy of a stream. Every write goes through here, and none onto another's work.

Each transaction also stores a receipt: a fingerprint of the state that it leaves. So wherever a
run is killed, the next can tell a stream that is merely unfinished from one that has been used.
"""

import hashlib
from collections.abc import Sequence

from rstream.backends.endpoint import Command, Endpoint, OvertakenError, checked, queue
from rstream.migration import description
from rstream.migration.description import NO_EXPIRY, Description
from rstream.migration.errors import DivergedError, MigrationError, show
from rstream.migration.parking import Parking, Receipt


class Replica:
    def __init__(self, target: Endpoint, key: bytes) -> None:
        self._target = target
        self._key = key
        self.parking = Parking(target, key)
        self.retention: tuple[bytes, ...] = ()  # goes into each receipt
        self.state = description.describe(target, key)  # as last seen; None if there is no stream
        if self.state is None and target.run(key, ("EXISTS", key)) == [1]:
            raise DivergedError(key, "the key holds something other than a stream")

    def receipt(self) -> Receipt | None:
        """Return that of an earlier run which left this stream. Raise if it has been used since."""
        receipt = self.parking.receipt()
        if receipt is None or self.state is None:
            return None
        if receipt.fingerprint != _fingerprint(self.state):
            raise DivergedError(self._key, "it has been used there since it was copied")
        return receipt

    def check(self) -> None:
        """Raise unless the stream is as we left it."""
        self._expect(description.describe(self._target, self._key))

    def commit(self, commands: Sequence[Command], outcome: Description | None) -> None:
        """Run `commands` atomically. `outcome` must foretell all that a fingerprint covers."""
        asking = description.questions(self._target, self._key)
        receipt = self._record(outcome)
        with self._target.pipeline(self._key) as pipeline:
            pipeline.watch(self._key)
            pipeline.multi()
            queue(pipeline, [*asking, *commands, receipt, *asking])
            self.check()
            try:
                replies = pipeline.execute(raise_on_error=False)
            except Exception as error:
                if type(error).__name__ != "WatchError":  # ours, or redis-py's
                    raise
                if "while watching" in str(error):  # how redis-py reports a lost connection
                    raise MigrationError(
                        f"the target hung up or did not answer during a write to {show(self._key)}"
                        "; run this again, and if it recurs, look in the target's log for a limit "
                        "on the size of a request"
                    ) from error
                raise OvertakenError from error
        # WATCH is blind to the work of groups, so any since the check can only be found afterwards.
        self._expect(description.from_replies(replies[: len(asking)]))
        self.state = description.from_replies(replies[-len(asking) :])
        if (actual := self._record(self.state)) != receipt:  # it has expired, or a command failed
            self._target.run(self._key, actual)
        checked(replies[len(asking) : -len(asking)])

    def _record(self, state: Description | None) -> Command:
        if state is None:
            return self.parking.clear()
        return self.parking.record(Receipt(_fingerprint(state), self.retention))

    def _expect(self, found: Description | None) -> None:
        if found == self.state:
            return
        if found is None and self.state is not None and self.state.expires_at != NO_EXPIRY:
            self.state = None
            raise OvertakenError
        raise DivergedError(self._key, "something else is using it there")


def _fingerprint(state: Description) -> bytes:
    """Leaves out the length, which is not known before a trim. `lineage` notices a foreign one."""
    groups = sorted((name, *group.cursor, group.pending) for name, group in state.groups.items())
    marks = (*state.last_id, state.entries_added, *state.max_deleted_id, state.expires_at)
    return hashlib.sha256(repr((marks, groups)).encode()).hexdigest().encode()
