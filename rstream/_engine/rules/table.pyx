"""The table of commands, and the way from an argument vector to its rule."""

from libc.stdint cimport uint8_t, uint32_t
from libc.stdio cimport snprintf
from libc.string cimport strchr, strcmp, strcspn, strlen

from rstream._engine.core cimport (
    RS_OK, RS_REFUSED, rs_error, rs_fail, rs_reply_size, rs_reply_truncate, rs_slice,
    rs_status,
)
from rstream._engine.rules cimport (
    acking, adding, claiming, deleting, expiry, groups, idempotence, inspecting, keyspace, ranges,
    reading, retaining, session, settling, status, surveying, trimming,
)
from rstream._engine.rules.arguments cimport is_word
from rstream._engine.rules.call cimport Call, Command, Rule
from rstream._engine.rules.refusals cimport keep_on_one_line, refuse, refuse_arity


cdef enum:
    SLOT_COUNT = 256  # several times the number of commands, so that probes are short
    LONGEST_NAME = 16
    LONGEST_ECHO = 128  # of a caller's words in the error for an unknown command
    READS = 0
    WRITES = 1


# A command, a subcommand, or a family of subcommands, which has no rule of its own.
cdef struct Slot:
    Command command  # its name is NULL in a free slot
    const char *word  # the last word of the name
    const Slot *family  # NULL unless it is a subcommand


# A hash table with linear probing. It is filled on import, and never changes afterwards.
cdef Slot[SLOT_COUNT] slots


cdef void define_commands() noexcept nogil:
    define("xadd", -5, WRITES, adding.xadd)
    define("xsetid", -3, WRITES, adding.xsetid)
    define("xcfgset", -2, WRITES, idempotence.xcfgset)
    define("xidmprecord", 5, WRITES, idempotence.xidmprecord)
    define("xtrim", -4, WRITES, trimming.xtrim)
    define("xdel", -3, WRITES, deleting.xdel)
    define("xdelex", -5, WRITES, deleting.xdelex)
    define("xackdel", -6, WRITES, deleting.xackdel)

    define("xlen", 2, READS, ranges.xlen)
    define("xrange", -4, READS, ranges.xrange_)
    define("xrevrange", -4, READS, ranges.xrevrange)
    define("xread", -4, READS, reading.xread)

    define("xreadgroup", -7, WRITES, reading.xreadgroup)
    define("xack", -4, WRITES, acking.xack)
    define("xnack", -7, WRITES, acking.xnack)
    define("xclaim", -6, WRITES, claiming.xclaim)
    define("xautoclaim", -6, WRITES, claiming.xautoclaim)
    define("xpending", -3, READS, inspecting.xpending)

    define_family("xgroup")
    define("xgroup|create", -5, WRITES, groups.xgroup_create)
    define("xgroup|setid", -5, WRITES, groups.xgroup_setid)
    define("xgroup|destroy", 4, WRITES, groups.xgroup_destroy)
    define("xgroup|createconsumer", 5, WRITES, groups.xgroup_createconsumer)
    define("xgroup|delconsumer", 5, WRITES, groups.xgroup_delconsumer)
    define("xgroup|help", 2, READS, groups.xgroup_help)

    define_family("xinfo")
    define("xinfo|stream", -3, READS, inspecting.xinfo_stream)
    define("xinfo|groups", 3, READS, inspecting.xinfo_groups)
    define("xinfo|consumers", 4, READS, inspecting.xinfo_consumers)
    define("xinfo|help", 2, READS, inspecting.xinfo_help)

    define("rs.setretention", -2, WRITES, retaining.set_retention)
    define("rs.getretention", 2, READS, retaining.get_retention)
    define("rs.adddelayed", -6, WRITES, retaining.add_delayed)
    define("rs.delayed", 2, READS, retaining.count_delayed)
    define("rs.listdelayed", 2, READS, retaining.list_delayed)

    define("rs.survey", -2, READS, surveying.survey)
    define("rs.storage", 1, READS, surveying.storage)

    define_family("rs.settle")
    define("rs.settle|ack", -8, WRITES, settling.settle_ack)
    define("rs.settle|pass", -9, WRITES, settling.settle_pass)
    define("rs.settle|leave", 5, WRITES, settling.settle_leave)
    define("rs.settle|revive", -10, WRITES, settling.settle_revive)

    define("del", -2, WRITES, keyspace.del_)
    define("unlink", -2, WRITES, keyspace.del_)
    define("exists", -2, READS, keyspace.exists)
    define("type", 2, READS, keyspace.type_)
    define("rename", 3, WRITES, keyspace.rename)
    define("renamenx", 3, WRITES, keyspace.renamenx)
    define("copy", -3, WRITES, keyspace.copy)
    define("keys", 2, READS, keyspace.keys)
    define("scan", -2, READS, keyspace.scan)
    define("dbsize", 1, READS, keyspace.dbsize)
    define("flushall", -1, WRITES, keyspace.flushall)
    define("flushdb", -1, WRITES, keyspace.flushall)

    define("expire", -3, WRITES, expiry.expire)
    define("pexpire", -3, WRITES, expiry.pexpire)
    define("expireat", -3, WRITES, expiry.expireat)
    define("pexpireat", -3, WRITES, expiry.pexpireat)
    define("persist", 2, WRITES, expiry.persist)
    define("ttl", 2, READS, expiry.ttl)
    define("pttl", 2, READS, expiry.pttl)
    define("expiretime", 2, READS, expiry.expiretime)
    define("pexpiretime", 2, READS, expiry.pexpiretime)

    define("ping", -1, READS, status.ping)
    define("echo", 2, READS, status.echo)
    define("time", 1, READS, status.time)
    define("info", -1, READS, status.info)
    define_family("memory")
    define("memory|usage", -3, READS, status.memory_usage)
    define("memory|help", 2, READS, status.memory_help)

    define("multi", 1, READS, session.multi)
    define("exec", 1, WRITES, session.exec_)
    define("discard", 1, READS, session.discard)
    define("watch", -2, READS, session.watch)
    define("unwatch", 1, READS, session.unwatch)


