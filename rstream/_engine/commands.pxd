from rstream._engine.group_commands cimport GroupCommands


cdef class Commands(GroupCommands):
    pass
