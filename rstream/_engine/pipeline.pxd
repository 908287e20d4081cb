from rstream._engine.commands cimport Commands
from rstream._engine.conversation cimport Conversation
from rstream._engine.core cimport rs_buf, rs_status
from rstream._engine.db cimport rs_job
from rstream._engine.handle cimport Handle, Task
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Call, Session
from rstream._engine.rules.session cimport Queued
from rstream._engine.threads cimport Latch


# A job that runs a whole batch.
ctypedef struct Transaction:
    rs_job job
    Call call
    const Session *session
    const Queued *queue
    size_t count
    bint watches_broke


cdef class Batch:
    cdef Request request
    cdef rs_buf queue  # of Queued, whose `argv` is set by place_arguments()
    cdef list shapes
    cdef size_t queued_size  # of the arguments of whole commands

    cdef inline Queued *commands(self) noexcept:
        return <Queued *>self.queue.data


cdef class Queueing(Commands):
    cdef Latch latch  # for `batch` and its contents, and for `conversation` if that is replaced
    cdef Conversation conversation
    cdef Batch batch
    cdef bint transaction, watching, in_multi

    cdef Py_ssize_t queued(self) noexcept
    cdef Batch take_batch(self)  # and leave an empty one

    # Each stands in for finish(): for WATCH, and for what comes between that and multi().
    cdef object start_watching(self, Request request, shape)
    cdef object run_at_once(self, Request request, shape)


# To run a batch: place its arguments, run it as a transaction or in steps, and collect.
cdef void place_arguments(Batch batch) noexcept

cdef int prepare_transaction(Transaction *transaction, Batch batch,
                             const Session *session) except -1
cdef bint is_heavy_transaction(Batch batch) noexcept
cdef int check_transaction(const Transaction *transaction, rs_status status) except -1

cdef void prepare_step(Task *task, Batch batch, size_t index) noexcept
cdef int end_step(Batch batch, rs_status status) except -1

cdef list collect(Handle handle, Batch batch, bint raise_on_error)
