"""The C core's parser and renderer of the Redis protocol. The headers explain."""

from rstream._engine.core cimport rs_arena, rs_buf, rs_error, rs_reply, rs_slice, rs_status


cdef extern from "resp/parse.h" nogil:
    ctypedef struct rs_resp_parser:
        size_t most_bytes

    rs_status rs_resp_parse(rs_resp_parser *parser, rs_slice input, rs_buf *arguments,
                            rs_arena *arena, size_t *used, rs_error *err)


cdef extern from "resp/render.h" nogil:
    ctypedef struct rs_resp_writer:
        rs_buf bytes
        int protocol

    rs_status rs_resp_render(rs_resp_writer *writer, const rs_reply *reply,
                             size_t most_bytes, rs_error *err)
    void rs_resp_render_failure(rs_resp_writer *writer, rs_status status, const char *text)
    void rs_resp_writer_free(rs_resp_writer *writer)
