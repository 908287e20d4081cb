"""The C core's handle and readers, which the bindings use and the rules do not."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from rstream._engine.core cimport rs_block, rs_entry, rs_error, rs_slice, rs_status, rs_txn


cdef extern from "<stdbool.h>":
    ctypedef bint c_bool "bool"


cdef extern from "base/os.h" nogil:
    int64_t rs_os_now_ms()
    int64_t rs_os_steady_us()


cdef extern from "disk/pace.h" nogil:
    ctypedef struct rs_pace:
        int64_t left_at

    ctypedef enum rs_arrival:
        RS_CASUAL
        RS_EAGER
        RS_LAPSED

    rs_arrival rs_pace_arrive(rs_pace *pace, int64_t now, int64_t quick_us)


cdef extern from "node/reader.h" nogil:
    ctypedef struct rs_reader:
        pass

    rs_status rs_reader_entry(rs_reader *reader, rs_block *block, uint32_t index, rs_entry *out,
                              rs_error *err)
    void rs_reader_close(rs_reader *reader)
    void rs_reader_rest(rs_reader *reader)


cdef extern from "db/db.h" nogil:
    ctypedef enum rs_sync_mode:
        RS_SYNC_ALWAYS, RS_SYNC_EVERYSEC, RS_SYNC_NEVER

    ctypedef uint64_t rs_position

    ctypedef struct rs_db:
        pass

    ctypedef struct rs_job:
        rs_status (*run)(rs_job *job, rs_txn *txn) noexcept nogil
        bint writes, skips_timers, stands_in_line
        unsigned wake_slot
        rs_position position

    enum:
        RS_NO_SLOT

    ctypedef struct rs_watch:
        unsigned count

    bint rs_position_before(rs_position a, rs_position b)
    void rs_job_init(rs_job *job, rs_status (*run)(rs_job *, rs_txn *) noexcept nogil, bint writes)
    rs_status rs_db_open(const char *path, rs_sync_mode mode, rs_db **out, rs_error *err)
    rs_status rs_db_close(rs_db *db, rs_error *err)
    void rs_db_free(rs_db *db)
    rs_status rs_db_try(rs_db *db, rs_job *job, rs_error *err)
    rs_status rs_db_run(rs_db *db, rs_job *job, rs_error *err)
    bint rs_db_await(rs_db *db, rs_job *job, int64_t microseconds)
    void rs_watch_add(rs_watch *watch, const rs_job *job)
    void rs_watch_remove(rs_watch *watch, unsigned slot)
    int rs_db_news(const rs_db *db, const rs_watch *watch, unsigned first)
    bint rs_db_await_news(rs_db *db, const rs_watch *watch)
    bint rs_db_leave_line(rs_db *db, rs_job *job)
    bint rs_db_is_settled(const rs_db *db, rs_position position)
    rs_status rs_db_sync(rs_db *db, rs_position position, rs_error *err)
    rs_status rs_db_compact(rs_db *db, rs_error *err)
    rs_status rs_db_verify(rs_job *job, rs_txn *txn)
    rs_status rs_db_hold(rs_db *db, rs_slice name, c_bool *taken, rs_error *err)
    void rs_db_release(rs_db *db, rs_slice name)
    rs_status rs_db_is_held(rs_db *db, rs_slice name, c_bool *held, rs_error *err)
    bint rs_db_take_notice(rs_db *db, rs_error *out)
