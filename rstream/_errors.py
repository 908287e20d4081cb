"""The exceptions that rstream raises.

A program written for redis-py catches redis-py's classes, and has to keep working when it is handed
a Store. Inheriting from them in the usual way would make redis-py a dependency, and importing it
takes a tenth of a second. But a program that names those classes has imported them itself. So each
time an error is made we look in `sys.modules`, and if redis-py has appeared there, its classes are
added to the bases of their namesakes here.
"""

import sys

TYPE_CHECKING = False  # importing `typing` would take longer than importing all of rstream
if TYPE_CHECKING:
    from typing_extensions import Self


class Error(Exception):
    """The base of every error that rstream defines."""

    __module__ = "rstream"


class _SharedWithRedisPy(Error):
    status_code: str | None = None

    def __new__(cls, *args: object, **kwargs: object) -> "Self":
        if _unlinked and "redis.exceptions" in sys.modules:
            _link_to_redis_py()
        return super().__new__(cls, *args)

    # redis-py overrides both, and an error must not look different once that is imported.
    def __init__(self, *args: object) -> None:
        Exception.__init__(self, *args)

    def __repr__(self) -> str:
        return Exception.__repr__(self)


class ResponseError(_SharedWithRedisPy):
    """A command was refused, in Redis's words.

    `status_code` is the first word of the error on the wire, such as "ERR" or "NOGROUP".
    """

    __module__ = "rstream"


class StreamFullError(ResponseError):
    """The stream is at its retention limit, and may not drop what is unacknowledged."""

    __module__ = "rstream"


class ExecAbortError(ResponseError):
    """A transaction did not run, because one of its commands was refused while being queued."""

    __module__ = "rstream"


class DataError(_SharedWithRedisPy):
    """An argument has the wrong type or is past a limit. Nothing was changed."""

    __module__ = "rstream"


class WatchError(_SharedWithRedisPy):
    """A transaction did not run, because a watched key had changed."""

    __module__ = "rstream"


class StorageError(Error, OSError):
    """The store is closed, or its files cannot be used. `errno` is set if the system gave one."""

    __module__ = "rstream"


class CorruptionError(StorageError):
    """A file of the store is damaged. The message names the file and the offset."""

    __module__ = "rstream"


_unlinked: set[type[Error]] = {ResponseError, ExecAbortError, DataError, WatchError}


def _link_to_redis_py() -> None:
    module = sys.modules.get("redis.exceptions")
    for ours in tuple(_unlinked):
        theirs = getattr(module, ours.__name__, None)
        if not isinstance(theirs, type):
            continue  # another thread is still importing it, or a test has put a mock in its place
        try:  # noqa: SIM105 (contextlib is slow to import)
            ours.__bases__ = (*ours.__bases__, theirs)
        except TypeError:
            pass  # another thread has just linked it, or a user's class inherits from both already
        _unlinked.discard(ours)


# redis-py drops the codes that it has a class for from the message, and keeps all others.
_CLASS_OF_CODE = {"ERR": ResponseError, "EXECABORT": ExecAbortError}


def response_error(text: str) -> ResponseError:
    """Return the exception for an error as it is sent on the wire, such as "ERR no such key"."""
    code, _, message = text.partition(" ")
    if code in _CLASS_OF_CODE:
        error = _CLASS_OF_CODE[code](message)
    else:
        error = StreamFullError(text) if code == "STREAMFULL" else ResponseError(text)
    error.status_code = code
    return error
