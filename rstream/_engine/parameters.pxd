"""The checks that redis-py makes before it sends a command, shared by the methods that mirror it.

Each raises DataError. `label` names the parameter in the message, as in "XADD maxlen".
"""

from libc.stdint cimport int64_t

from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command


# As command_named(), but a name that the table lacks fails the import.
cdef const Command *required_command(const char *name) except NULL

# An `int` of at least `least`, after `word` unless that is NULL.
cdef int add_int(Request request, const char *word, value, int64_t least, str label) except -1

# An `int` of at least 1, of which no more than 2**63 - 1 counts.
cdef int64_t positive_int(value, str label) except -1

# An end of a range: an ID, or a datetime with a time zone, which stands for its millisecond.
cdef int add_bound(Request request, bound) except -1

cdef object as_id_array(value)  # as in `id_arrays`, which is imported only when needed

# The arguments `*ids`, which are IDs or one array of them.
cdef int add_ids(Request request, tuple ids) except -1

# A number that may also be given as text. Only a negative one is refused here; the command judges
# the rest.
cdef int add_unsigned(Request request, const char *word, value, str label) except -1

# The arguments of execute_command.
cdef int add_command_line(Request request, tuple args) except -1

cdef int add_option(Request request, const char *word, value) except -1
cdef int add_policy(Request request, policy, str label) except -1
cdef int add_id_block(Request request, tuple ids, str label) except -1  # IDS n id...

# MAXLEN or MINID, up to its threshold; and all the trimming options of a command that adds.
cdef int add_trim_strategy(Request request, maxlen, minid, approximate) except -1
cdef int add_trimming(Request request, maxlen, minid, approximate, limit) except -1

# What XREAD and XREADGROUP have in common: their limits and BLOCK, and from STREAMS on.
cdef int add_read_options(Request request, count, block, max_count, max_size) except -1
cdef int add_streams(Request request, streams) except -1

cdef int refuse(str label, str expected, value) except -1


cdef inline object sole_id_array(tuple ids):
    """The array of IDs that is the only one of the arguments `*ids`, or else None."""
    if len(ids) != 1 or type(ids[0]) is bytes or type(ids[0]) is str:
        return None
    return as_id_array(ids[0])
