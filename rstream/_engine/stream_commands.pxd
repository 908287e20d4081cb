from rstream._engine.retention_commands cimport RetentionCommands


cdef class StreamCommands(RetentionCommands):
    pass
