from rstream._engine.column_commands cimport ColumnCommands


cdef class Commands(ColumnCommands):
    pass
