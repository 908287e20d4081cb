"""A dialogue on an event loop: the asyncio protocol of one client.

All the commands that a read has brought are run in turn, without a sync. Their replies leave in one
write, after one sync, which the driver shares among all clients:

    data_received --> advance: run commands --> settle --> write

A wire waits for two things at most: its latest command, and the sync of the replies before that.
While it waits, new input is set aside, since the command's arguments point into the old, and past
a bound the socket is left unread.
"""

cimport cython
from libc.stdint cimport int64_t

from rstream._engine.core cimport (
    RS_BUSY, RS_OK, RS_REFUSED, rs_buf, rs_buf_free, rs_buf_reset, rs_error, rs_fail, rs_put_bytes,
)
from rstream._engine.db cimport rs_os_steady_us
from rstream._engine.dialogue cimport PREPARED, STARVED, Dialogue
from rstream._engine.driver cimport BLOCKED, Driver, Operation
from rstream._engine.handle cimport time_out
from rstream._engine.rules.call cimport Command
from rstream._engine.rules.table cimport command_named

import os
from contextlib import suppress


cdef enum:
    BATCH_BYTES = 256 << 10  # of replies, after which they are sent and other clients get a turn
    READ_AHEAD = 1 << 20  # of input set aside, after which the socket is not read
    HEAVY_INPUT = 1 << 20  # a command so large is run on a thread
    BRIEF_SYNC_US = 1000
    POLL_US = 50
    LINGER_SECONDS = 5  # for which a client that is dismissed may read its last replies

cdef const Command *XREAD = command_named("xread")
cdef const Command *XREADGROUP = command_named("xreadgroup")


@cython.final
cdef class Switchboard:
    """What the wires of one store and one loop share.

    With `owns_loop` the loop serves nothing else, so it may make brief syncs itself.
    """

    cdef Driver driver
    cdef object loop
    cdef list due  # wires to advance
    cdef bint may_poll, polling
    cdef int64_t heard_at  # steady microseconds

    def __cinit__(self, store, loop, bint owns_loop=False):
        self.driver = Driver(store._handle, loop)
        self.driver.brief_sync = <int64_t>BRIEF_SYNC_US if owns_loop else 0
        self.loop = loop
        self.due = []
        self.may_poll = owns_loop and (os.cpu_count() or 1) > 1

    cdef int hear(self) except -1:
        """While requests come close together, keep the loop polling. Waking it from sleep costs
        each client more than its command does."""
        cdef int64_t before = self.heard_at
        self.heard_at = rs_os_steady_us()
        if self.may_poll and not self.polling and self.heard_at - before < POLL_US:
            self.polling = True
            self.loop.call_soon(self._poll)
        return 0

    def _poll(self):
        self.polling = rs_os_steady_us() - self.heard_at < POLL_US
        if self.polling:
            self.loop.call_soon(self._poll)

    cdef int advance_soon(self, Wire wire) except -1:
        if not self.due:
            self.loop.call_soon(self._advance)
        if not wire.is_due:
            wire.is_due = True
            self.due.append(wire)
        return 0

    def _advance(self):
        cdef Wire wire
        wires, self.due = self.due, []
        for wire in wires:
            wire.is_due = False
            try:
                check_transport(wire)
                advance(wire)
            except Exception as error:  # one client's trouble must not strand the others
                wire.abort()
                self.loop.call_exception_handler({"message": "cannot serve a client",
                                                  "exception": error})


@cython.final
@cython.internal
cdef class Step(Operation):
    """A wire's latest command, or the sync of its replies."""

    cdef Wire wire  # only while the driver has it
    cdef rs_error sync_err

    cdef int ended(self) except -1:
        wire, self.wire = self.wire, None
        return wire.switchboard.advance_soon(wire)


