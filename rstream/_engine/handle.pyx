"""Runs jobs on the core's handle for a Python thread: this is where the GIL is managed.

A job that need not wait runs with the GIL held, since letting it go would cost more than the job.
Any wait is made without it, in slices, between which signals are attended to.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t

from rstream._engine.core cimport (
    RS_BLOCKED, RS_BUSY, RS_OK, RS_REFUSED, rs_error, rs_no_memory, rs_reply_nil_array,
    rs_reply_size, rs_reply_truncate, rs_slice, rs_status, rs_txn,
)
from rstream._engine.db cimport (
    RS_SYNC_ALWAYS, RS_SYNC_EVERYSEC, RS_SYNC_NEVER, c_bool, rs_db, rs_db_await, rs_db_close,
    rs_db_compact, rs_db_free, rs_db_hold, rs_db_is_held, rs_db_is_settled, rs_db_leave_line,
    rs_db_open, rs_db_release, rs_db_run, rs_db_sync, rs_db_take_notice, rs_db_try,
    rs_db_verify, rs_job, rs_job_init, rs_os_now_ms, rs_os_steady_us, rs_position, rs_sync_mode,
)
from rstream._engine.failures cimport raise_failure
from rstream._engine.render cimport Renderer, TokenShape, new_renderer
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Call, Session
from rstream._engine.rules.session cimport session_settle
from rstream._engine.rules.table cimport dispatch, find_command

import os

from rstream._engine.executor import PLAIN

cdef object plain = PLAIN
cdef dict SYNC_MODES = {
    "always": RS_SYNC_ALWAYS, "everysec": RS_SYNC_EVERYSEC, "never": RS_SYNC_NEVER,
}


@cython.final
cdef class Handle:
    def __cinit__(self, bytes path, sync, bint decode, bint join):
        cdef rs_error err
        cdef rs_sync_mode mode = SYNC_MODES[sync]
        cdef char *directory = NULL if path is None else <char *>path
        cdef rs_status status
        with nogil:
            status = rs_db_open(directory, mode, &self.db, &err)
        if status != RS_OK:
            raise_failure(status, &err)
        self.decode = decode
        self.is_on_disk = path is not None
        if join:  # or else the first job does
            catch_up(self, &err)
            log_notice(self)

    def __dealloc__(self):
        if self.db != NULL:
            with nogil:
                rs_db_free(self.db)

    def close(self):
        cdef rs_error err
        cdef rs_status status
        with nogil:
            status = rs_db_close(self.db, &err)
        log_notice(self)
        if status != RS_OK:
            raise_failure(status, &err)

    def sync(self):
        cdef rs_error err
        sync_to(self, catch_up(self, &err).position, &err)

    def compact(self):
        """Do now what the compactor would do later. False if that is under way already."""
        cdef rs_error err
        cdef rs_status status
        catch_up(self, &err)
        with nogil:
            status = rs_db_compact(self.db, &err)
        if status != RS_OK and status != RS_BUSY:
            raise_failure(status, &err)
        return status == RS_OK

    def verify(self):
        """Raise CorruptionError unless every checksum and invariant holds. Writers wait for it."""
        cdef rs_error err
        cdef rs_job job
        rs_job_init(&job, rs_db_verify, True)
        job.skips_timers = True
        cdef int status = self.perform(&job, &err, True)
        if status != RS_OK:
            raise_failure(<rs_status>status, &err)

    def hold(self, bytes name not None):
        """Take a name until `release`, `close` or death. False if anyone has it, ourselves too."""
        return ask_presence(self, hold_name, name)

    def release(self, bytes name not None):
        ask_presence(self, release_name, name)

    def is_held(self, bytes name not None):
        return ask_presence(self, probe_name, name)

    cdef int perform(self, rs_job *job, rs_error *err, bint heavy) except -1:
        cdef rs_status status = RS_BUSY if heavy else rs_db_try(self.db, job, err)
        while status == RS_BUSY:
            log_notice(self)
            with nogil:
                status = rs_db_run(self.db, job, err)
            if status == RS_BUSY:
                PyErr_CheckSignals()
        return status

    cdef int settle(self, rs_position position, rs_error *err) except -1:
        return 0 if rs_db_is_settled(self.db, position) else sync_to(self, position, err)

    cdef int complete(self, Task *task, bint heavy) except -1:
        cdef int status = self.perform(&task.job, task.call.err, heavy)
        if status != RS_BLOCKED:
            return status
        cdef int64_t deadline = deadline_of(&task.call)
        status = block_until(self, task, &deadline)
        return status if status != RS_BLOCKED else time_out(&task.call)

    cdef object execute(self, Request request, Session *session, shape):
        cdef Task task
        task.command = request.command
        prepare_call(&task.call, request, session)
        prepare_job(&task)
        cdef int status
        try:
            status = self.complete(&task, is_heavy(request, session))
        finally:
            if session != NULL:
                session_settle(session)
        if status == RS_OK or status == RS_REFUSED:  # a refusal tells of the state too
            self.settle(task.job.position, &request.err)
        if status != RS_OK:
            raise_failure(<rs_status>status, &request.err)
        return self.shaped(self.render(request), shape)

    cdef Renderer render(self, Request request):
        if request.renderer is None:
            request.renderer = new_renderer(self.decode)
        request.renderer.start(&request.reply, &request.err)
        return request.renderer

    cdef object shaped(self, Renderer renderer, shape):
        if shape is None or shape is plain:
            return renderer.item(shape is plain)
        if isinstance(shape, TokenShape):
            return (<TokenShape>shape).make(renderer)
        return shape(renderer.item(False))


cdef rs_status do_nothing(rs_job *job, rs_txn *txn) noexcept nogil:
    return RS_OK


cdef rs_job catch_up(Handle self, rs_error *err) except *:
    """Run an empty job, which also joins the store if that is still to do."""
    cdef rs_job job
    rs_job_init(&job, do_nothing, False)
    job.skips_timers = True
    cdef int status = self.perform(&job, err, False)
    if status != RS_OK:
        raise_failure(<rs_status>status, err)
    return job


cdef int sync_to(Handle self, rs_position position, rs_error *err) except -1:
    cdef rs_status status
    with nogil:
        status = rs_db_sync(self.db, position, err)
    return 0 if status == RS_OK else raise_failure(status, err)


cdef int log_notice(Handle self) except -1:
    cdef rs_error notice
    if rs_db_take_notice(self.db, &notice):
        import logging
        logging.getLogger("rstream").warning("%s", os.fsdecode(notice.text))
    return 0


# ---- Proof of life ----

ctypedef struct Presence:
    rs_job job
    rs_db *db
    rs_slice name
    c_bool answer
    rs_error err


cdef bint ask_presence(Handle self, rs_status (*run)(rs_job *, rs_txn *) noexcept nogil,
                       bytes name) except -1:
    cdef Presence presence
    rs_job_init(&presence.job, run, False)
    presence.job.skips_timers = True
    presence.db = self.db
    presence.name = rs_slice(<const unsigned char *>name, len(name))
    presence.answer = False
    cdef int status = self.perform(&presence.job, &presence.err, False)
    return presence.answer if status == RS_OK else raise_failure(<rs_status>status, &presence.err)


cdef rs_status hold_name(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef Presence *presence = <Presence *>job
    return rs_db_hold(presence.db, presence.name, &presence.answer, &presence.err)


cdef rs_status release_name(rs_job *job, rs_txn *txn) noexcept nogil:
    rs_db_release((<Presence *>job).db, (<Presence *>job).name)
    return RS_OK


cdef rs_status probe_name(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef Presence *presence = <Presence *>job
    return rs_db_is_held(presence.db, presence.name, &presence.answer, &presence.err)


# ---- One command as a job ----

cdef void prepare_call(Call *call, Request request, Session *session) noexcept:
    call.argv = request.argv()
    call.argc = request.argc()
    call.reply = &request.reply
    call.arena = &request.arena
    call.err = &request.err
    call.session = session
    call.protocol = 2
    call.takings = NULL


cdef void prepare_job(Task *task) noexcept nogil:
    cdef Call *call = &task.call
    if task.command == NULL:  # if there is none, dispatch() reports it
        task.command = find_command(call.argv, call.argc, call.err)
    call.may_block = True
    call.resumed = False
    task.reply_start = rs_reply_size(call.reply)
    rs_job_init(&task.job, run_command, task.command != NULL and task.command.writes)
    task.job.stands_in_line = True


cdef rs_status run_command(rs_job *job, rs_txn *txn) noexcept nogil:
    cdef Task *task = <Task *>job
    cdef Call *call = &task.call
    if rs_reply_size(call.reply) != task.reply_start:
        rs_reply_truncate(call.reply, task.reply_start)
    call.txn = txn
    cdef rs_status status = dispatch(task.command, call)
    if status == RS_BLOCKED:
        job.wake_slot = call.wake_slot
        call.resumed = True
    return reply_status(call, status)


cdef rs_status reply_status(const Call *call, rs_status status) noexcept nogil:
    return rs_no_memory(call.err) if call.reply.tokens.failed else status


cdef int block_until(Handle self, Task *task, const int64_t *deadline) except -1:
    cdef Call *call = &task.call
    cdef int status = RS_BLOCKED
    cdef bint due, served
    try:
        while status == RS_BLOCKED and rs_os_steady_us() < deadline[0]:
            with nogil:
                due = wait_one_slice(self.db, task, deadline[0])
            PyErr_CheckSignals()
            if due:
                status = self.perform(&task.job, call.err, False)
    finally:
        with nogil:
            served = rs_db_leave_line(self.db, &task.job)
    if status == RS_BLOCKED and served:
        return self.perform(&task.job, call.err, False)
    return status


cdef int64_t deadline_of(const Call *call) noexcept nogil:
    if 0 < call.timeout < INT64_MAX // 2000:
        return rs_os_steady_us() + call.timeout * 1000
    return INT64_MAX


cdef rs_status time_out(Call *call) noexcept nogil:
    rs_reply_nil_array(call.reply)
    return reply_status(call, RS_OK)


cdef bint wait_one_slice(rs_db *db, Task *task, int64_t deadline) noexcept nogil:
    """Return whether the task may now have something to read."""
    cdef int64_t left = max(deadline - rs_os_steady_us(), 1), alarm = task.call.alarm
    if alarm:
        left = min(left, min(alarm - rs_os_now_ms(), 1000) * 1000)
    return left <= 0 or rs_db_await(db, &task.job, left)
