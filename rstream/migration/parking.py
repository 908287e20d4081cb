"""Keeps a stream's retention and delayed entries on the target, where they do nothing yet.

Were they in force, the target would admit a delayed entry that also arrives from the source, and
trim entries before their pending records had come. So the retention waits in the receipt, and the
delayed entries in a stream of their own, until promotion.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rstream.backends.endpoint import Command, Endpoint, as_map
from rstream.backends.entries import id_of
from rstream.migration.description import Delayed

PREFIX = b"rstream:migration:"
RECEIPTS = PREFIX + b"receipt:"
_DELAYED = PREFIX + b"delayed:"


class Receipt(NamedTuple):
    fingerprint: bytes  # of the stream, as the migration's last transaction left it
    retention: tuple[bytes, ...]
    written_at: int = 0  # in Unix ms by the target's clock, which sets it


class Parking:
    """The two keys that go with a stream while it is being copied. Both are in its slot."""

    def __init__(self, target: Endpoint, key: bytes) -> None:
        self._target = target
        self._key = key
        self._receipt_key = RECEIPTS + target.tag(key) + key
        self._delayed_key = _DELAYED + target.tag(key) + key

    def receipt(self) -> Receipt | None:
        (entries,) = self._target.run(self._key, ("XRANGE", self._receipt_key, "-", "+"))
        if not entries:
            return None
        fields = as_map(entries[-1][1])
        retention = tuple(fields[b"retention"].split())
        return Receipt(fields[b"fingerprint"], retention, id_of(entries[-1]).ms)

    def record(self, receipt: Receipt) -> Command:
        fields = ("fingerprint", receipt.fingerprint, "retention", b" ".join(receipt.retention))
        return ("XADD", self._receipt_key, "MAXLEN", 1, "*", *fields)

    def park(self, delayed: Sequence[Delayed]) -> Iterator[Command]:
        """Yield the commands after which exactly these entries are parked."""
        missing = Counter(delayed)
        for id, entry in self._parked():
            if missing[entry]:
                missing[entry] -= 1
            else:
                yield ("XDEL", self._delayed_key, id)
        for entry in delayed:
            if missing[entry]:
                missing[entry] -= 1
                yield ("XADD", self._delayed_key, "*", "due", *entry)

    def features(self) -> list[str]:
        """Return what is parked, by the names in `FEATURES`."""
        receipt = self.receipt()
        found = {"delayed": self._parked(), "retention": receipt and receipt.retention}
        return [name for name, parked in found.items() if parked]

    def clear(self) -> Command:
        return ("DEL", self._receipt_key, self._delayed_key)

    def promote(self) -> None:
        """Put what is parked into force and remove the two keys, in one transaction."""
        key = self._key
        with self._target.pipeline(key) as pipeline:
            pipeline.watch(self._receipt_key)
            pipeline.multi()
            receipt = self.receipt()
            if receipt and self._target.run(key, ("EXISTS", key)) == [1]:
                for _, entry in self._parked():  # first, or a retention might reject them
                    pipeline.execute_command("RS.ADDDELAYED", key, "AT", *entry)
                if receipt.retention:
                    pipeline.execute_command("RS.SETRETENTION", key, *receipt.retention)
            pipeline.execute_command(*self.clear())
            pipeline.execute()

    def _parked(self) -> list[tuple[bytes, Delayed]]:
        if not self._target.is_rstream:
            return []
        (entries,) = self._target.run(self._key, ("XRANGE", self._delayed_key, "-", "+"))
        return [(id, tuple(fields[1:])) for id, fields in entries]


def parked_streams(target: Endpoint) -> set[bytes]:
    """Return the keys that have a receipt."""
    return {key.partition(b"}")[2] for keys in target.scan_streams(RECEIPTS + b"*") for key in keys}
