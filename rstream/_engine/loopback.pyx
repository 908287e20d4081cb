"""Dialogues with clients in this process, which need no socket, thread or task of their own.

What a client sends only waits. Its commands run when it asks for a reply, on its own thread or in
its own task, so a reply never lies where a cancelled reader would leave it behind. All that was
sent runs in one go and shares one sync.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

from rstream._engine.awaiting cimport Awaited, Scheduler, Schedulers
from rstream._engine.core cimport RS_BLOCKED, RS_OK, RS_REFUSED, rs_fail, rs_status
from rstream._engine.db cimport rs_os_steady_us
from rstream._engine.dialogue cimport PREPARED, STARVED, Dialogue
from rstream._engine.driver cimport BLOCKED, ON_THREAD, QUEUED
from rstream._engine.failures cimport raise_failure
from rstream._engine.handle cimport Task, block_until, deadline_of, is_heavy, time_out
from rstream._engine.rules.call cimport Call
from rstream._engine.threads cimport Latch, Tenancy, lock, move_in, move_out, unlock

from _thread import RLock  # threading.RLock() runs Python code, which Ctrl-C can interrupt
from collections import deque

cdef double RETRY_SECONDS = 0.001


@cython.final
cdef class Exchange:
    """What the loopbacks to one store share."""

    cdef object service
    cdef Schedulers schedulers
    cdef object __weakref__

    def __cinit__(self, service):
        self.service = service
        self.schedulers = Schedulers(service.store._handle)


cdef class Loopback:
    """Takes bytes, and adds one item to `replies` for each command that is run."""

    cdef readonly object replies
    cdef Exchange exchange
    cdef Dialogue dialogue
    cdef list sent  # kept from the dialogue while a command's arguments point into its input
    cdef Latch latch  # for `sent`, and for what a subclass lets other threads see or change
    cdef Tenancy running

    def __cinit__(self, Exchange exchange not None):
        self.exchange = exchange
        self.dialogue = Dialogue(exchange.service.admit())
        self.replies = deque()
        self.sent = []

    def __init__(self, exchange):
        self.dialogue.peer.line = self  # other threads can now reach it, so not before it is whole

    def send(self, data):
        cdef bytes copy = bytes(data)
        lock(&self.latch)
        try:
            self.sent.append(copy)
        finally:
            unlock(&self.latch)

    @property
    def has_input(self):
        lock(&self.latch)
        cdef bint has_sent = len(self.sent) > 0
        unlock(&self.latch)
        return has_sent or self.dialogue.consumed < self.dialogue.input.size

    @property
    def is_over(self):
        """Whether it runs no more commands, as after QUIT, a protocol error or `close`."""
        return self.dialogue.is_over

    def close(self):
        self.dialogue.close()

    cdef int take_in(self) except -1:
        cdef bytes data
        cdef list sent = []
        lock(&self.latch)
        sent, self.sent = self.sent, sent
        unlock(&self.latch)
        for data in sent:
            if data:
                self.dialogue.receive(<const char *>data, len(data))
        return 0

    cdef int collect(self, list replies) except -1:
        if reply := self.dialogue.take_output():
            replies.append(reply)
        return 0


@cython.final
cdef class BlockingLoopback(Loopback):
    """For one thread at a time, though any thread may call `hang_up` and `unblock`."""

    cdef Task task
    cdef readonly bint is_blocked  # the task is, even between calls of `run`
    cdef int64_t deadline  # the blocked read's own, in steady microseconds
    cdef int64_t wait_ends  # the earlier of that and the caller's; other threads bring it forward
    cdef bint unblocked, with_error
    cdef object waiting  # a lock for each wait, held by the thread that makes it

    def __cinit__(self, exchange):
        self.waiting = RLock()

    def run(self, timeout):
        """Run all that was sent, as far as a read that is blocked `timeout` seconds from now.

        The next call goes on with that read. If it raises, the loopback is closed.
        """
        cdef int64_t patience = INT64_MAX
        cdef list replies = []
        if timeout is not None and timeout < INT64_MAX // 2_000_000:
            patience = rs_os_steady_us() + int(timeout * 1_000_000)
        if not move_in(&self.running):
            raise RuntimeError("another thread is already waiting for a reply on this connection")
        try:
            while self.answer_next(patience):
                self.collect(replies)
            self.collect(replies)
            self.dialogue.handle.settle(self.dialogue.position, &self.dialogue.request.err)
        except BaseException:
            self.close()
            raise
        finally:
            move_out(&self.running)
        self.replies.extend(replies)

    def hang_up(self):
        """Close, and return once a read that another thread waits in can take nothing more."""
        self.close()
        self.stop_waiting(False, False)

    def unblock(self, bint error):
        if not self.is_blocked:
            return False
        self.stop_waiting(True, error)
        return True

    cdef int stop_waiting(self, bint unblocked, bint with_error) except -1:
        """End the present wait and see it out, but not one that follows it."""
        lock(&self.latch)
        self.unblocked, self.with_error = unblocked, with_error
        self.wait_ends = 0
        waiting = self.waiting
        unlock(&self.latch)
        with waiting:
            return 0

    cdef bint answer_next(self, int64_t patience) except -1:
        """Return False if there is no command, or it is still blocked."""
        cdef Dialogue dialogue = self.dialogue
        cdef int turn, status
        if dialogue.is_over:
            return False
        if not self.is_blocked:
            self.take_in()
            turn = dialogue.begin(&self.task)
            if turn != PREPARED:
                return turn != STARVED
        status = dialogue.handle.perform(&self.task.job, self.task.call.err,
                                         is_heavy(dialogue.request, &dialogue.session))
        if status == RS_BLOCKED:
            status = self.wait(patience)
        self.is_blocked = status == RS_BLOCKED
        if not self.is_blocked:
            dialogue.conclude(&self.task, <rs_status>status)
        return not self.is_blocked

    cdef int wait(self, int64_t patience) except -1:
        cdef int status = RS_BLOCKED
        waiting = RLock()  # a signal handler may hang up
        with waiting:
            lock(&self.latch)
            waiting, self.waiting = self.waiting, waiting  # the old one is dropped after unlocking
            if not self.is_blocked:
                self.deadline = deadline_of(&self.task.call)
                self.unblocked = self.with_error = False
            self.is_blocked = True
            self.wait_ends = min(self.deadline, patience)
            if self.unblocked or self.dialogue.is_over:
                self.wait_ends = 0
            unlock(&self.latch)
            status = block_until(self.dialogue.handle, &self.task, &self.wait_ends)
        if status == RS_BLOCKED and (self.unblocked or rs_os_steady_us() >= self.deadline):
            return end_read(&self.task.call, self.with_error)
        return status


@cython.final
cdef class AwaitedLoopback(Loopback):
    """For one task at a time, though any task on its loop may call `hang_up`."""

    cdef Scheduler scheduler
    cdef Awaited awaited  # what `run` is waiting for, or None; set with set_awaited()
    cdef object loop  # on which it waits

    async def run(self):
        """Run all that was sent. If it raises or is cancelled, the loopback is closed."""
        cdef list replies = []
        if not move_in(&self.running):
            raise RuntimeError("another task is already waiting for a reply on this connection")
        try:
            self.scheduler = self.exchange.schedulers.current()
            self.take_in()
            while await self._answer_next():
                self.collect(replies)
            self.collect(replies)
            await self._settle()
        except BaseException:
            self.close()
            raise
        finally:
            self.set_awaited(None)
            self.scheduler = None
            move_out(&self.running)
        self.replies.extend(replies)

    def hang_up(self):
        """Close, and make a `run` that is waiting raise as if it had been cancelled."""
        cdef Awaited awaited = self.wait_in_progress()[0]
        self.close()
        if awaited is None or awaited.withdrawn or awaited.future.done():
            return
        if not awaited.future.get_loop().is_closed():
            awaited.future.set_exception(ConnectionAbortedError("the connection was closed"))

    @property
    def is_blocked(self):
        cdef Awaited awaited = self.wait_in_progress()[0]
        return awaited is not None and awaited.stage == BLOCKED

    def unblock(self, bint error):
        """Any thread may call it."""
        cdef Awaited awaited
        awaited, loop = self.wait_in_progress()
        if awaited is None or awaited.stage != BLOCKED:
            return False
        try:
            loop.call_soon_threadsafe(self._unblock, awaited, error)
        except RuntimeError:  # the loop has closed, perhaps only just now
            return False
        return True

    def _unblock(self, Awaited awaited not None, bint error):
        if awaited is not self.wait_in_progress()[0]:
            return
        if awaited.stage == BLOCKED:
            self.scheduler.driver.withdraw(awaited)
            awaited.status = end_read(&awaited.tracked.task.call, error)
            awaited.ended()
        elif awaited.stage in (QUEUED, ON_THREAD):  # it is being tried, and may block again
            self.scheduler.driver.loop.call_later(RETRY_SECONDS, self._unblock, awaited, error)

    cdef void set_awaited(self, Awaited awaited) noexcept:
        loop = None if awaited is None else self.scheduler.driver.loop
        lock(&self.latch)
        awaited, self.awaited = self.awaited, awaited  # the old ones are dropped after unlocking
        loop, self.loop = self.loop, loop
        unlock(&self.latch)

    cdef tuple wait_in_progress(self):
        """Return `awaited` and `loop`, to any thread."""
        lock(&self.latch)
        awaited, loop = self.awaited, self.loop
        unlock(&self.latch)
        return awaited, loop

    async def _answer_next(self):
        cdef Dialogue dialogue = self.dialogue
        cdef Awaited command = Awaited()
        # Never after the last command, when a cancellation would lose what that has taken.
        if self.has_input and self.scheduler.should_give_way():
            await self.scheduler.give_way()
        cdef int turn = dialogue.begin(&command.tracked.task)
        if turn != PREPARED:
            return turn != STARVED
        command.owner = dialogue
        command.heavy = is_heavy(dialogue.request, &dialogue.session)
        command.skips_sync = dialogue.consumed < dialogue.input.size
        if not self.scheduler.start(command):
            self.set_awaited(command)
            await self.scheduler.wait(command)
        dialogue.conclude(&command.tracked.task, command.status)
        return True

    async def _settle(self):
        """The last command makes the sync for all, unless it was not one for the store."""
        cdef Awaited sync = Awaited()
        sync.owner = self.dialogue
        sync.err = &self.dialogue.request.err
        sync.job.position = self.dialogue.position
        if not self.scheduler.driver.settle(sync):
            sync.future = self.scheduler.driver.loop.create_future()
            self.set_awaited(sync)
            await self.scheduler.wait(sync)
        if sync.status != RS_OK:
            raise_failure(sync.status, sync.err)


cdef rs_status end_read(Call *call, bint error) noexcept:
    if error:
        return rs_fail(call.err, RS_REFUSED, "UNBLOCKED client unblocked via CLIENT UNBLOCK")
    return time_out(call)
