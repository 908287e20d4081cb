"""Changes to the entries that a worker holds: starting again, ending, renewing, handing back.

Each goes through the atomic operation, so a worker that has lost an entry can no longer affect it.
A call that raises leaves the schedule such that it can be made again. The caller holds the
consumer's lock.
"""

from __future__ import annotations

import logging
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from time import monotonic

from rstream.backends.refusals import (
    code_of,
    is_missing_group,
    is_passing,
    is_refusal,
    is_too_large,
)
from rstream.workers.backend import KEEP_COUNT, Backend, Id
from rstream.workers.dead_letters import dead_letter_fields
from rstream.workers.membership import INTERRUPTED, RELEASED, SUSPECTED, Identity
from rstream.workers.message import Message, Output, encode, show
from rstream.workers.options import Options
from rstream.workers.schedule import Claim, Failure, Lane, Schedule

log = logging.getLogger("rstream.worker")

FULL_PAUSE = 0.1  # seconds between offers to a full stream
_MOST_IDS = 1000  # in one command, which keeps everybody else waiting
_MOST_BURIED = 1 << 20  # bytes of dead letters, past which a command takes no more
_MOST_SHOWN = 10


class WorkerDied(Exception):
    """The last error of a message that raised none."""


class Ledger:
    def __init__(
        self, backend: Backend, identity: Identity, schedule: Schedule, options: Options
    ) -> None:
        self._backend = backend
        self._me = identity
        self._schedule = schedule
        self._options = options

    # ---- Starting again ----

    def begin(self, lane: Lane, claim: Claim) -> Message | None:
        """Count another attempt at a claim that was taken, and return it if it is to be handled."""
        try:
            message, error = self._prepare(lane, claim)
        except BaseException:
            self._schedule.add_claims(lane, [claim])
            self._schedule.abandon(lane)
            raise
        if message is None:
            self._schedule.forget(lane, [claim.id])
            self._schedule.abandon(lane)
        elif error is not None:
            self._schedule.finish(message, error)
        return message if error is None else None

    def _prepare(self, lane: Lane, claim: Claim) -> tuple[Message | None, Exception | None]:
        fields = self._backend.raw_fields(lane.group.stream, claim.id)
        is_ready = claim.counted and fields is not None and monotonic() < self._schedule.valid_until
        if not (is_ready or self._count(lane, claim)) or fields is None:
            return None, None
        if claim.suspect:
            lane.alone.add(claim.id)
        else:
            lane.alone.discard(claim.id)

        message = Message(claim.id, {}, lane.key, _next_attempt(claim))
        message._excused = claim.excused
        if claim.guilty:
            return message, WorkerDied("its worker died or hung while it was handling nothing else")
        try:
            decode = self._backend.as_returned
            message.fields = {decode(name): decode(value) for name, value in fields.items()}
        except UnicodeDecodeError as error:
            return message, error
        return message, None

    def _count(self, lane: Lane, claim: Claim) -> bool:
        """Put a claim's next attempt in the pending list. Return False if it is lost or gone.

        Others that are due share the sync, as the entries of a batch share that of their read.
        """
        owner = self._owner_of(lane, claim.id)
        heir = self._me.alone if claim.suspect else self._me.name
        count = _count_at_start(claim)
        is_single = lane.ordered or claim.suspect or lane.alone
        most = 1 if is_single else min(self._options.batch_size, _MOST_IDS)
        due = self._schedule.take_due(lane, most - 1)
        try:
            alike = [it.id for it in due if not it.suspect and _count_at_start(it) == count]
            ids = [claim.id, *alike]
            lost, gone = self._backend.transfer(lane.group, ids, owner, heir, attempts=count)
            self.write_off(lane, owner, gone)
            counted = set(alike)
            due = [it._replace(counted=True) if it.id in counted else it for it in due]
        finally:
            self._schedule.add_claims(lane, due)
        if missed := {*lost, *gone}:
            self._schedule.forget(lane, missed)
        return claim.id not in missed

    def write_off(self, lane: Lane, owner: bytes, ids: Sequence[Id]) -> None:
        """Clear pending entries that were trimmed or deleted, and so can never be handled."""
        if ids:
            kept = set(self._backend.ack(lane.group, owner, ids))
            if cleared := [id for id in ids if id not in kept]:
                log.error("%s: trimmed or deleted before being handled", describe(lane, cleared))

    # ---- Ending ----

    def record_all(self, lanes: list[Lane]) -> None:
        """Do as `record` for each, with one round trip and one sync for their plain successes."""
        if len(lanes) > 1 and not (self._backend.is_cluster or self._schedule.isolated):
            self._ack_together([lane for lane in lanes if not (lane.alone or lane.record_at)])
        for lane in lanes:
            if lane.can_record():
                self.record(lane)

    def _ack_together(self, lanes: list[Lane]) -> None:
        """Whatever is refused stays in its lane."""
        left = {lane: self._schedule.successes(lane, _MOST_IDS) for lane in lanes}
        asked = [(lane, messages) for lane, messages in left.items() if messages]
        try:
            acks = [(lane.group, _ids_of(each), _outputs_of(each)) for lane, each in asked]
            replies = self._backend.ack_each(self._me.name, acks)
            for (lane, messages), lost in zip(asked, replies, strict=True):
                if lost is not None:
                    del left[lane]
                    _warn_of_lost(lane, lost)
                    self._let_go(lane, _ids_of(messages))
        finally:
            for lane, messages in left.items():
                self._schedule.restore(lane, messages, [])

    def record(self, lane: Lane) -> None:
        """Write down how the finished handlers ended."""
        ends_isolation = self._schedule.isolated is lane and not self._schedule.running
        succeeded, failed = self._schedule.outcomes(lane)
        try:
            if succeeded:
                self._record_successes(lane, succeeded, failed)
            if failed:
                self._record_failures(lane, failed)
        except Exception as error:
            if code_of(error) != "STREAMFULL":
                raise
            if not lane.record_at:
                log.warning("%s: waiting for room: %s", describe(lane), error)
            lane.record_at = monotonic() + FULL_PAUSE
            if ends_isolation:
                for id in list(lane.alone):
                    self._rejoin(lane, id, KEEP_COUNT)
        else:
            lane.record_at = 0
        finally:
            if succeeded or failed:
                self._schedule.restore(lane, succeeded, failed)
        if ends_isolation:
            self._schedule.isolated = None

    def _record_successes(self, lane: Lane, messages: list[Message], failed: list[Failure]) -> None:
        """Remove from `messages` each that is acked, or moved to `failed`."""
        try:
            self._ack(lane, messages)
            messages.clear()
            return
        except Exception as error:
            if not _blames_output(error):
                raise
        # Some message's output was refused. Those without any need not wait for it.
        self._ack(lane, [message for message in messages if not message._outputs])
        messages[:] = [message for message in messages if message._outputs]
        while messages:
            try:
                self._ack(lane, messages[:1])
            except Exception as error:
                if not _is_final(error):
                    raise
                failed.append(Failure(messages[0], error, shared=False))
            del messages[0]

    def _ack(self, lane: Lane, messages: list[Message]) -> None:
        ids, outputs = _ids_of(messages), _outputs_of(messages)
        for owner, owned in self._by_owner(lane, ids):
            its_outputs = {id: outputs[id] for id in owned if id in outputs} if outputs else None
            _warn_of_lost(lane, self._backend.ack(lane.group, owner, owned, its_outputs))
        self._let_go(lane, ids)

    def _record_failures(self, lane: Lane, failed: list[Failure]) -> None:
        """Remove from `failed` each that is to be retried, or has become a dead letter."""
        failed.sort(key=self._is_last)
        while failed and not self._is_last(failed[0]):
            self._retry_later(lane, failed[0])
            del failed[0]
        most = 1 if lane.alone or lane.record_at else _MOST_IDS
        while failed:
            letters = self._dead_letters(lane, failed[:most])
            buried = failed[: len(letters)]
            try:
                lost = self._bury(lane, buried, letters)
            except Exception as refusal:
                if len(buried) > 1 and _blames_output(refusal):
                    most = 1  # so that it affects only the letter at fault
                    continue
                if not _is_final(refusal):
                    raise
                # It is too large to copy, but its ID leads to it.
                lost = self._bury(lane, buried, [_dead_letter(lane, buried[0], {})])
            self._let_go(lane, [failure.message.id for failure in buried])
            del failed[: len(buried)]
            _report_dead(lane, buried, lost)

    def _is_last(self, failure: Failure) -> bool:
        return not failure.shared and _spent(failure.message) >= self._options.max_attempts

    def _dead_letters(self, lane: Lane, failures: list[Failure]) -> list[Output]:
        """Return those of the first failures, as many as suit one command."""
        letters: list[Output] = []
        size = 0
        for failure in failures:
            message = failure.message
            own = self._backend.raw_fields(lane.group.stream, message.id)
            if own is None:  # it was trimmed while it ran
                own = {_salvage(name): _salvage(value) for name, value in message.fields.items()}
            letter = _dead_letter(lane, failure, own)
            size += sum(len(name) + len(value) for name, value in letter.fields.items())
            if letters and size > _MOST_BURIED:
                break
            letters.append(letter)
        return letters

    def _bury(self, lane: Lane, failures: list[Failure], letters: list[Output]) -> set[Id]:
        """Return the IDs that are not this worker's. All are held under the same name."""
        ids = [failure.message.id for failure in failures]
        outputs = {id: [letter] for id, letter in zip(ids, letters, strict=True)}
        owner = self._owner_of(lane, ids[0])
        return set(self._backend.ack(lane.group, owner, list(outputs), outputs))

    def _retry_later(self, lane: Lane, failure: Failure) -> None:
        message, error, shared = failure
        spent = _spent(message)
        if message.id in lane.alone or message._excused:
            self._rejoin(lane, message.id, spent)
        backoff = self._options.backoff_after(spent)
        if message.id in lane.held:
            claim = Claim(message.id, spent, monotonic() + backoff, excused=shared)
            self._schedule.add_claims(lane, [claim])
        self._schedule.recorded(lane, 1)
        log.warning(
            "%s: attempt %d failed; trying again in %.2f s",
            describe(lane, [message.id]),
            message.attempt,
            backoff,
            exc_info=error,
        )

    def _rejoin(self, lane: Lane, id: Id, attempts: int) -> None:
        """Hold an entry under the usual name: what kills the worker from now on is not this."""
        owner = self._owner_of(lane, id)
        _, gone = self._backend.transfer(lane.group, [id], owner, self._me.name, attempts=attempts)
        if not gone:
            lane.alone.discard(id)

    def _let_go(self, lane: Lane, ids: list[Id]) -> None:
        if lane.alone:
            lane.alone.difference_update(ids)
        self._schedule.recorded(lane, len(ids), ids)

    # ---- Leases ----

    def renew(self, lane: Lane) -> None:
        for owner, ids in self._by_owner(lane, self._schedule.held(lane)):
            lost, _ = self._backend.transfer(lane.group, ids, owner, owner)
            if lost:
                log.warning("%s: taken over by another consumer", describe(lane, lost))
                self._schedule.forget(lane, lost)
                lane.alone.difference_update(lost)
                if lane.ordered:  # what is left may come after what was lost
                    self.hand_back(lane)

    def hand_back(self, lane: Lane) -> None:
        """Release all that has not started."""
        self.release_claims(lane, self._schedule.withdraw(lane))

    def leave(self, lane: Lane) -> None:
        """Record what can be recorded and release the rest, once no handler is running."""
        self.record(lane)
        self.hand_back(lane)
        # What is left was interrupted, or has an output for which there is no room.
        failed = {failure.message.id for failure in lane.failed}
        held = self._schedule.held(lane)
        self.release(lane, [id for id in held if id in failed])
        self.release(lane, [id for id in held if id not in failed], heir=INTERRUPTED)

    def release_claims(self, lane: Lane, claims: Iterable[Claim]) -> None:
        """Leave in the pending list what is known of each, for whoever takes it next."""
        alike: defaultdict[tuple[int, bytes], list[Id]] = defaultdict(list)
        for claim in claims:
            heir = SUSPECTED if claim.suspect else INTERRUPTED if claim.excused else RELEASED
            alike[claim.attempts, heir].append(claim.id)
        for (attempts, heir), ids in alike.items():
            self.release(lane, ids, attempts, heir)

    def release(
        self, lane: Lane, ids: list[Id], attempts: int = KEEP_COUNT, heir: bytes = RELEASED
    ) -> None:
        for owner, owned in self._by_owner(lane, ids):
            _, gone = self._backend.transfer(lane.group, owned, owner, heir, attempts=attempts)
            self.write_off(lane, owner, gone)
        lane.alone.difference_update(ids)

    def _owner_of(self, lane: Lane, id: Id) -> bytes:
        return self._me.alone if id in lane.alone else self._me.name

    def _by_owner(self, lane: Lane, ids: list[Id]) -> Iterator[tuple[bytes, list[Id]]]:
        """Split IDs into the lists for one command each."""
        if lane.alone and (alone := [id for id in ids if id in lane.alone]):
            ids = [id for id in ids if id not in lane.alone]
            yield self._me.alone, alone
        for start in range(0, len(ids), _MOST_IDS):
            yield self._me.name, ids[start : start + _MOST_IDS]


