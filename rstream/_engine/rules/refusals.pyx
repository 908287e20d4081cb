"""The errors that several commands share, and the safe quoting of a caller's bytes."""

from rstream._engine.core cimport RS_REFUSED, rs_error, rs_fail, rs_slice, rs_status
from rstream._engine.rules.call cimport Call


cdef enum:
    LONGEST_QUOTE = 448  # two of them leave room in an rs_error for the sentence around them


cdef rs_status refuse(Call *call, const char *text) noexcept nogil:
    return rs_fail(call.err, RS_REFUSED, "%s", text)


cdef rs_status refuse_syntax(Call *call) noexcept nogil:
    return refuse(call, "ERR syntax error")


cdef rs_status refuse_missing_key(Call *call) noexcept nogil:
    return refuse(call, "ERR no such key")


cdef rs_status refuse_arity(rs_error *err, const char *command) noexcept nogil:
    return rs_fail(err, RS_REFUSED, "ERR wrong number of arguments for '%s' command", command)


cdef rs_status refuse_subcommand_syntax(Call *call, const char *command) noexcept nogil:
    return rs_fail(call.err, RS_REFUSED,
                   "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try %s HELP.",
                   quoted_size(call.argv[1]), call.argv[1].data, command)


cdef rs_status refuse_word(Call *call, const char *format, rs_slice word) noexcept nogil:
    rs_fail(call.err, RS_REFUSED, format, quoted_size(word), word.data)
    keep_on_one_line(call.err)
    return RS_REFUSED


cdef rs_status refuse_words(Call *call, const char *format, rs_slice first,
                            rs_slice second) noexcept nogil:
    rs_fail(call.err, RS_REFUSED, format, quoted_size(first), first.data, quoted_size(second),
            second.data)
    keep_on_one_line(call.err)
    return RS_REFUSED


cdef void keep_on_one_line(rs_error *err) noexcept nogil:
    cdef char *letter = err.text
    while letter[0]:
        if letter[0] == c'\r' or letter[0] == c'\n':
            letter[0] = c' '
        letter += 1


cdef inline int quoted_size(rs_slice word) noexcept nogil:
    return <int>min(word.size, <size_t>LONGEST_QUOTE)
