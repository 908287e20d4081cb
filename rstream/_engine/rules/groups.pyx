"""XGROUP: making and removing groups and consumers."""

from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MIN, RS_OK, RS_TRY, RS_UNKNOWN, rs_effect_create, rs_effect_create_consumer,
    rs_effect_create_group, rs_effect_drop_consumer, rs_effect_drop_group, rs_effect_set_cursor,
    rs_id, rs_status,
)
from rstream._engine.rules.answers cimport answer_integer, answer_lines, answer_ok
from rstream._engine.rules.arguments cimport (
    is_option, is_symbol, is_word, parse_id, parse_id_or_extreme, parse_integer,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member, find_consumer, find_group, refuse_missing_group
from rstream._engine.rules.refusals cimport refuse, refuse_subcommand_syntax


# Redis lets an option repeat, but only within these argument counts.
cdef enum:
    LONGEST_CREATE = 8
    LONGEST_SETID = 7


ctypedef struct Options:
    bint make_stream
    int64_t entries_read


cdef rs_status xgroup_create(Call *call) noexcept nogil:
    """XGROUP CREATE key group id | $ [MKSTREAM] [ENTRIESREAD count]"""
    cdef Options options
    cdef Member member
    cdef rs_id cursor = RS_ID_MIN
    RS_TRY(parse_options(call, True, &options))
    find_group(call, call.argv[2], call.argv[3], &member)
    if member.stream == NULL and not options.make_stream:
        return refuse_missing_stream(call)
    if call.argc > LONGEST_CREATE:
        return refuse_subcommand_syntax(call, "XGROUP")
    if not is_symbol(call.argv[4], c'$'):
        RS_TRY(parse_id(call, call.argv[4], &cursor))
    elif member.stream != NULL:
        cursor = member.stream.last_id
    if member.group != NULL:
        return refuse(call, "BUSYGROUP Consumer Group name already exists")

    if member.stream == NULL:
        RS_TRY(rs_effect_create(call.txn, call.argv[2], &member.stream))
    RS_TRY(rs_effect_create_group(call.txn, member.stream, call.argv[3], cursor,
                                  min(options.entries_read, member.stream.entries_added)))
    return answer_ok(call)


cdef rs_status xgroup_setid(Call *call) noexcept nogil:
    """XGROUP SETID key group id | $ [ENTRIESREAD count]"""
    cdef Options options
    cdef Member member
    RS_TRY(parse_options(call, False, &options))
    RS_TRY(require_named_group(call, &member))
    if call.argc > LONGEST_SETID:
        return refuse_subcommand_syntax(call, "XGROUP")
    cdef rs_id cursor = member.stream.last_id
    if not is_symbol(call.argv[4], c'$'):
        RS_TRY(parse_id_or_extreme(call, call.argv[4], &cursor))

    RS_TRY(rs_effect_set_cursor(call.txn, member.stream, member.group, cursor,
                                min(options.entries_read, member.stream.entries_added)))
    return answer_ok(call)


cdef rs_status xgroup_destroy(Call *call) noexcept nogil:
    """XGROUP DESTROY key group"""
    cdef Member member
    if find_group(call, call.argv[2], call.argv[3], &member):
        RS_TRY(rs_effect_drop_group(call.txn, member.stream, member.group))
        return answer_integer(call, 1)
    return answer_integer(call, 0) if member.stream != NULL else refuse_missing_stream(call)


cdef rs_status xgroup_createconsumer(Call *call) noexcept nogil:
    """XGROUP CREATECONSUMER key group consumer"""
    cdef Member member
    RS_TRY(require_named_group(call, &member))
    if find_consumer(call, call.argv[4], &member):
        return answer_integer(call, 0)
    RS_TRY(rs_effect_create_consumer(call.txn, member.stream, member.group, call.argv[4],
                                     &member.consumer))
    return answer_integer(call, 1)


cdef rs_status xgroup_delconsumer(Call *call) noexcept nogil:
    """XGROUP DELCONSUMER key group consumer"""
    cdef Member member
    RS_TRY(require_named_group(call, &member))
    if not find_consumer(call, call.argv[4], &member):
        return answer_integer(call, 0)
    cdef uint64_t pending = member.consumer.owner.count
    RS_TRY(rs_effect_drop_consumer(call.txn, member.stream, member.group, member.consumer))
    return answer_integer(call, pending)


cdef rs_status xgroup_help(Call *call) noexcept nogil:
    return answer_lines(
        call,
        "XGROUP <subcommand> [<argument> ...], where the subcommand is one of:\0"
        "CREATE <key> <group> <id|$> [MKSTREAM] [ENTRIESREAD <count>]\0"
        "    Make a group that reads what comes after the ID. MKSTREAM makes a missing stream.\0"
        "CREATECONSUMER <key> <group> <consumer>\0"
        "    Add a consumer to the group.\0"
        "DELCONSUMER <key> <group> <consumer>\0"
        "    Remove a consumer, and forget its pending entries.\0"
        "DESTROY <key> <group>\0"
        "    Remove the group.\0"
        "SETID <key> <group> <id|$> [ENTRIESREAD <count>]\0"
        "    Have the group go on from the ID.\0"
        "HELP\0"
        "    Show this text.\0",
    )


cdef rs_status parse_options(Call *call, bint creates, Options *options) noexcept nogil:
    cdef size_t at = 5
    options[0] = Options(False, RS_UNKNOWN)
    while at < call.argc:
        if creates and is_word(call.argv[at], "mkstream"):
            options.make_stream = True
            at += 1
        elif is_option(call, at, "entriesread", 1):
            RS_TRY(parse_integer(call, call.argv[at + 1], &options.entries_read))
            if options.entries_read < RS_UNKNOWN:
                return refuse(call, "ERR value for ENTRIESREAD must be positive or -1")
            at += 2
        else:
            return refuse_subcommand_syntax(call, "XGROUP")
    return RS_OK


cdef rs_status require_named_group(Call *call, Member *member) noexcept nogil:
    if find_group(call, call.argv[2], call.argv[3], member):
        return RS_OK
    return refuse_missing_group(call) if member.stream != NULL else refuse_missing_stream(call)


cdef rs_status refuse_missing_stream(Call *call) noexcept nogil:
    return refuse(call, "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE "
                        "you may want to use the MKSTREAM option to create an empty stream "
                        "automatically.")
