from rstream._engine.render cimport TokenShape


cdef TokenShape pending_summary()
cdef TokenShape pending_rows()
