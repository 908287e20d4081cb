"""Turns the core's statuses into exceptions."""

from rstream._engine.core cimport RS_CORRUPT, RS_INVALID, RS_NOMEM, RS_REFUSED, rs_error, rs_status

import os

from rstream._errors import CorruptionError, DataError, StorageError, response_error


cdef int raise_failure(rs_status status, rs_error *err) except -1:
    if status == RS_REFUSED:
        raise response_error(err.text.decode("utf-8", "replace"))
    text = os.fsdecode(err.text)
    if status == RS_INVALID:
        raise DataError(text)
    if status == RS_NOMEM:
        raise MemoryError(text)
    if status == RS_CORRUPT:
        raise CorruptionError(text)
    raise StorageError(err.os_error, text) if err.os_error else StorageError(text)