def describe(lane: Lane, ids: Sequence[Id] = ()) -> str:
    """Return how a line of the log begins."""
    words = [f"{show(lane.group.stream)}/{show(lane.group.name)}", *map(show, ids[:_MOST_SHOWN])]
    if len(ids) > _MOST_SHOWN:
        words.append(f"and {len(ids) - _MOST_SHOWN} more")
    return " ".join(words)


def _next_attempt(claim: Claim) -> int:
    return claim.attempts if claim.guilty else claim.attempts + 1


def _count_at_start(claim: Claim) -> int:
    """Of excused claims, only a suspect's start has to count before it is known to have failed."""
    return claim.attempts if claim.excused and not claim.suspect else _next_attempt(claim)


def _spent(message: Message) -> int:
    return message.attempt - message._excused


def _ids_of(messages: list[Message]) -> list[Id]:
    return [message.id for message in messages]


def _outputs_of(messages: list[Message]) -> dict[Id, list[Output]]:
    return {message.id: message._outputs for message in messages if message._outputs}


def _warn_of_lost(lane: Lane, ids: list[Id]) -> None:
    if ids:
        log.warning("%s: handled, but no longer this worker's to ack", describe(lane, ids))


def _report_dead(lane: Lane, failures: list[Failure], lost: set[Id]) -> None:
    moved = f"moved to {show(lane.dead_letter)}"
    for message, error, _ in failures:
        fate = "no longer this worker's" if message.id in lost else moved
        where = describe(lane, [message.id])
        log.error("%s: attempt %d failed; %s", where, message.attempt, fate, exc_info=error)


def _dead_letter(lane: Lane, failure: Failure, own: dict[bytes, bytes]) -> Output:
    reason = "".join(traceback.format_exception_only(failure.error)).strip()
    return Output(lane.dead_letter, dead_letter_fields(own, lane.group, failure.message, reason))


def _blames_output(error: Exception) -> bool:
    return code_of(error) == "STREAMFULL" or _is_final(error)


def _is_final(error: Exception) -> bool:
    """Whether `error` is a refusal of some output that no waiting will change."""
    if is_too_large(error):
        return True
    return is_refusal(error) and not is_passing(error) and not is_missing_group(error)


def _salvage(value: object) -> bytes:
    """Encode a field that a handler may have replaced with anything."""
    return encode(value if isinstance(value, (str, bytes)) else repr(value))