define_commands()


# ---- Running ----

cdef rs_status dispatch(const Command *command, Call *call) noexcept nogil:
    command = check_command(command, call.argv, call.argc, call.err)
    if command == NULL:
        return reject(call)
    if call.session != NULL and call.session.in_multi and not acts_at_once(command):
        return queue_or_doom(command, call)

    cdef size_t position = rs_reply_size(call.reply)
    cdef rs_status outcome = command.rule(call)
    if outcome != RS_OK:
        rs_reply_truncate(call.reply, position)
    return outcome


cdef inline bint acts_at_once(const Command *command) noexcept nogil:
    return (command.rule == session.exec_ or command.rule == session.discard or
            command.rule == session.multi or command.rule == session.watch)


cdef rs_status queue_or_doom(const Command *command, Call *call) noexcept nogil:
    cdef rs_status outcome = check_limits(command, call.argv, call.argc, call.err)
    if outcome == RS_OK:
        outcome = session.enqueue(command, call)
    if outcome != RS_OK:
        call.session.doomed = True
    return outcome


cdef rs_status reject(Call *call) noexcept nogil:
    """A command that cannot even start spoils an open MULTI, and ends it if it is the EXEC."""
    if call.session == NULL:
        return RS_REFUSED
    if call.argc and is_word(call.argv[0], "exec"):
        call.session.ending = True
        return refuse(call, "EXECABORT Transaction discarded because of: wrong number of arguments "
                            "for 'exec' command")
    if call.session.in_multi:
        call.session.doomed = True
    return RS_REFUSED


cdef const Command *check_command(const Command *command, const rs_slice *argv, size_t argc,
                                  rs_error *err) noexcept nogil:
    if command == NULL:
        command = find_command(argv, argc, err)
        if command == NULL:
            return NULL
    if argc >= <size_t>-command.arity if command.arity < 0 else argc == <size_t>command.arity:
        return command
    refuse_arity(err, command.name)
    return NULL


cdef rs_status check_limits(const Command *command, const rs_slice *argv, size_t argc,
                            rs_error *err) noexcept nogil:
    cdef Call call
    if command.rule != adding.xadd and command.rule != retaining.add_delayed:
        return RS_OK
    call.argv = <rs_slice *>argv
    call.argc = argc
    call.err = err
    if command.rule == adding.xadd:
        return adding.check_entry_size(&call)
    return retaining.check_delayed_size(&call)


# ---- Looking up ----

cdef const Command *find_command(const rs_slice *argv, size_t argc, rs_error *err) noexcept nogil:
    if argc == 0:
        rs_fail(err, RS_REFUSED, "ERR unknown command ''")
        return NULL
    cdef const Slot *slot = find_slot(NULL, argv[0])
    if slot.command.name == NULL:
        refuse_unknown_command(argv, argc, err)
        return NULL
    return &slot.command if slot.command.rule != NULL else find_subcommand(slot, argv, argc, err)


