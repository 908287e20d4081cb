"""One client's side of the Redis protocol, from bytes to bytes, with no socket or event loop.

A command for the store is parsed in place, run by its rule and rendered from its tokens, so it
makes no Python object. Commands about the connection are left to a `rstream.server.Peer`.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memmove

from rstream._engine.core cimport (
    RS_BLOCKED, RS_INVALID, RS_OK, RS_REFUSED, rs_arena_reset, rs_buf, rs_buf_extend, rs_buf_free,
    rs_buf_reset, rs_reply, rs_reply_array, rs_reply_error, rs_reply_integer, rs_reply_map,
    rs_reply_nil, rs_reply_reset, rs_reply_status, rs_reply_text, rs_slice, rs_status,
)
from rstream._engine.handle cimport Task, prepare_call, prepare_job
from rstream._engine.request cimport Request
from rstream._engine.resp cimport (
    rs_resp_parse, rs_resp_render, rs_resp_render_failure, rs_resp_writer_free,
)
from rstream._engine.rules.call cimport Command
from rstream._engine.rules.session cimport session_free, session_settle
from rstream._engine.rules.table cimport command_named, find_command, next_command

from rstream._engine.peer_replies import Refusal, Status


cdef enum:
    LONGEST_NAME = 16  # of a connection command

cdef const Command *INFO = command_named("info")
cdef const Command *WATCH = command_named("watch")


@cython.final
cdef class Dialogue:
    """Answers what one client sends. A `Wire` or a `Loopback` runs its commands.

    Once `is_over`, as after QUIT or a protocol error, it answers nothing more.
    """

    def __cinit__(self, peer):
        self.peer = peer
        self.handle = peer.service.store._handle
        self.request = Request.__new__(Request)
        follow_peer(self)

    def __dealloc__(self):
        session_free(&self.session)
        rs_buf_free(&self.input)
        rs_resp_writer_free(&self.writer)

    def close(self):
        """Leave the service's list of clients."""
        self.is_over = True
        self.peer.leave()

    cdef int receive(self, const void *data, size_t size) except -1:
        cdef rs_buf *input = &self.input
        if self.consumed:
            input.size -= self.consumed
            memmove(input.data, input.data + self.consumed, input.size)
            self.consumed = 0
        if not input.size:
            rs_buf_reset(input)
        cdef void *room = rs_buf_extend(input, size)
        if room == NULL:
            raise MemoryError
        memcpy(room, data, size)
        return 0

    cdef int begin(self, Task *task) except -1:
        if self.is_over or self.consumed == self.input.size:
            return STARVED
        cdef Request request = self.request
        cdef rs_slice rest = rs_slice(self.input.data + self.consumed,
                                      self.input.size - self.consumed)
        cdef size_t used
        rs_arena_reset(&request.arena)
        cdef rs_status status = rs_resp_parse(&self.parser, rest, &request.arguments,
                                              &request.arena, &used, &request.err)
        if status != RS_OK:
            if status != RS_BLOCKED:
                reject_input(self, status)
            return STARVED
        self.consumed += used
        if not request.argc():
            return ANSWERED

        task.command = find_command(request.argv(), request.argc(), &request.err)
        if task.command == NULL and ask_peer(self):
            return ANSWERED
        if not self.authenticated:
            rs_resp_render_failure(&self.writer, RS_REFUSED, "NOAUTH Authentication required.")
            check_output(self)
            return ANSWERED
        if (self.session.in_multi or task.command == WATCH) and not may_keep(self, used):
            return STARVED
        if task.command == INFO:
            describe_server(self)
        self.command = task.command
        prepare_call(&task.call, request, &self.session)
        task.call.protocol = self.writer.protocol
        prepare_job(task)
        return PREPARED

    cdef bint conclude(self, const Task *task, rs_status status) except -1:
        session_settle(&self.session)
        if not (self.session.in_multi or self.session.watches.size):
            self.kept = 0
        if status == RS_OK or status == RS_REFUSED:  # a refusal tells of the state too
            self.position = task.job.position
        return render(self, status)

    cdef int end(self, str reason) except -1:
        text = reason.encode()
        rs_resp_render_failure(&self.writer, RS_INVALID, text)
        self.is_over = self.was_dismissed = True
        self.peer.log_dismissal(reason)
        return 0

    cdef bytes take_output(self):
        cdef rs_buf *output = &self.writer.bytes
        try:
            if output.failed:
                raise MemoryError
            return PyBytes_FromStringAndSize(<const char *>output.data, output.size)
        finally:
            rs_buf_reset(output)


