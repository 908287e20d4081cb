cimport cython
from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport rs_error, rs_status, rs_txn
from rstream._engine.db cimport rs_job, rs_pace, rs_position, rs_watch
from rstream._engine.handle cimport Handle, Task
from rstream._engine.rules.call cimport Taking


ctypedef enum Stage:
    AT_REST  # new, or over
    QUEUED  # behind the one that is on the thread
    ON_THREAD
    BLOCKED
    SYNCING
    HANDING_BACK  # about to be queued for that


# A task that remembers what it took from groups.
ctypedef struct TrackedTask:
    Task task
    rs_status (*run)(rs_job *job, rs_txn *txn) noexcept nogil  # the task's own
    Taking *takings


# A job on its way through a driver. A subclass owns all that the job points to; the driver keeps
# the operation alive while it needs it. Once over, it may be prepared and started again.
cdef class Operation:
    # Before start(), call prepare_job() on `tracked.task`, or else point `job` and `err` to a job
    # of another kind, which must never block.
    cdef TrackedTask tracked
    cdef rs_job *job
    cdef rs_error *err
    cdef bint heavy  # too much work for the loop's thread
    cdef bint skips_sync  # its result is not shown, or only with that of a later operation

    cdef rs_status status  # once it is over

    # The driver's own.
    cdef Stage stage
    cdef bint withdrawn
    cdef uint64_t arrival, completion  # places in the order of each
    cdef int64_t deadline, timer_due  # steady microseconds
    cdef object timer
    cdef rs_pace pace  # of its waits for a sync

    # Says that it is over, where start() or withdraw() returned False. It may come from inside any
    # call to the driver, so it must not call the driver itself: set a future, or use call_soon.
    cdef int ended(self) except -1

    # False if withdraw() is sure to follow, so that the job had better not run.
    cdef bint is_wanted(self) except -1


# Everything here is for the loop's thread.
@cython.final
cdef class Driver:
    cdef Handle handle
    cdef object loop
    cdef uint64_t clock  # numbers arrivals and completions

    cdef object backlog  # an OrderedDict, as a queue that any operation can leave
    cdef Operation on_thread
    cdef object runner

    cdef dict blocked  # wake slot -> arrival -> operation
    cdef rs_watch watch
    cdef bint watching, look_is_due
    cdef object watcher

    cdef dict unsynced  # as an ordered set
    cdef bint syncing
    cdef rs_position sync_target
    cdef rs_status sync_status
    cdef rs_error sync_err
    cdef int64_t sync_duration  # like the two above, the syncer's until it is back
    cdef object syncer
    cdef int64_t sync_took  # microseconds, the last time
    cdef Py_ssize_t eager, expected  # how many have come for the next sync, and are waited for
    cdef int64_t gather_until
    cdef int64_t brief_sync  # while syncs take less than this, the loop makes them itself

    cdef list returns  # operations that are HANDING_BACK

    # Runs an operation through any lock wait, blocking, timeout and sync. True if it is over
    # already. Those that write take effect in the order in which they were started.
    cdef bint start(self, Operation operation) except -1

    # Waits only for the sync of `job.position`, on behalf of operations that skipped theirs. True
    # if it is over already.
    cdef bint settle(self, Operation operation) except -1

    # Gives up on an operation whose result will not be shown, even one that is over. It runs no
    # further, and hands back any new entries that it took from a group. True if that is done.
    cdef bint withdraw(self, Operation operation) except -1