@cython.final
cdef class Wire:
    """Serves a `rstream.server.Peer` through a transport, which need not be a socket.

        switchboard = Switchboard(store, loop)  # one for all clients
        wire = Wire(switchboard, service.admit())
        wire.connection_made(transport)
        wire.data_received(b"PING\\r\\n")  # leads to transport.write(b"+PONG\\r\\n")
        wire.connection_lost(None)

    It calls the transport's `write`, `get_write_buffer_size`, `pause_reading`, `resume_reading`,
    `get_extra_info`, `close` and `abort`, and only if that has a socket any other method.

    Commands that have arrived are run even if the client then hangs up, as far as a read that would
    wait or take entries from a group. That is withdrawn, so the client takes nothing.
    """

    cdef Switchboard switchboard
    cdef Dialogue dialogue
    cdef object transport, write, linger
    cdef Step command, sync
    cdef rs_buf set_aside

    cdef bint is_due  # on the switchboard's list
    cdef bint unanswered  # `command` was started, and its reply is not in the output yet
    cdef bint revocable  # `command` took entries from a group, and its reply has not been sent...
    cdef size_t reply_start  # ...and is in the output from here on
    cdef bytes syncing  # replies that wait for `sync`
    cdef bint has_socket, hung_up, is_closing, is_paused

    def __cinit__(self, Switchboard switchboard not None, peer):
        self.switchboard = switchboard
        self.dialogue = Dialogue(peer)
        self.command = Step()
        self.sync = Step()
        self.sync.err = &self.sync.sync_err
        peer.line = self

    def __dealloc__(self):
        rs_buf_free(&self.set_aside)

    def connection_made(self, transport):
        self.transport = transport
        self.write = transport.write
        self.has_socket = transport.get_extra_info("socket") is not None

    def data_received(self, bytes data not None):
        if self.dialogue.is_over:
            return
        self.switchboard.hear()
        if is_idle(self):
            self.dialogue.receive(<const char *>data, len(data))
        else:
            rs_put_bytes(&self.set_aside, <const char *>data, len(data))
            if self.set_aside.failed:
                raise MemoryError
        advance(self)

    def eof_received(self):
        """Keep the other direction open for the last replies, which TLS cannot."""
        self.hung_up = True
        advance(self)
        return self.transport is not None and self.transport.get_extra_info("sslcontext") is None

    def connection_lost(self, error):
        self.transport = self.write = None
        self.hung_up = True
        if self.linger is not None:
            self.linger.cancel()
        advance(self)

    def pause_writing(self):
        """Go on reading, since a client may send a whole pipeline before it reads any reply."""

    def resume_writing(self):
        pass

    @property
    def is_blocked(self):
        return self.command.stage == BLOCKED

    def unblock(self, bint error):
        """End a blocking read as if it had timed out, or with an error. False if there is none."""
        cdef Step command = self.command
        if command.stage != BLOCKED:
            return False
        self.switchboard.driver.withdraw(command)
        if error:
            command.status = rs_fail(command.err, RS_REFUSED,
                                     "UNBLOCKED client unblocked via CLIENT UNBLOCK")
        else:
            command.status = time_out(&command.tracked.task.call)
        command.ended()
        return True

    def finish(self):
        """Take no more commands, send the replies that are owed, and close."""
        self.dialogue.is_over = True
        check_transport(self)
        advance(self)

    def dismiss(self, str reason not None):
        """Do as `finish`, with an error. For a client that has no command under way."""
        if not self.dialogue.is_over:
            self.dialogue.end(reason)
        self.finish()

    def abort(self):
        """Close without sending anything more."""
        self.dialogue.is_over = True
        if self.transport is not None:
            self.transport.abort()


cdef int advance(Wire self) except -1:
    """Do whatever can be done now. It is called after every event, and may find nothing to do."""
    cdef Dialogue dialogue = self.dialogue
    cdef bint starved = False
    if self.hung_up or dialogue.is_over:
        give_up_reading(self)
    if self.syncing is not None and self.sync.wire is None:
        end_sync(self)
    if self.syncing is None:
        starved = run_commands(self)
        if dialogue.writer.bytes.size or dialogue.writer.bytes.failed:
            send(self)
    if starved and self.syncing is None and (self.hung_up or dialogue.is_over):
        close(self)
    elif self.set_aside.size or self.is_paused:
        regulate_input(self)
    return 0


cdef inline int check_transport(Wire self) except -1:
    """A transport that has failed calls connection_lost() only on a later turn of the loop."""
    if self.has_socket and self.write is not None and self.transport.is_closing():
        self.write = None
        self.hung_up = True
    return 0


# ---- Commands ----

cdef bint run_commands(Wire self) except -1:
    """Return True if all are answered, and False if one is under way or the batch is full."""
    cdef Dialogue dialogue = self.dialogue
    cdef Step command = self.command
    cdef int turn
    if dialogue.undelivered and self.write is not None:
        dialogue.undelivered = self.transport.get_write_buffer_size()
    while command.wire is None:
        if self.unanswered:
            answer(self)
        elif self.revocable and (self.hung_up or dialogue.consumed == dialogue.input.size):
            if not self.hung_up:  # more input would move what handing back needs
                return self.switchboard.advance_soon(self) if self.set_aside.size else True
            give_up_reading(self)
        elif dialogue.writer.bytes.size >= BATCH_BYTES:
            return self.switchboard.advance_soon(self)
        else:
            self.revocable = False
            turn = start_next(self)
            if turn == STARVED and not take_in(self):
                return True
    if self.hung_up:
        give_up_reading(self)
    return False


