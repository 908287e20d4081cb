"""Finding the stream, group and consumer that a command names."""

from rstream._engine.core cimport (
    RS_OK, rs_consumer, rs_effect_create_consumer, rs_effect_see, rs_group, rs_names_first,
    rs_names_next, rs_slice, rs_state_consumer, rs_state_stream, rs_status, rs_stream,
    rs_stream_group,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.refusals cimport refuse_words


ctypedef struct Member:
    rs_stream *stream
    rs_group *group
    rs_consumer *consumer


cdef inline rs_stream *stream_at(const Call *call, size_t at) noexcept nogil:
    """The stream that argument `at` names, or NULL."""
    return rs_state_stream(call.txn.state, call.argv[at])


cdef inline bint find_group(const Call *call, rs_slice key, rs_slice name,
                            Member *member) noexcept nogil:
    """Set the stream and the group, each to NULL if it is missing, and no consumer."""
    member.stream = rs_state_stream(call.txn.state, key)
    member.group = rs_stream_group(member.stream, name) if member.stream != NULL else NULL
    member.consumer = NULL
    return member.group != NULL


cdef inline rs_status require_group_at(Call *call, size_t at, Member *member) noexcept nogil:
    """The same for the key at argument `at` and the group after it, which must both exist."""
    if find_group(call, call.argv[at], call.argv[at + 1], member):
        return RS_OK
    return refuse_words(call, "NOGROUP No such key '%.*s' or consumer group '%.*s'", call.argv[at],
                        call.argv[at + 1])


cdef inline rs_status require_group(Call *call, Member *member) noexcept nogil:
    """The same for a command that starts with them."""
    return require_group_at(call, 1, member)


cdef inline rs_status refuse_missing_group(Call *call) noexcept nogil:
    """For a subcommand, whose key exists."""
    return refuse_words(call, "NOGROUP No such consumer group '%.*s' for key name '%.*s'",
                        call.argv[3], call.argv[2])


cdef inline bint find_consumer(const Call *call, rs_slice name, Member *member) noexcept nogil:
    member.consumer = rs_state_consumer(call.txn.state, member.group, name)
    return member.consumer != NULL


cdef inline rs_status find_or_create_consumer(Call *call, rs_slice name,
                                              Member *member) noexcept nogil:
    if find_consumer(call, name, member):
        return RS_OK
    return rs_effect_create_consumer(call.txn, member.stream, member.group, name, &member.consumer)


cdef inline rs_status see_consumer(Call *call, const Member *member, bint active) noexcept nogil:
    return rs_effect_see(call.txn, member.stream, member.group, member.consumer, active)


cdef inline rs_group *first_group(const rs_stream *stream) noexcept nogil:
    return <rs_group *>rs_names_first(&stream.groups)


cdef inline rs_group *next_group(const rs_stream *stream, const rs_group *group) noexcept nogil:
    return <rs_group *>rs_names_next(&stream.groups, &group.name)
