from rstream._engine.core cimport rs_error, rs_status


# The one place where a status becomes an exception.
cdef int raise_failure(rs_status status, rs_error *err) except -1
