"""The Pipeline: redis-py's methods, queued and then run together.

All queued commands share one request, in whose argument vector they follow each other, so queueing
makes no Python object and running copies nothing.
"""

from rstream._engine.commands cimport Commands
from rstream._engine.conversation cimport Conversation
from rstream._engine.core cimport (
    RS_OK, RS_REFUSED, RS_TOKEN_ERROR, rs_buf_extend, rs_buf_free, rs_reply_error,
    rs_reply_truncate, rs_slice, rs_status, rs_txn,
)
from rstream._engine.db cimport rs_job, rs_job_init
from rstream._engine.failures cimport raise_failure
from rstream._engine.handle cimport Handle, Task, prepare_call, prepare_job, reply_status
from rstream._engine.parameters cimport required_command
from rstream._engine.render cimport Renderer
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Call, Command, Session
from rstream._engine.rules.session cimport Queued, run_queued, watches_hold
from rstream._engine.rules.table cimport check_command, check_limits, command_named, find_command
from rstream._engine.threads cimport lock, unlock

from rstream._errors import ResponseError, WatchError, response_error

cdef const Command *WATCH = required_command("watch")

cdef enum:
    LONGEST_WITH_GIL = 1000  # commands
    LONGEST_SHOWN = 100  # characters of a command, in an error


cdef class Batch:
    """Commands that are waiting for execute()."""

    def __cinit__(self):
        self.request = Request.__new__(Request)
        self.shapes = []

    def __dealloc__(self):
        rs_buf_free(&self.queue)


cdef class Queueing(Commands):
    """What a pipeline is apart from how it runs its commands."""

    def __cinit__(self, handle, transaction):
        self.conversation = Conversation(handle)
        self.is_on_disk = self.conversation.handle.is_on_disk
        self.transaction = transaction
        self.batch = Batch()

    @classmethod
    def __class_getitem__(cls, item, /):
        return cls

    def __len__(self):
        return self.queued()

    def __bool__(self):
        return True

    cdef Py_ssize_t queued(self) noexcept:
        lock(&self.latch)
        cdef Py_ssize_t count = len(self.batch.shapes)
        unlock(&self.latch)
        return count

    cdef Batch take_batch(self):
        cdef Batch batch = Batch()
        lock(&self.latch)
        batch, self.batch = self.batch, batch
        unlock(&self.latch)
        return batch

    cdef object finish(self, Request request, shape):
        if not self.in_multi and is_watch(request):
            return self.start_watching(request, shape)
        if self.watching and not self.in_multi:
            return self.run_at_once(request, shape)
        try:
            enqueue(self, request, shape)
            return self
        finally:
            self.recycle(request)

    cdef object start_watching(self, Request request, shape):
        raise NotImplementedError

    cdef object run_at_once(self, Request request, shape):
        raise NotImplementedError

    def watch(self, *names):
        """Make `execute` raise WatchError if any of these keys changes before it."""
        if self.in_multi:
            raise ResponseError("Cannot issue a WATCH after a MULTI")
        cdef Request request = self.begin(WATCH)
        request.add_each(names)
        return self.finish(request, bool)

    def multi(self):
        """Start queueing again after `watch`. What is queued runs as a transaction."""
        if self.in_multi:
            raise ResponseError("Cannot issue nested calls to MULTI")
        if self.queued():
            raise ResponseError("Commands without an initial WATCH have already been issued")
        self.in_multi = True


cdef class Pipeline(Queueing):
    """Queues commands for `execute`, as redis-py's does. For one thread at a time.

    Between `watch` and `multi`, commands run at once and return their results.
    """

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.reset()

    cdef object start_watching(self, Request request, shape):
        try:
            result = self.conversation.execute(request, shape)
        finally:
            self.recycle(request)
        self.watching = True
        return result

    cdef object run_at_once(self, Request request, shape):
        try:
            return self.conversation.handle.execute(request, NULL, shape)
        finally:
            self.recycle(request)

    def unwatch(self):
        """End all watches. After `multi` it is too late for that."""
        if not self.in_multi:
            self.conversation.forget()
            self.watching = False
        return True

    def reset(self):
        """Drop the queued commands and the watches."""
        self.in_multi = False
        self.unwatch()
        if self.queued():
            self.take_batch()

    def discard(self):
        """Do as `reset`."""
        self.reset()

    def close(self):
        """Do as `reset`."""
        self.reset()

    def execute(self, raise_on_error=True):
        """Run the queued commands, return their results, and leave the pipeline as new.

        As in Redis, a command that fails does not stop or undo the others. Its error is raised
        afterwards or, without `raise_on_error`, stands in the list.
        """
        cdef Handle handle = self.conversation.handle
        cdef Batch batch
        self.conversation.enter()
        try:
            batch = self.take_batch()
            place_arguments(batch)
            if self.transaction or self.in_multi:
                run_transaction(handle, batch, &self.conversation.session)
            else:
                run_each(handle, batch)
        finally:
            self.conversation.leave()
            self.reset()
        return collect(handle, batch, raise_on_error)


cdef bint is_watch(Request request) noexcept:
    return WATCH == (request.command or find_command(request.argv(), request.argc(), &request.err))


