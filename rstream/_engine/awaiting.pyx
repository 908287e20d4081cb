"""The driver as coroutines see it: futures, cancellation, and taking turns on the loop."""

cimport cython

from rstream._engine.db cimport rs_os_steady_us
from rstream._engine.driver cimport Driver, Operation
from rstream._engine.handle cimport Handle
from rstream._engine.rules.session cimport session_settle
from rstream._engine.threads cimport FREE_THREADED

import asyncio

cdef object get_running_loop = asyncio.get_running_loop

cdef enum:
    TURN_US = 500  # some fifty times what giving way costs


cdef class Awaited(Operation):
    cdef int ended(self) except -1:
        if self.conversation is not None:
            session_settle(&self.conversation.session)
            self.conversation.leave()
            self.conversation = None
        if self.future is not None and not self.future.done():
            self.future.set_result(None)
        return 0

    cdef bint is_wanted(self) except -1:
        return self.future is None or not self.future.cancelled()


@cython.final
cdef class Scheduler:
    def __cinit__(self, Handle handle, loop):
        self.driver = Driver(handle, loop)
        self.withdrawals = set()

    cdef bint should_give_way(self) except -1:
        if self.turn_ends:
            return rs_os_steady_us() >= self.turn_ends
        begin_turn(self)
        return False

    async def give_way(self):
        await asyncio.sleep(0)
        begin_turn(self)

    def _end_turn(self):
        self.turn_ends = 0

    cdef bint start(self, Awaited operation) except -1:
        operation.future = None
        if operation.conversation is not None:
            operation.conversation.enter()
        if self.driver.start(operation):
            operation.ended()
            return True
        operation.future = self.driver.loop.create_future()
        return False

    async def wait(self, Awaited operation):
        """Cancellation is passed on only once the operation has let go of what it took."""
        try:
            await operation.future
        except GeneratorExit:  # the coroutine is being closed, and may not wait again
            if not self.driver.loop.is_closed():
                withdraw(self, operation)
            raise
        except BaseException:
            if not withdraw(self, operation):
                await asyncio.shield(operation.future)
            raise

    async def finish_withdrawals(self):
        await asyncio.sleep(0)  # in which tasks that have just been cancelled learn of it
        if self.withdrawals:
            await asyncio.wait(self.withdrawals)


cdef int begin_turn(Scheduler self) except -1:
    if not self.turn_ends:
        self.driver.loop.call_soon(self._end_turn)
    self.turn_ends = rs_os_steady_us() + TURN_US
    return 0


cdef bint withdraw(Scheduler self, Awaited operation) except -1:
    if self.driver.withdraw(operation):
        operation.ended()
        return True
    operation.future = self.driver.loop.create_future()
    self.withdrawals.add(operation.future)
    operation.future.add_done_callback(self.withdrawals.discard)
    return False


@cython.final
cdef class Schedulers:
    def __cinit__(self, Handle handle not None):
        self.handle = handle
        self.by_loop = {}

    cdef Scheduler current(self):
        cdef Scheduler scheduler = self.latest
        loop = get_running_loop()
        if scheduler is not None and scheduler.driver.loop is loop:
            return scheduler
        scheduler = self.by_loop.get(loop)
        if scheduler is None:
            for other in list(self.by_loop):
                if other.is_closed():
                    self.by_loop.pop(other, None)
            scheduler = self.by_loop[loop] = Scheduler(self.handle, loop)
        if not FREE_THREADED:
            self.latest = scheduler
        return scheduler
