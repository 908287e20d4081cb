from rstream._engine.rules.call cimport Session


# EXEC may have to run again, so it only marks its queue and watches as `ending`. Call this after
# the last attempt at each call that had a session.
cdef void session_settle(Session *session) noexcept nogil

cdef void session_free(Session *session) noexcept nogil
