from rstream._engine.key_commands cimport KeyCommands


cdef class RetentionCommands(KeyCommands):
    pass
