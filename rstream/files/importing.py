"""Adds a file's rows to a stream exactly once, however often the run is cut short and repeated.

Each batch goes in one transaction with its receipt. A transaction is not undone when a command in
it is refused, so the receipt before is kept as well: a receipt whose entries never arrived is
withdrawn at once or, after a crash at that moment, found not to hold.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from secrets import token_hex
from typing import Any

from rstream import DataError, Store, StreamFullError, WatchError
from rstream.backends.endpoint import Command, Endpoint, checked, queue
from rstream.files.batches import Batch
from rstream.files.numbering import Numbered, Numbering
from rstream.files.receipts import Digest, Receipt, StreamState, key_for, read_receipts, weigh

_ROWS_PER_REQUEST = 2000  # a server serves nobody else during a transaction


@dataclass(slots=True)
class Tally:
    """Right whenever the run stops, but for a transaction that is under way."""

    imported: int = 0
    skipped: int = 0  # rows that an earlier run imported
    last_line: int = 0  # of the last row that is in the stream


class Import:
    """One run. `path` is empty for a pipe.

    `again` disregards earlier runs, and `is_new_file` only that they had the same path.
    `is_same_stream` vouches that the stream has not been deleted since them.
    """

    def __init__(
        self,
        client: Any,
        stream: bytes,
        numbering: Numbering,
        tally: Tally,
        *,
        path: bytes,
        again: bool,
        is_new_file: bool = False,
        is_same_stream: bool = False,
    ) -> None:
        self._endpoint = Endpoint(client)
        self._is_store = isinstance(client, Store)
        self._conflict: type[Exception] = WatchError
        if not self._is_store:
            import redis

            self._conflict = redis.WatchError
        self._stream = stream
        self._key = key_for(self._endpoint, stream)
        self._numbering = numbering
        self._path = path
        self._is_forced = again
        self._is_new_file = is_new_file
        self._is_same_stream = is_same_stream
        self._lineage = token_hex(8).encode()
        self._start = b""
        self._digest = Digest()  # of the rows that are in the stream
        self._receipt: Receipt | None = None
        self._outdated: list[bytes] = []  # the IDs of receipts to remove
        self._seen = b"0-0"  # the ID of the last receipt read
        self._tally = tally

    def add_all(self, batches: Iterator[Batch], report: Callable[[], None]) -> None:
        if (first := next(batches, None)) is None:
            return
        self._start = Digest().plus(first[:1]).value
        self._find_receipt()
        for batch in self._not_yet_imported(chain([first], batches), report):
            step = len(batch) if self._is_store else _ROWS_PER_REQUEST
            for start in range(0, len(batch), step):
                self._add(batch[start : start + step])
                report()
        if self._receipt and (self._tally.imported or not self._receipt.is_complete):
            while not self._try_to_complete(self._receipt):
                pass

    # ---- Resuming ----

    def _find_receipt(self) -> None:
        receipts = read_receipts(self._endpoint, self._key)
        is_certain = weigh(self._endpoint, self._stream, receipts)
        latest = {each.start: each for each in is_certain}
        if receipts:
            self._seen = receipts[-1].id
        found = latest.pop(self._start, None)
        namesakes = [each for each in latest.values() if self._path and each.path == self._path]
        if self._is_forced:
            # What --again began, the same command finishes.
            found = found if found and found.is_forced and not found.is_complete else None
        elif namesakes and not found and not self._is_new_file:
            raise DataError(
                f"the stream has {namesakes[-1].rows:,} rows from a file of this name that had "
                "another first row. If this is that file, edited, undo the change or delete the "
                "stream; if all its rows are new, use --new-file"
            )
        if found and not (is_certain[found] or self._is_same_stream):
            raise DataError(
                f"an earlier run imported {found.rows:,} rows of this file, but the stream has "
                "since lost entries and gained others, so it may have been deleted. If it was only "
                f"trimmed, use --same-stream; to add every row, {self._way_to_start_anew(found)}"
            )
        if forebear := found or next(filter(is_certain.get, receipts), None):
            self._lineage = forebear.lineage
        self._receipt = found
        kept = {found, *latest.values()}
        self._outdated = [each.id for each in receipts if each not in kept]

    def _not_yet_imported(
        self, batches: Iterator[Batch], report: Callable[[], None]
    ) -> Iterator[Batch]:
        if receipt := self._receipt:
            for batch in batches:
                known = batch[: receipt.rows - self._digest.rows]
                self._digest = self._digest.plus(known)
                report()
                if self._digest.rows == receipt.rows:
                    break
            if self._digest.value != receipt.digest:
                raise self._changed(receipt)
            self._tally.skipped, self._tally.last_line = receipt.rows, known.lines[-1]
            if len(known) < len(batch):
                yield batch[len(known) :]
        yield from batches

    def _way_to_start_anew(self, receipt: Receipt) -> str:
        if receipt.is_forced and not receipt.is_complete:
            return f"delete the key {self._key.decode(errors='replace')!r}"
        return "use --again"

    def _changed(self, receipt: Receipt) -> DataError:
        return DataError(
            f"the stream has {receipt.rows:,} rows from a file with the same first row, but this "
            "one does not start with all of them. If this is that file, edited, undo the change "
            f"or delete the stream; if all its rows are new, {self._way_to_start_anew(receipt)}"
        )

    # ---- Writing ----

    def _add(self, batch: Batch) -> None:
        try:
            while (numbered := self._try_to_add(batch)) is None:
                pass
        except StreamFullError:  # fewer may fit, and so many may never
            if not (half := len(batch) // 2):
                raise
            self._add(batch[:half])
            self._add(batch[half:])
            return
        if numbered.failure:
            raise numbered.failure

    def _try_to_add(self, batch: Batch) -> Numbered | None:
        """Return None, having written nothing, if another writer came between."""
        with self._endpoint.pipeline(self._stream) as pipeline:
            self._watch_receipts(pipeline)
            stream = StreamState.read(self._endpoint, self._stream)
            numbered = self._numbering.apply(batch, stream.last)
            if not numbered.batch:
                return numbered
            if numbered.ids is not None:  # they are good only while the stream's last ID stands
                pipeline.watch(self._stream)
                if StreamState.read(self._endpoint, self._stream).last != stream.last:
                    return None
            rows = batch[: len(numbered.batch)]
            digest, receipt = self._receipt_for(rows, numbered, stream)
            pipeline.multi()
            self._queue_entries(pipeline, numbered)
            recording = self._recording(receipt)
            queue(pipeline, recording)
            try:
                replies = pipeline.execute(raise_on_error=False)
            except self._conflict:
                return None
        added, (receipt_id,) = replies[: -len(recording)], checked(replies[-1:])
        refused = next((at for at, each in enumerate(added) if isinstance(each, Exception)), None)
        if refused is None:
            self._advance(rows, digest, replace(receipt, id=receipt_id))
            return numbered
        # A server takes entries one by one, so it may have some on either side of the refusal.
        undo: list[Command] = [("XDEL", self._key, receipt_id)]
        if strays := [id for id in added[refused:] if isinstance(id, bytes)]:
            undo.append(("XDEL", self._stream, *strays))
        if refused:
            digest, receipt = self._receipt_for(rows[:refused], numbered, stream)
            receipt_id = self._endpoint.run(self._stream, *undo, receipt.command(self._key))[-1]
            self._advance(rows[:refused], digest, replace(receipt, id=receipt_id))
        else:
            self._endpoint.run(self._stream, *undo)
        raise added[refused]

    def _try_to_complete(self, receipt: Receipt) -> bool:
        with self._endpoint.pipeline(self._stream) as pipeline:
            self._watch_receipts(pipeline)
            witness = StreamState.read(self._endpoint, self._stream).witness
            complete = replace(receipt, witness=witness, is_complete=True)
            pipeline.multi()
            queue(pipeline, self._recording(complete, receipt.id))
            try:
                pipeline.execute()
            except self._conflict:
                return False
        return True

    def _watch_receipts(self, pipeline: Any) -> None:
        pipeline.watch(self._key)
        for receipt in read_receipts(self._endpoint, self._key, self._seen):
            if receipt.start == self._start:
                raise DataError(
                    "another run is importing the same rows, or a reply was lost; run this again "
                    "to add any that are left"
                )
            self._seen = receipt.id

    def _queue_entries(self, pipeline: Any, numbered: Numbered) -> None:
        if self._is_store:
            numbered.batch.add_to(pipeline, self._stream, numbered.ids)
            return
        given = numbered.ids
        ids = repeat("*") if given is None else (f"{ms}-{seq}" for ms, seq in given.tolist())
        for id, event in zip(ids, numbered.batch.events(), strict=False):
            pipeline.execute_command("XADD", self._stream, id, *chain(*event.items()))

    def _receipt_for(
        self, rows: Batch, numbered: Numbered, stream: StreamState
    ) -> tuple[Digest, Receipt]:
        digest = self._digest.plus(rows)
        ids = numbered.ids
        return digest, Receipt(
            start=self._start,
            path=self._path,
            rows=digest.rows,
            digest=digest.value,
            added=stream.added + len(rows),
            latest=stream.last.ms if ids is None else int(ids["ms"][len(rows) - 1]),
            witness=stream.witness,
            lineage=self._lineage,
            is_forced=self._is_forced,
        )

    def _recording(self, receipt: Receipt, *replaced: bytes) -> list[Command]:
        outdated = (*self._outdated, *replaced)
        removal: list[Command] = [("XDEL", self._key, *outdated)] if outdated else []
        return [*removal, receipt.command(self._key)]

    def _advance(self, rows: Batch, digest: Digest, receipt: Receipt) -> None:
        self._outdated = [self._receipt.id] if self._receipt else []
        self._receipt, self._digest, self._seen = receipt, digest, receipt.id
        self._tally.imported += len(rows)
        self._tally.last_line = rows.lines[-1]