cdef int enqueue(Queueing pipeline, Request request, shape) except -1:
    cdef rs_slice *argv = request.argv()
    cdef size_t argc = request.argc()
    cdef const Command *command = check_command(request.command, argv, argc, &request.err)
    cdef rs_status status = check_limits(command, argv, argc, &request.err) if command else RS_OK
    if status != RS_OK:
        raise_failure(status, &request.err)
    lock(&pipeline.latch)
    try:
        return append(pipeline.batch, command, request, shape)
    finally:
        unlock(&pipeline.latch)


cdef inline int append(Batch batch, const Command *command, Request request, shape) except -1:
    batch.request.arguments.size = batch.queued_size
    batch.request.add_request(request)
    batch.queue.size = len(batch.shapes) * sizeof(Queued)
    cdef Queued *queued = <Queued *>rs_buf_extend(&batch.queue, sizeof(Queued))
    if queued == NULL:
        raise MemoryError
    queued[0] = Queued(command, NULL, request.argc())
    batch.shapes.append(shape)
    batch.queued_size = batch.request.arguments.size
    return 0


cdef void place_arguments(Batch batch) noexcept:
    cdef rs_slice *argv = batch.request.argv()
    cdef Py_ssize_t i
    for i in range(len(batch.shapes)):
        batch.commands()[i].argv = argv
        argv += batch.commands()[i].argc


cdef rs_status run_all(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef Transaction *transaction = <Transaction *>job
    cdef Call *call = &transaction.call
    rs_reply_truncate(call.reply, 0)
    transaction.watches_broke = not watches_hold(transaction.session, txn.state)
    if transaction.watches_broke:
        return RS_OK
    call.txn = txn
    return reply_status(call, run_queued(call, transaction.queue, transaction.count))


cdef int prepare_transaction(Transaction *transaction, Batch batch,
                             const Session *session) except -1:
    cdef Request request = batch.request
    cdef const Queued *queued
    cdef size_t i, count = len(batch.shapes)
    rs_job_init(&transaction.job, run_all, False)
    for i in range(count):
        queued = &batch.commands()[i]
        if queued.command == NULL:
            check_command(NULL, queued.argv, queued.argc, &request.err)
            raise blame(batch, i, response_error(request.err.text.decode("utf-8", "replace")))
        transaction.job.writes |= queued.command.writes
    prepare_call(&transaction.call, request, NULL)
    transaction.session = session
    transaction.queue = batch.commands()
    transaction.count = count
    return 0


cdef bint is_heavy_transaction(Batch batch) noexcept:
    return batch.request.is_bulky() or len(batch.shapes) > LONGEST_WITH_GIL


cdef int check_transaction(const Transaction *transaction, rs_status status) except -1:
    if status != RS_OK:
        raise_failure(status, transaction.call.err)
    if transaction.watches_broke:
        raise WatchError("Watched variable changed.")
    return 0


cdef int run_transaction(Handle handle, Batch batch, const Session *session) except -1:
    cdef Transaction transaction
    prepare_transaction(&transaction, batch, session)
    cdef int status = handle.perform(&transaction.job, &batch.request.err,
                                     is_heavy_transaction(batch))
    if status == RS_OK:
        handle.settle(transaction.job.position, &batch.request.err)
    return check_transaction(&transaction, <rs_status>status)


cdef void prepare_step(Task *task, Batch batch, size_t index) noexcept:
    cdef const Queued *queued = &batch.commands()[index]
    prepare_call(&task.call, batch.request, NULL)
    task.command = queued.command
    task.call.argv = queued.argv
    task.call.argc = queued.argc
    prepare_job(task)


cdef int end_step(Batch batch, rs_status status) except -1:
    cdef Request request = batch.request
    if status == RS_REFUSED:
        rs_reply_error(&request.reply, request.err.text)
    elif status != RS_OK:
        raise_failure(status, &request.err)
    if request.reply.tokens.failed:
        raise MemoryError
    return 0


cdef int run_each(Handle handle, Batch batch) except -1:
    """Run the commands as separate steps, which may block, with one sync after the last."""
    cdef Task task
    cdef Py_ssize_t i
    for i in range(len(batch.shapes)):
        prepare_step(&task, batch, i)
        end_step(batch, <rs_status>handle.complete(&task, batch.request.is_bulky()))
    return handle.settle(task.job.position, &batch.request.err) if batch.shapes else 0


cdef list collect(Handle handle, Batch batch, bint raise_on_error):
    cdef Renderer renderer = handle.render(batch.request)
    cdef list results = []
    for shape in batch.shapes:
        if renderer.next.kind != RS_TOKEN_ERROR:
            results.append(handle.shaped(renderer, shape))
        elif raise_on_error:
            raise blame(batch, len(results), renderer.item(True))
        else:
            results.append(renderer.item(True))
    return results


cdef blame(Batch batch, size_t index, error):
    """Add to an error which command it came from, as redis-py does."""
    cdef const Queued *queued = &batch.commands()[index]
    cdef size_t i, argc = queued.argc
    if queued.command != NULL and command_named(queued.command.name) == NULL:
        argc -= 1  # a command that no client can send ends with pointers
    words = [queued.argv[i].data[:min(queued.argv[i].size, <size_t>LONGEST_SHOWN)]
             for i in range(min(argc, <size_t>LONGEST_SHOWN))]
    line = b" ".join([words[0].upper(), *words[1:]]).decode("utf-8", "replace")
    if len(line) > LONGEST_SHOWN:
        line = line[:LONGEST_SHOWN] + "..."
    error.args = (f"Command # {index + 1} ({line}) of pipeline caused error: {error}",)
    return error
