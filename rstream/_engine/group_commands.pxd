from rstream._engine.stream_commands cimport StreamCommands


cdef class GroupCommands(StreamCommands):
    pass
