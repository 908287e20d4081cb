"""The commands, pipeline and client of `rstream.asyncio`.

A method encodes its arguments when it is called, and returns a coroutine that does all the rest.
"""

from rstream._engine.awaiting cimport Awaited, Scheduler, Schedulers
from rstream._engine.commands cimport Commands
from rstream._engine.conversation cimport Conversation
from rstream._engine.core cimport RS_OK, rs_reply_size
from rstream._engine.executor cimport Executor
from rstream._engine.failures cimport raise_failure
from rstream._engine.handle cimport Handle, is_heavy, prepare_call, prepare_job
from rstream._engine.parameters cimport add_command_line
from rstream._engine.pipeline cimport (
    Batch, Queueing, Transaction, check_transaction, collect, end_step, is_heavy_transaction,
    place_arguments, prepare_step, prepare_transaction,
)
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Session
from rstream._engine.scan cimport RangeShape
from rstream._engine.threads cimport lock, unlock

import asyncio

from rstream._engine.executor import PLAIN

cdef enum:
    MOST_RUNS_ON_LOOP = 32  # of entries, each from one node


cdef class StoreBase(Commands):
    """The part of `rstream.asyncio.Store` that works on the engine's types."""

    cdef readonly object store
    cdef Schedulers schedulers

    def __cinit__(self, store):
        self.store = store
        self.schedulers = Schedulers(store._handle)
        self.is_on_disk = self.schedulers.handle.is_on_disk

    def __init__(self, store):
        pass

    @classmethod
    def __class_getitem__(cls, item, /):
        return cls

    cdef object finish(self, Request request, shape):
        return _command(self, self.schedulers, request, None, shape)

    def _finish_withdrawals(self):
        return self.schedulers.current().finish_withdrawals()

    def pipeline(self, transaction=True, shard_hint=None):
        """Return a `Pipeline`, which queues commands until `execute` and then syncs once.

        With `transaction` they take effect as one step, and after a crash all or none are there.
        """
        cdef Pipeline pipeline = Pipeline(self.schedulers.handle, transaction)
        pipeline.schedulers = self.schedulers
        return pipeline

    def client(self):
        """Return a `Client`, whose `execute_command` also takes MULTI, EXEC and WATCH."""
        return Client(self.schedulers)


cdef class Client(Executor):
    """Runs commands with a MULTI and WATCH state of its own. For one task at a time."""

    cdef Schedulers schedulers
    cdef Conversation conversation

    def __cinit__(self, Schedulers schedulers not None):
        self.schedulers = schedulers
        self.conversation = Conversation(schedulers.handle)

    def execute_command(self, *args):
        """Do as `Store.execute_command`. An error inside EXEC's list is an exception object."""
        cdef Request request = self.begin(NULL)
        add_command_line(request, args)
        return _command(self, self.schedulers, request, self.conversation, PLAIN)


cdef class Pipeline(Queueing):
    """Queues commands for `execute`, as redis-py's does. For one task at a time.

    Between `watch` and `multi`, commands are awaited and return their results.
    """

    cdef Schedulers schedulers

    def __await__(self):
        return self.__aenter__().__await__()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exc_info):
        start_afresh(self)

    cdef object start_watching(self, Request request, shape):
        return _watch(self, request, shape)

    cdef object run_at_once(self, Request request, shape):
        return _command(self, schedulers_of(self), request, None, shape)

    async def unwatch(self):
        """End all watches. After `multi` it is too late for that."""
        if not self.in_multi:
            drop_watches(self)
        return True

    async def reset(self):
        """Drop the queued commands and the watches."""
        start_afresh(self)

    async def discard(self):
        """Do as `reset`."""
        start_afresh(self)

    async def aclose(self):
        """Do as `reset`."""
        start_afresh(self)

    async def execute(self, raise_on_error=True):
        """Run the queued commands, return their results, and leave the pipeline as new.

        As in Redis, a command that fails does not stop or undo the others. Its error is raised
        afterwards or, without `raise_on_error`, stands in the list.
        """
        cdef Scheduler scheduler = schedulers_of(self).current()
        cdef Conversation conversation = conversation_of(self)
        cdef bint atomic = self.transaction or self.in_multi
        cdef Batch batch = start_afresh(self)
        place_arguments(batch)
        if atomic:
            await _run_transaction(scheduler, batch, conversation)
        else:
            await _run_each(scheduler, batch)
        return collect(conversation.handle, batch, raise_on_error)