def store_commands():
    """Return the name, arity and whether it writes, of each command, family and subcommand."""
    cdef size_t cursor = 0
    cdef const Command *command = next_command(&cursor)
    commands = []
    while command != NULL:
        commands.append((command.name.decode(), command.arity, command.writes))
        command = next_command(&cursor)
    return commands


# ---- Replies and limits ----

cdef inline size_t output_room(Dialogue self) noexcept:
    return self.most_output - min(self.undelivered, self.most_output)


cdef inline bint render(Dialogue self, rs_status status) except -1:
    cdef Request request = self.request
    cdef bint too_large = False
    if status == RS_OK:
        status = rs_resp_render(&self.writer, &request.reply,
                                output_room(self), &request.err)
        too_large = status == RS_INVALID
    rs_reply_reset(&request.reply)
    if too_large:
        overflow(self)
    elif status != RS_OK:
        rs_resp_render_failure(&self.writer, status, request.err.text)
        check_output(self)
    return status == RS_OK


cdef int check_output(Dialogue self) except -1:
    return overflow(self) if self.writer.bytes.size > output_room(self) else 0


cdef int overflow(Dialogue self) except -1:
    return self.end(f"unread replies are past the limit of {self.most_output} bytes: read them "
                    "sooner, or ask for less with COUNT")


cdef bint may_keep(Dialogue self, size_t size) except -1:
    """What a session keeps for EXEC counts as one request."""
    self.kept += size
    if self.kept > self.parser.most_bytes:
        self.end(f"the transaction is past the limit of {self.parser.most_bytes} bytes")
    return not self.is_over


cdef int reject_input(Dialogue self, rs_status status) except -1:
    reason = self.request.err.text.decode("ascii").removeprefix("ERR ")
    if status != RS_REFUSED:
        return self.end(reason if self.authenticated else f"{reason} (not authenticated)")
    self.is_over = True
    self.peer.log_dismissal(reason)
    return 0


# ---- Commands about the connection ----

cdef bint ask_peer(Dialogue self) except -1:
    """Return False if the peer does not know the command either."""
    cdef rs_slice *argv = self.request.argv()
    if argv[0].size > LONGEST_NAME or not self.peer.knows(argv[0].data[:argv[0].size]):
        return False
    words = [argv[i].data[:argv[i].size] for i in range(self.request.argc())]
    try:
        reply = self.peer.execute(words, in_transaction=self.session.in_multi)
    except Refusal as refusal:
        self.session.doomed = self.session.in_multi
        text = str(refusal).encode()
        rs_reply_error(&self.request.reply, text)
    else:
        add_tokens(&self.request.reply, reply)
        if reply is Status.RESET:
            session_free(&self.session)
            self.kept = 0
    follow_peer(self)
    render(self, RS_OK)
    return True


cdef int follow_peer(Dialogue self) except -1:
    limits = self.peer.service.limits
    self.writer.protocol = self.peer.protocol
    self.authenticated = self.peer.authenticated
    if self.peer.has_quit:  # never unset, since another thread may have hung up meanwhile
        self.is_over = True
    self.parser.most_bytes = limits.max_request if self.authenticated else limits.max_stranger
    is_stranger = not (self.authenticated or self.peer.has_given_password)
    self.most_output = limits.max_stranger if is_stranger else limits.max_output
    return 0


cdef int add_tokens(rs_reply *reply, value) except -1:
    if value is None:
        rs_reply_nil(reply)
    elif isinstance(value, Status):
        constant = value.value
        rs_reply_status(reply, constant)
    elif isinstance(value, int):
        rs_reply_integer(reply, value)
    elif isinstance(value, str):
        text = value.encode()
        rs_reply_text(reply, rs_slice(<const uint8_t *>text, len(text)))
    elif isinstance(value, dict):
        rs_reply_map(reply, len(value))
        for pair in value.items():
            add_tokens(reply, pair[0])
            add_tokens(reply, pair[1])
    else:
        rs_reply_array(reply, len(value))
        for item in value:
            add_tokens(reply, item)
    return 0


cdef int describe_server(Dialogue self) except -1:
    self.info = self.peer.service.info()
    self.session.server_info = self.info[0]
    self.session.clients_info = self.info[1]
    return 0
