"""Why a migration stops."""

from rstream._errors import Error


class MigrationError(Error):
    """The migration cannot go on. What has arrived is sound, and a new run resumes from it."""


class DivergedError(MigrationError):
    """The target's stream has a history of its own, which copying would destroy."""

    def __init__(self, key: bytes, reason: str) -> None:
        super().__init__(
            f"{show(key)} has diverged on the target: {reason}. It was left as it is; "
            "to replace it, delete it there and run this again"
        )


class RestlessError(MigrationError):
    """The source does not hold still for long enough to be compared with its copy."""

    def __init__(self, key: bytes) -> None:
        super().__init__(
            f"{show(key)} keeps changing on the source, so its copy cannot be verified; "
            "stop its producers and workers and run this again, or use --follow"
        )


def show(name: bytes) -> str:
    return repr(name.decode(errors="backslashreplace"))
