"""redis-py's methods for keys as a whole. Every key holds a stream."""

from rstream._engine.executor cimport Executor
from rstream._engine.parameters cimport add_option, required_command
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command

from rstream._engine.shapes import scan_page

cdef const Command *COPY = required_command("copy")
cdef const Command *DBSIZE = required_command("dbsize")
cdef const Command *DELETE = required_command("del")
cdef const Command *EXISTS = required_command("exists")
cdef const Command *EXPIRE = required_command("expire")
cdef const Command *EXPIREAT = required_command("expireat")
cdef const Command *EXPIRETIME = required_command("expiretime")
cdef const Command *FLUSHALL = required_command("flushall")
cdef const Command *FLUSHDB = required_command("flushdb")
cdef const Command *KEYS = required_command("keys")
cdef const Command *MEMORY_USAGE = required_command("memory|usage")
cdef const Command *PERSIST = required_command("persist")
cdef const Command *PEXPIRE = required_command("pexpire")
cdef const Command *PEXPIREAT = required_command("pexpireat")
cdef const Command *PEXPIRETIME = required_command("pexpiretime")
cdef const Command *PTTL = required_command("pttl")
cdef const Command *RENAME = required_command("rename")
cdef const Command *RENAMENX = required_command("renamenx")
cdef const Command *SCAN = required_command("scan")
cdef const Command *TTL = required_command("ttl")
cdef const Command *TYPE = required_command("type")
cdef const Command *UNLINK = required_command("unlink")


cdef class KeyCommands(Executor):
    def delete(self, *names):
        """Delete the streams, with their groups, and return how many existed."""
        return run(self, DELETE, names, None)

    def unlink(self, *names):
        """Do the same as `delete`."""
        return run(self, UNLINK, names, None)

    def exists(self, *names):
        """Return how many of the keys exist. A name given twice counts twice."""
        return run(self, EXISTS, names, None)

    def type(self, name):
        """Return b"stream", or b"none" if there is no such key."""
        return run(self, TYPE, (name,), None)

    def rename(self, src, dst):
        """Move a stream, with its groups and expiry, to `dst`, replacing whatever was there."""
        return run(self, RENAME, (src, dst), bool)

    def renamenx(self, src, dst):
        """Rename a stream unless `dst` exists, and return whether it was renamed."""
        return run(self, RENAMENX, (src, dst), bool)

    def copy(self, source, destination, destination_db=None, replace=False):
        """Copy a stream, with its groups and expiry, and return whether it was copied.

        An existing `destination` is left alone unless `replace`. A store has only database 0.
        """
        cdef Request request = self.begin(COPY)
        request.add(source)
        request.add(destination)
        if destination_db is not None:
            add_option(request, "DB", destination_db)
        if replace:
            request.add_word("REPLACE")
        return self.finish(request, bool)

    def keys(self, pattern="*", **kwargs):
        """Return the keys that match a glob pattern, in no particular order."""
        return run(self, KEYS, (pattern,), None)

    def scan(self, cursor=0, match=None, count=None, _type=None, **kwargs):
        """Return the next cursor and some keys. A scan starts at cursor 0 and ends on it.

        A key that exists throughout the scan is returned at least once. `count` is a hint.
        """
        cdef Request request = self.begin(SCAN)
        request.add(cursor)
        if match is not None:
            add_option(request, "MATCH", match)
        if count is not None:
            add_option(request, "COUNT", count)
        if _type is not None:
            add_option(request, "TYPE", _type)
        return self.finish(request, scan_page)

    def dbsize(self, **kwargs):
        """Return the number of keys."""
        return run(self, DBSIZE, (), None)

    def flushall(self, asynchronous=False, **kwargs):
        """Delete every stream. They are gone on return, whatever `asynchronous` says."""
        return run(self, FLUSHALL, ("ASYNC",) if asynchronous else (), bool)

    def flushdb(self, asynchronous=False, **kwargs):
        """Do the same as `flushall`: a store has one database."""
        return run(self, FLUSHDB, ("ASYNC",) if asynchronous else (), bool)

    def memory_usage(self, key, samples=None, **kwargs):
        """Return the bytes that a stream and its groups occupy, or None if there is no such key."""
        cdef Request request = self.begin(MEMORY_USAGE)
        request.add(key)
        if isinstance(samples, int):
            add_option(request, "SAMPLES", samples)
        return self.finish(request, None)

    def expire(self, name, time, nx=False, xx=False, gt=False, lt=False):
        """Delete the stream after `time`, in seconds or a `timedelta`. Return whether it was set.

        It is set only if the key has no expiry (`nx`), has one (`xx`), or has an earlier (`gt`) or
        a later one (`lt`). A time that has passed deletes the stream at once.
        """
        return set_expiry(self, EXPIRE, name, duration(time, 1), nx, xx, gt, lt)

    def pexpire(self, name, time, nx=False, xx=False, gt=False, lt=False):
        """Do as `expire`, with `time` in milliseconds or a `timedelta`."""
        return set_expiry(self, PEXPIRE, name, duration(time, 1000), nx, xx, gt, lt)

    def expireat(self, name, when, nx=False, xx=False, gt=False, lt=False):
        """Do as `expire`, at a Unix time in seconds or a `datetime`."""
        return set_expiry(self, EXPIREAT, name, unix_time(when, 1), nx, xx, gt, lt)

    def pexpireat(self, name, when, nx=False, xx=False, gt=False, lt=False):
        """Do as `expire`, at a Unix time in milliseconds or a `datetime`."""
        return set_expiry(self, PEXPIREAT, name, unix_time(when, 1000), nx, xx, gt, lt)

    def persist(self, name):
        """Remove the key's expiry, and return whether it had one."""
        return run(self, PERSIST, (name,), bool)

    def ttl(self, name):
        """Return the seconds until the key expires: -1 if it never does, -2 if it is missing."""
        return run(self, TTL, (name,), None)

    def pttl(self, name):
        """Do as `ttl`, in milliseconds."""
        return run(self, PTTL, (name,), None)

    def expiretime(self, key):
        """Return the Unix second at which the key expires, or -1 or -2 as `ttl` does."""
        return run(self, EXPIRETIME, (key,), None)

    def pexpiretime(self, key):
        """Do as `expiretime`, in milliseconds."""
        return run(self, PEXPIRETIME, (key,), None)


cdef object run(Executor executor, const Command *command, tuple arguments, shape):
    cdef Request request = executor.begin(command)
    request.add_each(arguments)
    return executor.finish(request, shape)


cdef object set_expiry(Executor executor, const Command *command, name, time, nx, xx, gt, lt):
    conditions = [word for word, given in (("NX", nx), ("XX", xx), ("GT", gt), ("LT", lt)) if given]
    return run(executor, command, (name, time, *conditions), bool)


# The two below count in units of 1 / `per_second` seconds, and pass on what is not of their type.
# They avoid floats, in which 1.001 s is less than 1001 ms.

cdef object duration(time, per_second):
    if isinstance(time, int):
        return time
    from datetime import timedelta

    return time // (timedelta(seconds=1) / per_second) if isinstance(time, timedelta) else time


cdef object unix_time(when, per_second):
    if isinstance(when, int):
        return when
    from datetime import datetime

    if not isinstance(when, datetime):
        return when
    seconds = int(when.replace(microsecond=0).timestamp())
    return seconds * per_second + when.microsecond * per_second // 1_000_000
