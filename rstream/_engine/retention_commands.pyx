"""Retention and delay, which Redis does not have."""

from rstream._engine.key_commands cimport KeyCommands
from rstream._engine.parameters cimport add_int, add_option, refuse, required_command
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command

from rstream._engine.retention_times import milliseconds, retention, unix_milliseconds
from rstream._errors import DataError

cdef const Command *ADD_DELAYED = required_command("rs.adddelayed")
cdef const Command *COUNT_DELAYED = required_command("rs.delayed")
cdef const Command *GET_RETENTION = required_command("rs.getretention")
cdef const Command *SET_RETENTION = required_command("rs.setretention")


cdef class RetentionCommands(KeyCommands):
    def set_retention(self, name, maxlen=None, max_age=None, max_bytes=None, unacked="keep"):
        """Store limits with a stream, creating it if need be, and keep it within them from now on.

        `max_age` is in seconds or a `timedelta`, and goes by the time in an entry's ID.
        `max_bytes` counts names and values as they were written. The call replaces any earlier
        limits, so one with none ends them.

        `unacked` decides about an entry past the limits that some group has not yet read and
        acknowledged. "keep" keeps it and "drop" does not. "reject" keeps it, and makes additions
        raise StreamFullError for as long as they would put such an entry past the limits.
        """
        if unacked not in ("keep", "drop", "reject"):
            refuse("unacked", "'keep', 'drop' or 'reject'", unacked)
        cdef Request request = self.begin(SET_RETENTION)
        request.add(name)
        if maxlen is not None:
            add_int(request, "MAXLEN", maxlen, 0, "maxlen")
        if max_age is not None:
            add_option(request, "MAXAGE", milliseconds(max_age, "max_age"))
        if max_bytes is not None:
            add_int(request, "MAXBYTES", max_bytes, 0, "max_bytes")
        add_option(request, "UNACKED", unacked)
        return self.finish(request, bool)

    def get_retention(self, name):
        """Return the stream's limits as `set_retention` takes them, or None if it has none."""
        cdef Request request = self.begin(GET_RETENTION)
        request.add(name)
        return self.finish(request, retention)

    def xadd_delayed(self, name, fields, delay=None, at=None):
        """Store an entry now, and append it, with a fresh ID, when it is due. Return True.

        Give either `delay`, in seconds or as a `timedelta`, or an aware `datetime` as `at`. A
        missing stream is created now. Deleting the stream deletes what waits for it.
        """
        if not isinstance(fields, dict) or not len(fields):
            refuse("fields", "a non-empty dict", fields)
        if (delay is None) == (at is None):
            raise DataError("xadd_delayed needs either delay or at")
        cdef Request request = self.begin(ADD_DELAYED)
        request.add(name)
        if at is None:
            add_option(request, "DELAY", milliseconds(delay, "delay"))
        else:
            add_option(request, "AT", unix_milliseconds(at))
        request.add_pairs(fields)
        return self.finish(request, bool)

    def xlen_delayed(self, name):
        """Return the number of delayed entries that are not yet due."""
        cdef Request request = self.begin(COUNT_DELAYED)
        request.add(name)
        return self.finish(request, None)
