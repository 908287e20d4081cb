"""Runs jobs on the core's handle for an event loop, which never waits for a lock or a sync.

    an attempt    then
    ----------    ----
    is busy       QUEUED and ON_THREAD, for another attempt
    is blocked    BLOCKED until there is news, an alarm or its deadline, for another attempt
    has a result  SYNCING, if the sync mode holds the result back, and over

A job is tried on the loop. Three threads do the waiting, each only while there is any to do:

- The runner takes one job that could not run at once. Writes that come meanwhile queue on the loop,
  and are tried there when it is back, so one delay does not turn all later calls into thread hops.
- The watcher sleeps for all blocked reads, which the loop then tries again in order of arrival.
  After a write of its own the loop looks for news itself.
- The syncer makes one sync for all the results that are held back. A loop that serves nothing but
  the store can set `brief_sync`, since on a fast disk the way to a thread and back takes longer.

The threads touch no state but what they were handed. Nothing here knows what a reply is for.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport RS_BLOCKED, RS_BUSY, RS_OK, RS_REFUSED, rs_status, rs_txn
from rstream._engine.db cimport (
    RS_EAGER, RS_LAPSED, RS_NO_SLOT, rs_arrival, rs_db_await_news, rs_db_is_settled, rs_db_news,
    rs_db_run, rs_db_sync, rs_db_try, rs_job, rs_job_init, rs_os_now_ms, rs_os_steady_us,
    rs_pace_arrive, rs_position, rs_position_before, rs_watch_add, rs_watch_remove,
)
from rstream._engine.handle cimport Handle, deadline_of, log_notice, time_out
from rstream._engine.rules.handing_back cimport hand_back

from collections import OrderedDict

from rstream._engine.errands import Errands


cdef enum:
    LONGEST_GATHERING = 300  # microseconds
    LONGEST_WATCH_US = 1_000_000  # after which the watcher finds out if the loop is still there
    LONGEST_ALARM_MS = 1000  # the wall clock can step


cdef class Operation:
    def __cinit__(self):
        self.job = &self.tracked.task.job

    cdef int ended(self) except -1:
        return 0

    cdef bint is_wanted(self) except -1:
        return True


@cython.final
cdef class Driver:
    def __cinit__(self, Handle handle not None, loop):
        self.handle = handle
        self.loop = loop
        self.backlog = OrderedDict()
        self.blocked = {}
        self.unsynced = {}
        self.returns = []
        self.runner = Errands(loop, "rstream-runner")
        self.watcher = Errands(loop, "rstream-watcher")
        self.syncer = Errands(loop, "rstream-syncer")

    cdef bint start(self, Operation operation) except -1:
        admit(self, operation)
        serve_news(self)  # to those who were here first
        cdef rs_status status = RS_BUSY
        if not (operation.heavy or operation.job.writes and self.on_thread is not None):
            status = rs_db_try(self.handle.db, operation.job, operation.err)
        if status == RS_BUSY:
            if self.on_thread is None:
                send_to_thread(self, operation)
            else:
                enqueue(self, operation)
            return False
        cdef bint over = route(self, operation, status)
        if operation.stage == BLOCKED:
            look_soon(self)  # not now, so that it cannot end before the caller expects that
        else:
            serve_news(self)
        return over

    cdef bint settle(self, Operation operation) except -1:
        operation.withdrawn = False
        return route(self, operation, RS_OK)

    cdef bint withdraw(self, Operation operation) except -1:
        if operation.withdrawn:
            return operation.stage == AT_REST
        operation.withdrawn = True
        if operation.stage == ON_THREAD:
            return False
        if operation.stage == SYNCING:
            del self.unsynced[operation]
        elif operation.stage != AT_REST:
            if operation.stage == QUEUED:
                del self.backlog[operation]
            else:
                unblock(self, operation)
            operation.status = RS_BUSY
        return retract(self, operation)

    # ---- Called on the threads ----

    def _run(self):
        cdef Operation operation = self.on_thread
        with nogil:
            operation.status = rs_db_run(self.handle.db, operation.job, operation.err)
        log_notice(self.handle)

    def _watch(self):
        cdef int64_t end = rs_os_steady_us() + LONGEST_WATCH_US
        with nogil:
            while self.watch.count and rs_os_steady_us() < end:
                if rs_db_await_news(self.handle.db, &self.watch):
                    break

    def _sync(self):
        cdef int64_t start
        with nogil:
            start = rs_os_steady_us()
            self.sync_status = rs_db_sync(self.handle.db, self.sync_target, &self.sync_err)
            self.sync_duration = rs_os_steady_us() - start

    # ---- Called by the loop ----

    def _after_run(self):
        cdef Operation operation = self.on_thread
        self.on_thread = None
        if operation.withdrawn and operation.job.run != run_hand_back:
            operation.completion = tick(self)
            if retract(self, operation):
                operation.ended()
        elif operation.status == RS_BUSY:
            enqueue(self, operation)
            self.backlog.move_to_end(operation, last=False)
            put_reads_first(self)
        elif route(self, operation, operation.status):
            operation.ended()
        work_off_backlog(self)
        serve_news(self)

    def _after_watch(self):
        self.watching = False
        serve_news(self)
        keep_watching(self)

    def _look(self):
        self.look_is_due = False
        serve_news(self)

    def _ring(self, Operation operation):
        """A blocked operation's deadline or alarm has come."""
        operation.timer = None
        if operation.stage == BLOCKED:  # or else it is being tried, and will see the time
            unblock(self, operation)
            enqueue(self, operation)
            work_off_backlog(self)
            serve_news(self)

    def _begin_sync(self):
        cdef Operation operation
        self.syncing = bool(self.unsynced)
        if not self.syncing:
            return
        if self.eager < self.expected and rs_os_steady_us() < self.gather_until:
            self.loop.call_soon(self._begin_sync)
            return
        self.expected, self.eager = self.eager, 0
        self.sync_target = (<Operation>next(iter(self.unsynced))).job.position
        for operation in self.unsynced:
            if rs_position_before(self.sync_target, operation.job.position):
                self.sync_target = operation.job.position
        if self.sync_took < self.brief_sync:
            self._sync()
            self._after_sync()
        else:
            self.syncer.send(self._sync, self._after_sync)

    def _after_sync(self):
        cdef Operation operation
        cdef rs_position position
        cdef int64_t now = rs_os_steady_us()
        self.sync_took = self.sync_duration
        for operation in list(self.unsynced):
            position = operation.job.position
            if not rs_db_is_settled(self.handle.db, position):
                if rs_position_before(self.sync_target, position):
                    continue
                operation.status = self.sync_status
                operation.err[0] = self.sync_err
            del self.unsynced[operation]
            operation.pace.left_at = now
            operation.stage = AT_REST
            operation.ended()
        self.syncing = False
        if self.unsynced:
            sync_soon(self)

    def _hand_back(self):
        """The latest first, since a group's cursor can only go back the way it came."""
        cdef Operation operation
        returns, self.returns = self.returns, []
        for _, operation in sorted(returns, reverse=True):
            enqueue(self, operation)
        work_off_backlog(self)
        serve_news(self)


