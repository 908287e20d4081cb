from rstream._engine.executor cimport Executor


cdef class KeyCommands(Executor):
    pass
