"""The Client: what one connection to a Redis server would be."""

from rstream._engine.conversation cimport Conversation
from rstream._engine.executor cimport Executor
from rstream._engine.parameters cimport add_command_line
from rstream._engine.request cimport Request

from rstream._engine.executor import PLAIN


cdef class Client(Executor):
    """Runs commands with a MULTI and WATCH state of its own. For one thread at a time."""

    cdef Conversation conversation

    def __cinit__(self, handle):
        self.conversation = Conversation(handle)

    def execute_command(self, *args):
        """Do as `Store.execute_command`. An error inside EXEC's list is an exception object."""
        cdef Request request = self.begin(NULL)
        add_command_line(request, args)
        try:
            return self.conversation.execute(request, PLAIN)
        finally:
            self.recycle(request)