cdef const Command *find_subcommand(const Slot *family, const rs_slice *argv, size_t argc,
                                    rs_error *err) noexcept nogil:
    if argc == 1:
        refuse_arity(err, family.command.name)
        return NULL
    cdef const Slot *slot = find_slot(family, argv[1])
    if slot.command.name == NULL:
        refuse_unknown_subcommand(family.command.name, argv[1], err)
        return NULL
    return &slot.command


cdef const Command *command_named(const char *name) noexcept nogil:
    cdef const Slot *slot = find_slot(family_of(name), as_slice(last_word(name)))
    if slot.command.rule == NULL or strcmp(slot.command.name, name) != 0:
        return NULL
    return &slot.command


cdef const Command *next_command(size_t *cursor) noexcept nogil:
    while cursor[0] < SLOT_COUNT:
        cursor[0] += 1
        if slots[cursor[0] - 1].command.name != NULL:
            return &slots[cursor[0] - 1].command
    return NULL


cdef Slot *find_slot(const Slot *family, rs_slice word) noexcept nogil:
    """The slot that has the word in any case, or else the free one where it would go."""
    cdef uint32_t index = 0
    cdef size_t i
    for i in range(min(word.size, <size_t>LONGEST_NAME)):
        index = index * 31 + (word.data[i] | 0x20)
    cdef Slot *slot = &slots[index % SLOT_COUNT]
    while slot.command.name != NULL and not (slot.family == family and is_word(word, slot.word)):
        index += 1
        slot = &slots[index % SLOT_COUNT]
    return slot


cdef void define(const char *name, int arity, bint writes, Rule rule) noexcept nogil:
    cdef const Slot *family = family_of(name)
    cdef Slot *slot = find_slot(family, as_slice(last_word(name)))
    slot.command = Command(name, strcspn(name, "|"), arity, writes, rule)
    slot.word = last_word(name)
    slot.family = family


cdef void define_family(const char *name) noexcept nogil:
    define(name, -2, READS, NULL)


cdef const Slot *family_of(const char *name) noexcept nogil:
    cdef const char *bar = strchr(name, c'|')
    return find_slot(NULL, rs_slice(<const uint8_t *>name, bar - name)) if bar != NULL else NULL


cdef const char *last_word(const char *name) noexcept nogil:
    cdef const char *bar = strchr(name, c'|')
    return bar + 1 if bar != NULL else name


cdef inline rs_slice as_slice(const char *text) noexcept nogil:
    return rs_slice(<const uint8_t *>text, strlen(text))


# ---- Unknown commands ----

cdef void refuse_unknown_command(const rs_slice *argv, size_t argc, rs_error *err) noexcept nogil:
    cdef char[LONGEST_ECHO + 4] quoted  # the last word's quotes, space and terminator go beyond
    cdef int size = 0
    cdef size_t at = 1
    while at < argc and size < LONGEST_ECHO:
        size += snprintf(&quoted[size], sizeof(quoted) - size, "'%.*s' ",
                         echo_size(argv[at], LONGEST_ECHO - size), argv[at].data)
        at += 1
    if argc == 1:
        rs_fail(err, RS_REFUSED, "ERR unknown command '%.*s'", echo_size(argv[0], LONGEST_ECHO),
                argv[0].data)
    else:
        rs_fail(err, RS_REFUSED, "ERR unknown command '%.*s', with args beginning with: %s",
                echo_size(argv[0], LONGEST_ECHO), argv[0].data, quoted)
    keep_on_one_line(err)


cdef void refuse_unknown_subcommand(const char *family, rs_slice word,
                                    rs_error *err) noexcept nogil:
    cdef char[LONGEST_NAME] capitals
    cdef int i, size = strlen(family)
    for i in range(size):
        capitals[i] = family[i] - c'a' + c'A' if family[i] >= c'a' else family[i]
    rs_fail(err, RS_REFUSED, "ERR unknown subcommand '%.*s'. Try %.*s HELP.",
            echo_size(word, LONGEST_ECHO), word.data, size, capitals)
    keep_on_one_line(err)


cdef inline int echo_size(rs_slice word, size_t most) noexcept nogil:
    return <int>min(word.size, most)
