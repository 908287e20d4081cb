"""PING, ECHO, TIME, INFO and MEMORY: what clients ask about the store itself."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset, strlen

from rstream._engine.core cimport (
    RS_NUMBER_ROOM, RS_OK, RS_TRY, rs_buf, rs_buf_free, rs_buf_slice, rs_format_u64,
    rs_no_memory, rs_now, rs_put_bytes, rs_reply_array, rs_reply_nil, rs_reply_status,
    rs_reply_text, rs_slice, rs_state, rs_state_mean_expiry, rs_state_memory, rs_status, rs_stream,
    rs_stream_memory,
)
from rstream._engine.rules.answers cimport answer_integer, answer_lines, reply_decimal
from rstream._engine.rules.arguments cimport is_option, is_word, parse_integer
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse_arity, refuse_syntax


cdef rs_status ping(Call *call) noexcept nogil:
    """PING [message]"""
    if call.argc > 2:
        return refuse_arity(call.err, "ping")
    if call.argc == 2:
        return echo(call)
    rs_reply_status(call.reply, "PONG")
    return RS_OK


cdef rs_status echo(Call *call) noexcept nogil:
    rs_reply_text(call.reply, call.argv[1])
    return RS_OK


cdef rs_status time(Call *call) noexcept nogil:
    """Seconds and microseconds, by the clock that IDs come from, which counts milliseconds."""
    cdef int64_t now = rs_now(call.txn)
    rs_reply_array(call.reply, 2)
    reply_decimal(call.reply, now // 1000)
    reply_decimal(call.reply, now % 1000 * 1000)
    return RS_OK


# ---- MEMORY ----

cdef rs_status memory_usage(Call *call) noexcept nogil:
    """MEMORY USAGE key [SAMPLES count], where the whole stream is measured whatever the count"""
    cdef int64_t samples
    cdef size_t at
    for at in range(3, call.argc, 2):
        if not is_option(call, at, "samples", 1):
            return refuse_syntax(call)
        RS_TRY(parse_integer(call, call.argv[at + 1], &samples))
        if samples < 0:
            return refuse_syntax(call)
    cdef rs_stream *stream = stream_at(call, 2)
    if stream != NULL:
        return answer_integer(call, rs_stream_memory(stream))
    rs_reply_nil(call.reply)
    return RS_OK


cdef rs_status memory_help(Call *call) noexcept nogil:
    return answer_lines(
        call,
        "MEMORY <subcommand> [<argument> ...], where the subcommand is one of:\0"
        "USAGE <key> [SAMPLES <count>]\0"
        "    Tell how many bytes the stream and its groups take.\0"
        "HELP\0"
        "    Show this text.\0",
    )


# ---- INFO ----

cdef rs_status info(Call *call) noexcept nogil:
    """INFO [section...]"""
    cdef rs_buf text
    memset(&text, 0, sizeof(text))
    write_sections(call, &text)
    cdef bint failed = text.failed
    rs_reply_text(call.reply, rs_buf_slice(&text))
    rs_buf_free(&text)
    return rs_no_memory(call.err) if failed else RS_OK


cdef void write_sections(Call *call, rs_buf *text) noexcept nogil:
    cdef bint served = call.session != NULL and call.session.server_info != NULL
    if open_section(call, text, "server", "# Server\r\n"):
        write(text, "redis_version:8.10.0\r\nserver_name:rstream\r\nredis_mode:standalone\r\n"
                    "arch_bits:64\r\n")
        write_number(text, "server_time_usec:", rs_now(call.txn) * 1000)
        write(text, "\r\n")
        if served:
            write(text, call.session.server_info)
    if served and open_section(call, text, "clients", "# Clients\r\n"):
        write(text, call.session.clients_info)
    if open_section(call, text, "memory", "# Memory\r\n"):
        write_number(text, "used_memory:", rs_state_memory(call.txn.state))
        write(text, "\r\nmaxmemory:0\r\nmaxmemory_policy:noeviction\r\n")
    if open_section(call, text, "persistence", "# Persistence\r\n"):
        write(text, "loading:0\r\n")
    if open_section(call, text, "replication", "# Replication\r\n"):
        write(text, "role:master\r\nconnected_slaves:0\r\n")
    if open_section(call, text, "cluster", "# Cluster\r\n"):
        write(text, "cluster_enabled:0\r\n")
    if open_section(call, text, "keyspace", "# Keyspace\r\n"):
        write_keyspace(call, text)


cdef bint is_wanted(const Call *call, const char *section) noexcept nogil:
    cdef bint wanted = call.argc == 1
    cdef rs_slice word
    cdef size_t at
    for at in range(1, call.argc):
        word = call.argv[at]
        wanted |= (is_word(word, section) or is_word(word, "default") or is_word(word, "all") or
                   is_word(word, "everything"))
    return wanted


cdef bint open_section(const Call *call, rs_buf *text, const char *name,
                       const char *heading) noexcept nogil:
    """Write the heading if the section is asked for, and tell whether it is."""
    if not is_wanted(call, name):
        return False
    if text.size:
        write(text, "\r\n")
    write(text, heading)
    return True


cdef void write_keyspace(Call *call, rs_buf *text) noexcept nogil:
    cdef const rs_state *state = call.txn.state
    if state.streams.count == 0:
        return
    write_number(text, "db0:keys=", state.streams.count)
    write_number(text, ",expires=", state.expiring)
    write_number(text, ",avg_ttl=", max(rs_state_mean_expiry(state) - rs_now(call.txn), 0))
    write(text, ",subexpiry=0\r\n")


cdef void write_number(rs_buf *text, const char *label, uint64_t number) noexcept nogil:
    cdef uint8_t[RS_NUMBER_ROOM] digits
    write(text, label)
    rs_put_bytes(text, digits, rs_format_u64(digits, number) - &digits[0])


cdef void write(rs_buf *text, const char *words) noexcept nogil:
    rs_put_bytes(text, words, strlen(words))