cdef inline int start_next(Wire self) except -1:
    cdef Dialogue dialogue = self.dialogue
    cdef Step command = self.command
    cdef size_t start = dialogue.consumed
    cdef int turn = dialogue.begin(&command.tracked.task)
    if turn == PREPARED:
        command.heavy = (dialogue.consumed - start > HEAVY_INPUT
                         or dialogue.kept > HEAVY_INPUT and command.job.writes)
        command.skips_sync = True
        self.unanswered = True
        if not self.switchboard.driver.start(command):
            command.wire = self
    return turn


cdef inline int answer(Wire self) except -1:
    cdef Step command = self.command
    self.unanswered = False
    if command.status == RS_BUSY:  # withdrawn
        return 0
    self.reply_start = self.dialogue.writer.bytes.size
    cdef bint shown = self.dialogue.conclude(&command.tracked.task, command.status)
    if command.tracked.takings != NULL and command.status == RS_OK:
        self.revocable = shown
        if not shown:
            withdraw(self)
    return 0


cdef int give_up_reading(Wire self) except -1:
    """Withdraw the latest command, if it is a read that waits or whose entries would be lost."""
    cdef Step command = self.command
    if self.unanswered:
        if command.wire is not None:
            if self.dialogue.command != XREAD and self.dialogue.command != XREADGROUP:
                return 0
        elif not self.hung_up or command.tracked.takings == NULL:
            return 0
        self.unanswered = False
    elif self.revocable and self.hung_up:
        if self.syncing is None:
            self.dialogue.writer.bytes.size = self.reply_start
        else:
            self.syncing = self.syncing[:self.reply_start]
    else:
        return 0
    self.dialogue.is_over = True
    return withdraw(self)


cdef int withdraw(Wire self) except -1:
    self.revocable = False
    self.command.wire = None if self.switchboard.driver.withdraw(self.command) else self
    return 0


# ---- Input ----

cdef inline bint is_idle(Wire self) noexcept:
    """Whether new input would be run at once, so that it need not be set aside and counted."""
    return (self.command.wire is None and self.syncing is None
            and not (self.is_due or self.unanswered or self.revocable or self.set_aside.size))


cdef bint take_in(Wire self) except -1:
    """Return whether there was input set aside."""
    if not self.set_aside.size or self.dialogue.is_over:
        return False
    self.dialogue.receive(self.set_aside.data, self.set_aside.size)
    rs_buf_reset(&self.set_aside)
    return True


cdef int regulate_input(Wire self) except -1:
    """A blocked client is never paused: only reading shows that it has gone."""
    cdef size_t most = self.dialogue.parser.most_bytes
    cdef bint blocked = self.command.stage == BLOCKED
    cdef bint pause = self.set_aside.size > READ_AHEAD and not blocked
    if blocked and self.set_aside.size > most:
        self.dialogue.end(f"the commands behind a blocked read are past the limit of {most} bytes")
        return advance(self)
    if pause != self.is_paused and self.transport is not None and not self.hung_up:
        self.is_paused = pause
        if pause:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()
    return 0


# ---- Output ----

cdef int send(Wire self) except -1:
    replies = self.dialogue.take_output()
    self.sync.job.position = self.dialogue.position
    if self.switchboard.driver.settle(self.sync):
        return deliver(self, replies)
    self.syncing = replies
    self.sync.wire = self
    return 0


cdef int end_sync(Wire self) except -1:
    replies, self.syncing = self.syncing, None
    if self.sync.status == RS_OK:
        return deliver(self, replies)
    self.revocable = False
    self.dialogue.position = 0  # the error claims nothing about the store
    self.dialogue.end(os.fsdecode(self.sync.err.text))
    return give_up_reading(self)


cdef inline int deliver(Wire self, bytes replies) except -1:
    self.revocable = False
    if self.write is not None and replies:
        self.write(replies)
        self.dialogue.undelivered += len(replies)
    return 0


cdef int close(Wire self) except -1:
    """Closing a socket that is still being sent to resets it, and the client would never see the
    error that it was dismissed with. So its input is thrown away until it hangs up."""
    transport = self.transport
    if transport is None:
        self.dialogue.close()
        return 0
    self.dialogue.is_over = True
    if self.linger is None:
        self.linger = self.switchboard.loop.call_later(LINGER_SECONDS, self.abort)
        if (self.dialogue.was_dismissed and self.has_socket and not self.hung_up
                and transport.can_write_eof()):
            transport.resume_reading()
            with suppress(OSError):  # it has just been reset
                transport.write_eof()
            return 0
    elif self.is_closing or not self.hung_up:
        return 0
    self.is_closing = True
    transport.close()
    return 0
