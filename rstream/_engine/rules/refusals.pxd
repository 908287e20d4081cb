from rstream._engine.core cimport rs_error, rs_slice, rs_status
from rstream._engine.rules.call cimport Call


# Each sets the error and returns RS_REFUSED. A text starts with its code, such as "ERR".
cdef rs_status refuse(Call *call, const char *text) noexcept nogil
cdef rs_status refuse_syntax(Call *call) noexcept nogil
cdef rs_status refuse_missing_key(Call *call) noexcept nogil
cdef rs_status refuse_arity(rs_error *err, const char *command) noexcept nogil
cdef rs_status refuse_subcommand_syntax(Call *call, const char *command) noexcept nogil

# These put a caller's words in place of each "%.*s" in the format.
cdef rs_status refuse_word(Call *call, const char *format, rs_slice word) noexcept nogil
cdef rs_status refuse_words(Call *call, const char *format, rs_slice first,
                            rs_slice second) noexcept nogil

# Turns line breaks into spaces. An error that quotes a caller must stay one line of the protocol.
cdef void keep_on_one_line(rs_error *err) noexcept nogil
