"""A whole migration: which streams, in what order, and until when."""

import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from rstream.backends.endpoint import Endpoint, OvertakenError
from rstream.migration.comparison import Pair
from rstream.migration.errors import MigrationError, RestlessError, show
from rstream.migration.parking import PREFIX, Parking, parked_streams
from rstream.migration.transfer import Transfer

_ROUND_SECONDS = 0.05  # the least, so that changes are copied in batches
_THOROUGH_SECONDS = 0.4  # between looks at streams that seem not to have changed
_SCANS_PER_ROUND = 10
_KEYS_NAMED = 5
_PASSES = 5  # over the streams that changed while others were being copied
_PROBE_MS = 60_000  # after which a probe that a killed run has left expires


class Observer:
    """Hears how a migration is going. This one ignores it all."""

    def planned(self, entries: int, present: int) -> None:
        """The source has so many entries, of which the target has about `present` already."""

    def copied(self, entries: int) -> None:
        """So many more have arrived."""

    def verified(self, entries: int) -> None:
        """So many more have been read back and compared."""

    def caught_up(self) -> None:
        """A standby has, for the first time, all that the source had when it began."""

    def note(self, message: str) -> None:
        """Something was not copied, for a reason that is no error."""


class Migration:
    """One run, of `copy` or of `follow`, between two clients as from `rstream.connect`.

    `leave_behind` names those of `FEATURES` that are not to be copied.
    """

    def __init__(
        self,
        source: Any,
        target: Any,
        *,
        leave_behind: Collection[str] = (),
        observer: Observer | None = None,
    ) -> None:
        self._source = Endpoint(source)
        self._target = Endpoint(target)
        self._leave_behind = leave_behind
        self._observer = observer or Observer()
        self._incarnation = self._source.incarnation()
        self._transfers: dict[bytes, Transfer] = {}
        self._scan: Iterator[list[bytes]] = iter(())

    def copy(self) -> dict[bytes, int]:
        """Copy and verify every stream, make the target ready for use, and return their lengths."""
        self._plan(may_be_finished=True)
        self._complete()
        for key, transfer in self._transfers.items():
            if not transfer.is_finished:
                self._note_lost_records(key, transfer)
                transfer.replica.parking.promote()
        return {key: each.wanted.length for key, each in self._transfers.items() if each.wanted}

    def follow(self, should_stop: Callable[[], bool]) -> None:
        """Keep the target as a standby. Once `should_stop`, copy what has changed one last time."""
        self._plan(may_be_finished=False)
        self._round(thorough=True)
        self._observer.caught_up()
        began = last_thorough = time.monotonic()
        while not should_stop():
            time.sleep(max(began + _ROUND_SECONDS - time.monotonic(), 0))
            began = time.monotonic()
            if thorough := began - last_thorough >= _THOROUGH_SECONDS:
                last_thorough = began
            self._discover()
            self._round(thorough=thorough)
        self._admit(self._source.scan_streams())
        self._round(thorough=True)

    def _plan(self, *, may_be_finished: bool) -> None:
        """Find every reason to refuse before writing to any stream."""
        self._require_two_places()
        self._require_nothing_parked()
        self._admit(self._source.scan_streams(), may_be_finished=may_be_finished)
        self._note_keys("skipped keys that are not streams", self._source.other_keys())
        # To delete these would let a source that has lost its data wipe out its standby.
        orphans = parked_streams(self._target) - self._transfers.keys()
        self._note_keys("kept copies of streams that the source no longer has", sorted(orphans))
        transfers = self._transfers.values()
        self._observer.planned(
            sum(each.wanted.length for each in transfers if each.wanted),
            sum(each.replica.state.length for each in transfers if each.replica.state),
        )

    def _complete(self) -> None:
        """Copy and verify, until no stream has changed or appeared since its turn."""
        behind = self._behind()
        for _ in range(_PASSES):
            for key in behind:
                self._transfers[key].complete(self._observer.verified)
            self._admit(self._source.scan_streams())
            if not (behind := self._behind()):
                return
        raise RestlessError(behind[0])

    def _behind(self) -> list[bytes]:
        return [key for key, each in self._transfers.items() if each.is_behind()]

    def _require_two_places(self) -> None:
        """Addresses cannot tell: a host has many names, and a store may have a server too."""
        key = PREFIX + b"probe:" + secrets.token_hex(16).encode()
        self._target.run(key, ("XADD", key, "*", "", ""), ("PEXPIRE", key, _PROBE_MS))
        try:
            (is_shared,) = self._source.run(key, ("EXISTS", key))
        finally:
            self._target.run(key, ("DEL", key))
        if is_shared:
            raise MigrationError("the source and the target are the same, under two addresses")

    def _require_nothing_parked(self) -> None:
        for key in sorted(parked_streams(self._source)):
            parked = Parking(self._source, key).features()
            if features := [each for each in parked if each not in self._leave_behind]:
                flags = " ".join(f"--leave-behind {feature}" for feature in features)
                raise MigrationError(
                    f"the source is a standby or an unfinished copy, where part of {show(key)} is "
                    f"not in force yet. Run `rstream promote` on it first, or add {flags}"
                )

    def _discover(self) -> None:
        """Go on looking for new streams, without letting a large key space hold up the round."""
        batches = list(islice(self._scan, _SCANS_PER_ROUND))
        if not batches:
            self._scan = self._source.scan_streams()
            batches = list(islice(self._scan, _SCANS_PER_ROUND))
        self._admit(batches)

    def _admit(self, batches: Iterable[list[bytes]], *, may_be_finished: bool = False) -> None:
        keys = {key for batch in batches for key in batch if not key.startswith(PREFIX)}
        for key in sorted(keys - self._transfers.keys()):
            pair = Pair(self._source, self._target, key)
            while key not in self._transfers:
                with suppress(OvertakenError):
                    transfer = Transfer(
                        pair, self._leave_behind, self._observer.copied, self._require_same_source
                    )
                    if transfer.wanted is None:
                        break
                    transfer.admit(may_be_finished=may_be_finished)
                    self._transfers[key] = transfer

    def _round(self, *, thorough: bool) -> None:
        for key, transfer in list(self._transfers.items()):
            with suppress(OvertakenError):  # the next round starts from what is there by then
                transfer.update(thorough=thorough)
                if transfer.wanted is None:
                    del self._transfers[key]

    def _require_same_source(self) -> None:
        if self._source.incarnation() != self._incarnation:
            raise MigrationError(
                "the source has restarted or failed over, and lacks data that the target has; "
                "the target was left as it is"
            )

    def _note_keys(self, what: str, keys: Iterable[bytes]) -> None:
        keys = iter(keys)
        if names := ", ".join(map(show, islice(keys, _KEYS_NAMED))):
            more = sum(1 for _ in keys)
            self._observer.note(f"{what}: {names}" + (f" and {more:,} more" if more else ""))

    def _note_lost_records(self, key: bytes, transfer: Transfer) -> None:
        wanted, held = transfer.wanted, transfer.replica.state
        if wanted is None or held is None:
            return
        for name, group in wanted.groups.items():
            if lost := group.pending - held.groups[name].pending:
                self._observer.note(
                    f"group {show(name)} of {show(key)} lacks {lost:,} pending records "
                    "of deleted entries, which cannot be put below entries that had arrived"
                )


def promote(standby: Any) -> int:
    """Put a standby's retention and delayed entries into force, and remove its receipts.

    Returns the number of streams. Needs no source, and may be run again if it is interrupted.
    """
    target = Endpoint(standby)
    keys = parked_streams(target)
    for key in keys:
        Parking(target, key).promote()
    return len(keys)
