from rstream._engine.core cimport rs_slice, rs_state, rs_status
from rstream._engine.rules.call cimport Call, Command, Session


ctypedef struct Queued:
    const Command *command  # has passed check_command()
    rs_slice *argv
    size_t argc


# Runs commands as EXEC does: one reply item for each, a refusal as an error item, and no blocking.
# Any other failure ends the run with its status.
cdef rs_status run_queued(Call *call, const Queued *queue, size_t count) noexcept nogil

# False once a watched key has changed.
cdef bint watches_hold(const Session *session, const rs_state *state) noexcept nogil

# EXEC may have to run again, so it only marks its queue and watches as `ending`. Call this after
# the last attempt at each call that had a session.
cdef void session_settle(Session *session) noexcept nogil

cdef void session_free(Session *session) noexcept nogil

# Copies the call's arguments into its session, for EXEC to run.
cdef rs_status enqueue(const Command *command, Call *call) noexcept nogil

cdef rs_status multi(Call *call) noexcept nogil
cdef rs_status exec_(Call *call) noexcept nogil
cdef rs_status discard(Call *call) noexcept nogil
cdef rs_status watch(Call *call) noexcept nogil
cdef rs_status unwatch(Call *call) noexcept nogil
