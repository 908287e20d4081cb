"""Backups, and checks of a store's files."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memset

from rstream._engine.core cimport (
    RS_OK, rs_buf, rs_error, rs_id, rs_slice, rs_state, rs_status, rs_txn,
)
from rstream._engine.db cimport c_bool, rs_job, rs_job_init
from rstream._engine.failures cimport raise_failure
from rstream._engine.handle cimport Handle

import os


cdef extern from "base/progress.h" nogil:
    ctypedef struct rs_progress:
        c_bool (*proceed)(rs_progress *progress) noexcept nogil
        uint64_t done, total


cdef extern from "upkeep/backup.h" nogil:
    ctypedef struct rs_backup:
        pass

    void rs_state_free(rs_state *state)
    rs_status rs_backup_snapshot(const rs_state *state, rs_state **out, rs_error *err)
    rs_status rs_backup_begin(rs_backup *backup, const char *path, rs_error *err)
    rs_status rs_backup_write(rs_backup *backup, rs_state *state, rs_progress *progress,
                              rs_error *err)
    void rs_backup_end(rs_backup *backup)


cdef extern from "upkeep/check.h" nogil:
    ctypedef struct rs_span:
        rs_slice key, group
        rs_id first, last
        uint64_t most

    ctypedef struct rs_report:
        rs_buf damage, lost, repeats
        bint checkpoint_lost, history_broken, unsynced_hole
        uint64_t streams, entries

    void rs_report_free(rs_report *report)
    rs_status rs_check(const char *path, const char *destination, rs_report *report,
                       rs_progress *progress, rs_error *err)


# ---- Progress and signals ----

ctypedef struct Relay:
    rs_progress progress
    PyObject *watcher


@cython.final
@cython.internal
cdef class Watcher:
    """Attends to signals and to a callback during long work, and keeps what they raise."""

    cdef Relay relay
    cdef object callback
    cdef BaseException raised

    def __cinit__(self, callback):
        self.callback = callback
        self.relay.progress.proceed = proceed
        self.relay.watcher = <PyObject *>self

    cdef int conclude(self, rs_status status, rs_error *err) except -1:
        raised, self.raised = self.raised, None
        if raised is not None:
            raise raised
        return 0 if status == RS_OK else raise_failure(status, err)


cdef c_bool proceed(rs_progress *progress) noexcept with gil:
    cdef Watcher watcher = <Watcher>(<Relay *>progress).watcher
    try:
        PyErr_CheckSignals()
        if watcher.callback is not None:
            watcher.callback(progress.done, max(progress.done, progress.total))
    except BaseException as error:
        watcher.raised = error
    return watcher.raised is None


cdef bytes directory_name(path):
    name = os.fsencode(path)
    if not name or b"\0" in name or name == b":memory:":
        raise ValueError(f"a directory is needed, not {path!r}")
    return name


# ---- Backups ----

ctypedef struct Snapshot:
    rs_job job
    rs_state *state


cdef rs_status take_snapshot(rs_job *job, rs_txn *txn) noexcept nogil:
    return rs_backup_snapshot(txn.state, &(<Snapshot *>job).state, txn.err)


def back_up(Handle handle not None, destination, progress):
    cdef bytes name = directory_name(destination)
    cdef const char *path = name
    cdef Watcher watcher = Watcher(progress)
    cdef rs_error err
    cdef rs_backup backup
    memset(&backup, 0, sizeof(backup))
    cdef Snapshot snapshot
    rs_job_init(&snapshot.job, take_snapshot, False)
    snapshot.job.skips_timers = True
    snapshot.state = NULL
    cdef rs_status status
    try:
        watcher.conclude(<rs_status>handle.perform(&snapshot.job, &err, True), &err)
        handle.settle(snapshot.job.position, &err)
        with nogil:
            status = rs_backup_begin(&backup, path, &err)
            if status == RS_OK:
                status = rs_backup_write(&backup, snapshot.state, &watcher.relay.progress, &err)
        watcher.conclude(status, &err)
    finally:
        with nogil:
            rs_backup_end(&backup)
            rs_state_free(snapshot.state)


# ---- Checks ----

def check(path, destination=None, progress=None):
    """Return what is damaged in a store's files, and write what is not to `destination`."""
    cdef bytes source_name = directory_name(path)
    cdef bytes target_name = None if destination is None else directory_name(destination)
    cdef const char *source = source_name
    cdef char *target = NULL if target_name is None else <char *>target_name
    cdef Watcher watcher = Watcher(progress)
    cdef rs_error err
    cdef rs_report report
    memset(&report, 0, sizeof(report))
    cdef rs_status status
    try:
        with nogil:
            status = rs_check(source, target, &report, &watcher.relay.progress, &err)
        watcher.conclude(status, &err)
        return {
            "streams": report.streams,
            "entries": report.entries,
            "damage": messages(&report.damage),
            "lost": spans(&report.lost),
            "repeated": spans(&report.repeats),
            "checkpoint_lost": report.checkpoint_lost,
            "history_broken": report.history_broken,
            "unsynced_hole": report.unsynced_hole,
        }
    finally:
        rs_report_free(&report)


cdef bytes copy_of(rs_slice text):
    return (<const char *>text.data)[:text.size]


cdef list messages(const rs_buf *texts):
    cdef const rs_slice *text = <const rs_slice *>texts.data
    return [os.fsdecode(copy_of(text[i])) for i in range(texts.size // sizeof(rs_slice))]


cdef list spans(const rs_buf *items):
    cdef const rs_span *span = <const rs_span *>items.data
    return [describe(&span[i]) for i in range(items.size // sizeof(rs_span))]


cdef dict describe(const rs_span *span):
    is_open = span.last.ms == UINT64_MAX and span.last.seq == UINT64_MAX
    return {
        "stream": copy_of(span.key),
        "group": copy_of(span.group),
        "first": f"{span.first.ms}-{span.first.seq}",
        "last": "+" if is_open else f"{span.last.ms}-{span.last.seq}",
        "at_most": span.most or None,
    }
