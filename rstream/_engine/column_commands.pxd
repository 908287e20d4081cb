from rstream._engine.bulk_commands cimport BulkCommands


cdef class ColumnCommands(BulkCommands):
    pass