cdef inline uint64_t tick(Driver self) noexcept:
    self.clock += 1
    return self.clock


cdef inline void admit(Driver self, Operation operation) noexcept:
    cdef TrackedTask *tracked = &operation.tracked
    operation.arrival = tick(self)
    operation.withdrawn = False
    operation.deadline = 0
    tracked.takings = NULL
    if operation.job == &tracked.task.job:
        operation.err = tracked.task.call.err
        operation.job.stands_in_line = False  # leaving the line takes the handle's mutex
        tracked.task.call.takings = &tracked.takings
        tracked.run = operation.job.run
        operation.job.run = run_tracked


cdef rs_status run_tracked(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef TrackedTask *tracked = <TrackedTask *>job
    tracked.takings = NULL  # only the last attempt counts
    return tracked.run(job, txn)


cdef inline bint route(Driver self, Operation operation, rs_status status) except -1:
    """Send an operation on from an attempt that was not RS_BUSY. Return whether it is over."""
    if status == RS_BLOCKED:
        if not operation.deadline:
            operation.deadline = deadline_of(&operation.tracked.task.call)
        if rs_os_steady_us() < operation.deadline:
            block(self, operation)
            return False
        status = time_out(&operation.tracked.task.call)
    stop_timer(operation)
    operation.status = status
    operation.completion = tick(self)
    if ((status == RS_OK or status == RS_REFUSED)  # a refusal tells of the state too
            and not operation.skips_sync
            and not rs_db_is_settled(self.handle.db, operation.job.position)):
        operation.stage = SYNCING
        self.unsynced[operation] = None
        if self.sync_took < self.brief_sync:
            count_arrival(self, operation)
        sync_soon(self)
        return False
    operation.stage = AT_REST
    return True


cdef inline int64_t patience(Driver self) noexcept:
    return min(4 * self.sync_took, LONGEST_GATHERING)


cdef void count_arrival(Driver self, Operation operation) noexcept:
    cdef rs_arrival arrival = rs_pace_arrive(&operation.pace, rs_os_steady_us(), patience(self))
    self.eager += arrival == RS_EAGER
    self.expected -= arrival == RS_LAPSED


cdef int sync_soon(Driver self) except -1:
    """Not at once, so that whoever else is ready to run can share the sync.

    Where the loop makes the syncs, it also gives the eager clients (csrc/disk/pace.h) of the last
    one a moment to come back, since it can read nothing while it syncs.
    """
    if not self.syncing:
        self.syncing = True
        if self.sync_took < self.brief_sync:
            self.gather_until = rs_os_steady_us() + patience(self)
        self.loop.call_soon(self._begin_sync)
    return 0


# ---- The backlog ----

cdef int enqueue(Driver self, Operation operation) except -1:
    self.backlog[operation] = None
    operation.stage = QUEUED
    return 0


cdef int put_reads_first(Driver self) except -1:
    """A read that found the handle busy for a moment must not wait out another process's lock."""
    cdef Operation operation
    for operation in list(reversed(self.backlog)):
        if not operation.job.writes:
            self.backlog.move_to_end(operation, last=False)
    return 0


cdef int send_to_thread(Driver self, Operation operation) except -1:
    operation.stage = ON_THREAD
    self.on_thread = operation
    self.runner.send(self._run, self._after_run)
    return 0


cdef int work_off_backlog(Driver self) except -1:
    while self.on_thread is None and self.backlog:
        try_again(self, self.backlog.popitem(False)[0])
    return 0


cdef int try_again(Driver self, Operation operation) except -1:
    cdef rs_status status = RS_BUSY
    if not operation.withdrawn and not operation.is_wanted():
        operation.stage = AT_REST
        operation.status = RS_BUSY
        return 0
    if self.on_thread is not None:
        return enqueue(self, operation)
    if not operation.heavy:
        status = rs_db_try(self.handle.db, operation.job, operation.err)
    if status == RS_BUSY:
        return send_to_thread(self, operation)
    return operation.ended() if route(self, operation, status) else 0


# ---- Blocked reads ----

cdef int block(Driver self, Operation operation) except -1:
    cdef dict waiters = self.blocked.get(operation.job.wake_slot)
    if waiters is None:
        waiters = self.blocked[operation.job.wake_slot] = {}
    waiters[operation.arrival] = operation
    operation.stage = BLOCKED
    rs_watch_add(&self.watch, operation.job)
    set_timer(self, operation)
    return keep_watching(self)


cdef int unblock(Driver self, Operation operation) except -1:
    cdef unsigned slot = operation.job.wake_slot
    cdef dict waiters = self.blocked[slot]
    del waiters[operation.arrival]
    if not waiters:
        del self.blocked[slot]
        rs_watch_remove(&self.watch, slot)
    return 0


cdef int keep_watching(Driver self) except -1:
    if self.watch.count and not self.watching:
        self.watching = True
        self.watcher.send(self._watch, self._after_watch)
    return 0


cdef inline int serve_news(Driver self) except -1:
    cdef int slot = rs_db_news(self.handle.db, &self.watch, 0) if self.watch.count else RS_NO_SLOT
    return serve_slots(self, slot) if slot != RS_NO_SLOT else 0


cdef int serve_slots(Driver self, int slot) except -1:
    """Serve this slot, and the later ones that have news."""
    cdef dict woken = {}
    while slot != RS_NO_SLOT:
        woken.update(self.blocked.pop(slot))
        rs_watch_remove(&self.watch, slot)
        slot = rs_db_news(self.handle.db, &self.watch, slot)
    for arrival in sorted(woken):
        try_again(self, woken[arrival])
    return look_soon(self)


cdef int look_soon(Driver self) except -1:
    """Catch the news that came between a job's blocking and the watcher's knowing of it."""
    if not self.look_is_due and rs_db_news(self.handle.db, &self.watch, 0) != RS_NO_SLOT:
        self.look_is_due = True
        self.loop.call_soon(self._look)
    return 0


cdef int set_timer(Driver self, Operation operation) except -1:
    cdef int64_t now = rs_os_steady_us(), due = operation.deadline
    cdef int64_t alarm = operation.tracked.task.call.alarm
    if alarm:
        due = min(due, now + min(alarm - rs_os_now_ms(), <int64_t>LONGEST_ALARM_MS) * 1000)
    if due == INT64_MAX or operation.timer is not None and operation.timer_due <= due:
        return 0
    stop_timer(operation)
    operation.timer_due = due
    # Rounded up, since uvloop counts in milliseconds and would ring again and again.
    operation.timer = self.loop.call_later((due - now + 999) // 1000 / 1e3, self._ring, operation)
    return 0


cdef inline int stop_timer(Operation operation) except -1:
    if operation.timer is not None:
        operation.timer.cancel()
        operation.timer = None
    return 0


# ---- Withdrawing ----

cdef bint retract(Driver self, Operation operation) except -1:
    """Return True if a withdrawn operation holds nothing, and else make handing back its job."""
    stop_timer(operation)
    operation.stage = AT_REST
    if operation.status != RS_OK or operation.tracked.takings == NULL:
        return True
    rs_job_init(operation.job, run_hand_back, True)
    operation.heavy = False
    operation.skips_sync = True
    operation.stage = HANDING_BACK
    if not self.returns:
        self.loop.call_soon(self._hand_back)  # with all that are withdrawn in this turn
    self.returns.append((operation.completion, operation))
    return False


cdef rs_status run_hand_back(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef TrackedTask *tracked = <TrackedTask *>job
    tracked.task.call.txn = txn
    return hand_back(&tracked.task.call, tracked.takings)
