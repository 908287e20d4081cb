"""The two replies of XPENDING as redis-py's dicts, made straight from their tokens."""

cimport cython
from libc.stdint cimport int64_t

from rstream._engine.core cimport RS_TOKEN_ARRAY, rs_parse_i64
from rstream._engine.render cimport Renderer, TokenShape


@cython.final
cdef class Summary(TokenShape):
    cdef object make(self, Renderer renderer):
        cdef int64_t _, count = 0
        cdef list consumers = []
        enter_array(renderer)
        total = renderer.item(False)
        lowest = renderer.item(False)
        highest = renderer.item(False)
        for _ in range(enter_array(renderer)):
            enter_array(renderer)
            name = renderer.name()
            if not rs_parse_i64(renderer.next.text, &count):  # which Redis sends as text
                raise SystemError("XPENDING gave a count that is not a number")
            renderer.next += 1
            consumers.append({"name": name, "pending": count})
        return {"pending": total, "min": lowest, "max": highest, "consumers": consumers}


@cython.final
cdef class Rows(TokenShape):
    cdef object make(self, Renderer renderer):
        cdef int64_t _
        cdef list rows = []
        for _ in range(enter_array(renderer)):
            enter_array(renderer)
            id = renderer.item(False)
            owner = renderer.name()
            idle = renderer.item(False)
            deliveries = renderer.item(False)
            rows.append({"message_id": id, "consumer": owner, "time_since_delivered": idle,
                         "times_delivered": deliveries})
        return rows


cdef inline int64_t enter_array(Renderer renderer) noexcept:
    """Pass the head of an array, which may be nil, and return its length."""
    renderer.next += 1
    return renderer.next[-1].number if renderer.next[-1].kind == RS_TOKEN_ARRAY else 0


cdef TokenShape SUMMARY = Summary(), ROWS = Rows()


cdef TokenShape pending_summary():
    return SUMMARY


cdef TokenShape pending_rows():
    return ROWS
