"""redis-py's methods, written once for stores and pipelines.

    Executor <- KeyCommands <- RetentionCommands <- StreamCommands <- GroupCommands
             <- BulkCommands <- ColumnCommands <- Commands

The chain has a link for each family only because an extension type has a single base. A method
checks what redis-py checks, spells out the command and names the shape of its result; what the
command does is decided in `rules`. Some methods take `**kwargs` and ignore them, as redis-py's do.
"""

from rstream._engine.column_commands cimport ColumnCommands
from rstream._engine.parameters cimport add_command_line, required_command
from rstream._engine.render cimport Renderer, TokenShape, new_renderer
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command

from rstream._engine.executor import PLAIN
from rstream._engine.shapes import store_info

cdef const Command *INFO = required_command("info")
cdef const Command *PING = required_command("ping")


cdef class _Undecoded(TokenShape):
    cdef object make(self, Renderer renderer):
        cdef Renderer raw = new_renderer(False)  # the other's caches hold `str`
        raw.next = renderer.next
        raw.err = renderer.err
        reply = raw.item(True)
        renderer.next = raw.next
        return reply


cdef _Undecoded UNDECODED = _Undecoded()


cdef class Commands(ColumnCommands):
    """Every command, under redis-py's names."""

    def execute_command(self, *args, **options):
        """Run any command and return its plain RESP2 reply: text, `int`, None and lists.

        A subcommand may share the first argument with its command, as in "XGROUP CREATE". As in
        redis-py, the option NEVER_DECODE gives `bytes` in spite of decode_responses.
        """
        cdef Request request = self.begin(NULL)
        add_command_line(request, args)
        return self.finish(request, UNDECODED if "NEVER_DECODE" in options else PLAIN)

    def info(self, section=None, *args, **kwargs):
        """Return a dict of figures about the store, from the named sections or from all."""
        kwargs.clear()  # left unused beside a `*`, Cython would free NULL when memory runs out
        cdef Request request = self.begin(INFO)
        if section is not None:
            request.add(section)
            request.add_each(args)
        return self.finish(request, store_info)

    def ping(self, **kwargs):
        """Return True, or raise StorageError if the store is closed."""
        return self.finish(self.begin(PING), bool)