cdef class AwaitedTransaction(Awaited):
    cdef Transaction transaction


async def _command(Executor executor not None, Schedulers schedulers not None,
                   Request request not None, Conversation conversation, shape):
    cdef Scheduler scheduler = schedulers.current()
    cdef Handle handle = schedulers.handle
    cdef Awaited operation = command_operation(request, shape, conversation)
    if scheduler.should_give_way():
        await scheduler.give_way()
    if not scheduler.start(operation):
        await scheduler.wait(operation)  # if this raises, the request may still be in use
    if operation.status == RS_OK and is_long_scan(request, shape):
        return await asyncio.to_thread(_result, handle, request, shape)
    try:
        if operation.status != RS_OK:
            raise_failure(operation.status, &request.err)
        return handle.shaped(handle.render(request), shape)
    finally:
        executor.recycle(request)


cdef inline bint is_long_scan(Request request, shape) noexcept:
    """Filtering and making columns let go of the GIL, so they gain from another thread."""
    return rs_reply_size(&request.reply) > MOST_RUNS_ON_LOOP and isinstance(shape, RangeShape)


def _result(Handle handle not None, Request request not None, shape):
    return handle.shaped(handle.render(request), shape)


cdef Awaited command_operation(Request request, shape, Conversation conversation):
    cdef Awaited operation = Awaited.__new__(Awaited)
    cdef Session *session = NULL if conversation is None else &conversation.session
    operation.owner = request
    operation.shape = shape
    operation.conversation = conversation
    operation.heavy = is_heavy(request, session)
    operation.tracked.task.command = request.command
    prepare_call(&operation.tracked.task.call, request, session)
    prepare_job(&operation.tracked.task)
    return operation


# ---- Pipelines ----

cdef Schedulers schedulers_of(Pipeline pipeline):
    if pipeline.schedulers is None:
        raise TypeError("only a store's pipeline() makes a pipeline")
    return pipeline.schedulers


cdef Conversation conversation_of(Pipeline pipeline):
    lock(&pipeline.latch)
    cdef Conversation conversation = pipeline.conversation
    unlock(&pipeline.latch)
    return conversation


cdef int drop_watches(Pipeline pipeline) except -1:
    """The old conversation is left to whichever operation may still be using it."""
    cdef Conversation other = Conversation(conversation_of(pipeline).handle)
    lock(&pipeline.latch)
    other, pipeline.conversation = pipeline.conversation, other
    unlock(&pipeline.latch)
    pipeline.watching = False
    return 0


cdef Batch start_afresh(Pipeline pipeline):
    """Return what was queued."""
    pipeline.in_multi = False
    drop_watches(pipeline)
    return pipeline.take_batch()


async def _watch(Pipeline pipeline not None, Request request, shape):
    cdef Schedulers schedulers = schedulers_of(pipeline)
    result = await _command(pipeline, schedulers, request, conversation_of(pipeline), shape)
    pipeline.watching = True
    return result


async def _run_transaction(Scheduler scheduler not None, Batch batch not None,
                           Conversation conversation not None):
    cdef AwaitedTransaction operation = AwaitedTransaction()
    prepare_transaction(&operation.transaction, batch, &conversation.session)
    operation.job = &operation.transaction.job
    operation.err = &batch.request.err
    operation.owner = batch
    operation.conversation = conversation
    operation.heavy = is_heavy_transaction(batch)
    if scheduler.should_give_way():
        await scheduler.give_way()
    if not scheduler.start(operation):
        await scheduler.wait(operation)
    check_transaction(&operation.transaction, operation.status)


async def _run_each(Scheduler scheduler not None, Batch batch not None):
    """Run the commands as separate steps, which may block, with one sync after the last."""
    cdef Awaited operation = Awaited()
    cdef Py_ssize_t i, count = len(batch.shapes)
    operation.owner = batch
    operation.heavy = batch.request.is_bulky()
    for i in range(count):
        prepare_step(&operation.tracked.task, batch, i)
        operation.skips_sync = i < count - 1
        if scheduler.should_give_way():
            await scheduler.give_way()
        if not scheduler.start(operation):
            await scheduler.wait(operation)
        end_step(batch, operation.status)
