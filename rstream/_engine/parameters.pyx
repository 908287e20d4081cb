from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t

from rstream._engine.core cimport RS_ID_ROOM, rs_arena_alloc, rs_format_id, rs_id, rs_slice
from rstream._engine.loaded cimport loaded_module
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command
from rstream._engine.rules.table cimport command_named

from rstream._errors import DataError


cdef const Command *required_command(const char *name) except NULL:
    cdef const Command *command = command_named(name)
    if command == NULL:
        raise ImportError(f"the engine has no command {name.decode('ascii')!r}")
    return command


cdef int add_int(Request request, const char *word, value, int64_t least, str label) except -1:
    if not isinstance(value, int) or isinstance(value, bool):
        refuse(label, "an int", value)
    cdef int overflow = 0
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow:
        number = INT64_MIN
    if overflow <= 0 and number < least:
        refuse(label, f"at least {least}", value)
    if word != NULL:
        request.add_word(word)
    # Past 64 bits it is the command that refuses, as on a server.
    return request.add(value) if overflow else request.add_integer(number)


cdef int64_t positive_int(value, str label) except -1:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        refuse(label, "an int of at least 1", value)
    return min(value, INT64_MAX)


cdef int add_bound(Request request, bound) except -1:
    if type(bound) is str or type(bound) is bytes:
        return request.add(bound)
    datetime = loaded_module("datetime")
    if datetime is None or not isinstance(bound, datetime.datetime):
        return request.add(bound)
    if bound.tzinfo is None or bound.utcoffset() is None:
        raise DataError(f"the bound {bound} has no time zone; use its astimezone() if it is local")
    since_epoch = bound - datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
    ms = since_epoch // datetime.timedelta(milliseconds=1)
    return request.add(ms) if ms >= 0 else request.add_word("0-0")  # which is below every entry


cdef int add_ids(Request request, tuple ids) except -1:
    array = sole_id_array(ids)
    if array is None:
        return request.add_each(ids)
    # The commands need an ID, and no entry has this one.
    return add_id_array(request, array) if len(array) else request.add_word("0-0")


cdef object as_id_array(value):
    from rstream._engine import id_arrays
    return id_arrays.as_id_array(value)


cdef int add_id_array(Request request, array) except -1:
    cdef bytes packed = array.tobytes()
    cdef const rs_id *ids = <const rs_id *><const char *>packed
    cdef uint8_t *text
    cdef size_t i
    for i in range(len(packed) // sizeof(rs_id)):
        text = <uint8_t *>rs_arena_alloc(&request.arena, RS_ID_ROOM)
        if text == NULL:
            raise MemoryError
        request.add_slice(rs_slice(text, rs_format_id(text, ids[i]) - text))
    return 0


cdef int add_unsigned(Request request, const char *word, value, str label) except -1:
    try:
        negative = int(value) < 0
    except (TypeError, ValueError, OverflowError):
        negative = False
    if negative:
        refuse(label, "at least 0", value)
    return request.add(value) if word == NULL else add_option(request, word, value)


cdef int add_command_line(Request request, tuple args) except -1:
    if not args:
        raise DataError("execute_command needs the name of a command")
    name = args[0]
    if isinstance(name, str) and " " in <str>name or isinstance(name, bytes) and b" " in name:
        args = (*(name.split() or [name]), *args[1:])
    return request.add_each(args)


cdef int add_option(Request request, const char *word, value) except -1:
    request.add_word(word)
    return request.add(value)


cdef int add_policy(Request request, policy, str label) except -1:
    if policy not in ("KEEPREF", "DELREF", "ACKED"):
        refuse(label, "'KEEPREF', 'DELREF' or 'ACKED'", policy)
    return request.add(policy)


cdef int add_id_block(Request request, tuple ids, str label) except -1:
    array = sole_id_array(ids)
    cdef Py_ssize_t count = len(ids if array is None else array)
    if count == 0:
        raise DataError(f"{label} needs at least one ID")
    request.add_word("IDS")
    request.add_integer(count)
    return request.add_each(ids) if array is None else add_id_array(request, array)


cdef int add_trim_strategy(Request request, maxlen, minid, approximate) except -1:
    if maxlen is None:
        request.add_word("MINID")
    elif minid is None:
        request.add_word("MAXLEN")
    else:
        raise DataError("maxlen and minid cannot be given together")
    return request.add_word("~") if approximate else 0


cdef int add_trimming(Request request, maxlen, minid, approximate, limit) except -1:
    if maxlen is not None or minid is not None:
        add_trim_strategy(request, maxlen, minid, approximate)
        if maxlen is not None:
            add_int(request, NULL, maxlen, 0, "XADD maxlen")
        else:
            request.add(minid)
    return 0 if limit is None else add_option(request, "LIMIT", limit)


cdef int add_read_options(Request request, count, block, max_count, max_size) except -1:
    if count is not None:
        add_int(request, "COUNT", count, 1, "count")
    if block is not None:
        add_int(request, "BLOCK", block, 0, "block")
    if max_count is not None:
        add_int(request, "MAXCOUNT", max_count, 1, "max_count")
        if count is not None and max_count < count:
            refuse("max_count", f"at least count ({count})", max_count)
    if max_size is not None:
        add_int(request, "MAXSIZE", max_size, 1, "max_size")
    return 0


cdef int add_streams(Request request, streams) except -1:
    if not isinstance(streams, dict) or not len(streams):
        refuse("streams", "a non-empty dict from stream to ID", streams)
    request.add_word("STREAMS")
    return request.add_columns(streams)


cdef int refuse(str label, str expected, value) except -1:
    from reprlib import repr as abridged  # the value may be huge, or its repr() broken

    raise DataError(f"{label} must be {expected}, not {abridged(value)}")
