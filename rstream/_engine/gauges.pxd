"""The C core's figures for monitoring. The headers explain."""

from libc.stdint cimport uint64_t

from rstream._engine.core cimport rs_error, rs_group, rs_status, rs_stream, rs_txn


cdef extern from "state/gauges.h" nogil:
    ctypedef struct rs_backlog:
        const rs_group *group
        uint64_t lag

    rs_status rs_stream_backlogs(rs_stream *stream, rs_backlog *out, rs_error *err)


cdef extern from "db/storage.h" nogil:
    enum:
        RS_LATENCY_BOUNDS

    ctypedef struct rs_storage:
        uint64_t file_bytes, sync_total_us
        uint64_t syncs[RS_LATENCY_BOUNDS + 1]

    uint64_t rs_latency_bound_us(unsigned bucket)
    bint rs_has_files(const rs_txn *txn)
    rs_status rs_measure_storage(rs_txn *txn, rs_storage *out)
