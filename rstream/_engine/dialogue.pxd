cimport cython

from rstream._engine.core cimport rs_buf, rs_status
from rstream._engine.db cimport rs_position
from rstream._engine.handle cimport Handle, Task
from rstream._engine.request cimport Request
from rstream._engine.resp cimport rs_resp_parser, rs_resp_writer
from rstream._engine.rules.call cimport Command, Session


ctypedef enum Turn:
    STARVED  # no whole command is left, or the dialogue is over
    ANSWERED  # it was not for the store, and any reply is in the output
    PREPARED  # run the task, and then call conclude()


@cython.final
cdef class Dialogue:
    cdef readonly object peer
    cdef readonly bint is_over
    cdef bint was_dismissed  # by end()
    cdef Handle handle
    cdef Session session
    cdef Request request  # the latest command's, until the next begins
    cdef const Command *command  # the latest that was for the store
    cdef tuple info  # owns the session's texts for INFO
    cdef bint authenticated

    cdef rs_resp_parser parser
    cdef rs_buf input
    cdef size_t consumed
    cdef size_t kept  # bytes of the commands that the session holds

    cdef rs_resp_writer writer
    cdef size_t most_output  # the limit, of which...
    cdef size_t undelivered  # ...this much is taken by output that the client has not read
    cdef rs_position position  # the output may not be shown before this is settled

    # Moves the input, to which the latest command's arguments point.
    cdef int receive(self, const void *data, size_t size) except -1

    cdef int begin(self, Task *task) except -1  # the next command; returns a Turn

    # Adds a task's reply to the output. False if an error had to take the place of its result.
    cdef bint conclude(self, const Task *task, rs_status status) except -1

    cdef int end(self, str reason) except -1  # with an error for the client, and for the log
    cdef bytes take_output(self)
