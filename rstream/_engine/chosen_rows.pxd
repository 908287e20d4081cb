from rstream._engine.render cimport TokenShape
from rstream._engine.scan cimport RangeShape


# Each takes the argument `fields=`, which for the first may be None.
cdef RangeShape range_of_rows(fields)
cdef TokenShape streams_of_rows(fields)
