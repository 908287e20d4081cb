"""What a stream has that its target cannot hold."""

from collections.abc import Collection
from dataclasses import replace

from rstream.backends.endpoint import Endpoint
from rstream.migration.description import DEFAULT_IDEMPOTENCY, Description
from rstream.migration.errors import MigrationError, show

FEATURES = ("delayed", "retention", "idempotency")


def portable(
    key: bytes, stream: Description, target: Endpoint, leave_behind: Collection[str]
) -> Description:
    """Return what is to be copied, or raise if that would lose something without consent."""
    if "delayed" in leave_behind:
        stream = replace(stream, delayed=())
    if "retention" in leave_behind:
        stream = replace(stream, retention=())
    if "idempotency" in leave_behind:
        stream = replace(stream, idempotent_ids=0)
        if not target.has_idempotency:
            stream = replace(stream, idempotency=DEFAULT_IDEMPOTENCY)

    found = {}
    if stream.delayed and not target.is_rstream:
        found["delayed"] = "delayed entries, which Redis cannot hold"
    if stream.retention and not target.is_rstream:
        found["retention"] = "a retention, which Redis cannot enforce"
    if stream.idempotency != DEFAULT_IDEMPOTENCY and not target.has_idempotency:
        found["idempotency"] = "idempotency settings, which this Redis is too old for"
    if stream.idempotent_ids:
        found["idempotency"] = (
            "receipts for idempotent adds, which cannot be read out, "
            "so that a producer's retry would add twice on the target"
        )
    if found:
        flags = " ".join(f"--leave-behind {feature}" for feature in found)
        raise MigrationError(
            f"{show(key)} has {'; and '.join(found.values())}. To copy all else, add {flags}"
        )
    return stream
