from rstream._engine.group_commands cimport GroupCommands


cdef class BulkCommands(GroupCommands):
    pass
