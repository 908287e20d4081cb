"""What an error means, be it rstream's or redis-py's."""

import errno
import sys
from typing import Any

from rstream._errors import DataError, ResponseError, StorageError

# What a server says while it restarts, fails over or moves a slot, by the code or redis-py's class.
_PASSING_CODES = ("BUSY", "LOADING", "MISCONF", "NOREPLICAS", "OOM", "STREAMFULL", "UNBLOCKED")
_PASSING_ERRORS = (
    "AskError",
    "ClusterError",
    "ConnectionError",
    "OutOfMemoryError",
    "ReadOnlyError",
    "RedisClusterException",
    "TimeoutError",
    "TryAgainError",
)


def knows(client: Any, command: str, **routing: Any) -> bool:
    """Without its arguments a command is refused either way, but in other words."""
    try:
        client.execute_command(command, **routing)
    except Exception as error:
        if is_passing(error) or not is_refusal(error):
            raise
        return "wrong number of arguments" in str(error)
    return False


def is_refusal(error: BaseException) -> bool:
    """Whether the back end is well, and would not do this."""
    return isinstance(error, (ResponseError, DataError)) or is_from_redis_py(
        error, "ResponseError", "DataError"
    )


def code_of(error: BaseException) -> str:
    """Return a refusal's first word, such as "NOGROUP"."""
    return str(error).partition(" ")[0] if is_refusal(error) else ""


def is_too_large(error: BaseException) -> bool:
    """Whether a write would not fit its stream even if that were empty."""
    return code_of(error) == "STREAMFULL" and "This write alone is larger" in str(error)


def is_missing_group(error: BaseException) -> bool:
    return code_of(error) == "NOGROUP" or (is_refusal(error) and str(error) == "no such key")


def is_gone(error: BaseException) -> bool:
    """Whether the stream or the group is not there, or its key holds something else."""
    return is_missing_group(error) or code_of(error) == "WRONGTYPE"


def is_passing(error: BaseException) -> bool:
    """Whether the same call may well succeed later."""
    if isinstance(error, StorageError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if is_from_redis_py(error, "AuthenticationError", "AuthorizationError"):
        return False
    return code_of(error) in _PASSING_CODES or is_from_redis_py(error, *_PASSING_ERRORS)


def is_from_redis_py(error: BaseException, *classes: str) -> bool:
    module = sys.modules.get("redis.exceptions")
    return any(isinstance(error, getattr(module, name, ())) for name in classes)
