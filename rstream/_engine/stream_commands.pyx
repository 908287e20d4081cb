"""redis-py's methods for adding, reading and removing entries."""

from rstream._engine.chosen_rows cimport range_of_rows, streams_of_rows
from rstream._engine.parameters cimport (
    add_bound,
    add_id_block,
    add_ids,
    add_int,
    add_option,
    add_policy,
    add_read_options,
    add_streams,
    add_trim_strategy,
    add_trimming,
    refuse,
    required_command,
)
from rstream._engine.request cimport Request
from rstream._engine.retention_commands cimport RetentionCommands
from rstream._engine.rules.call cimport Command
from rstream._engine.scan cimport read_range

from rstream._engine.shapes import full_stream_info
from rstream._errors import DataError

cdef const Command *XADD = required_command("xadd")
cdef const Command *XCFGSET = required_command("xcfgset")
cdef const Command *XDEL = required_command("xdel")
cdef const Command *XDELEX = required_command("xdelex")
cdef const Command *XINFO_STREAM = required_command("xinfo|stream")
cdef const Command *XLEN = required_command("xlen")
cdef const Command *XRANGE = required_command("xrange")
cdef const Command *XREAD = required_command("xread")
cdef const Command *XREVRANGE = required_command("xrevrange")
cdef const Command *XTRIM = required_command("xtrim")

cdef object NEXT_ID = "*"


cdef class StreamCommands(RetentionCommands):
    def xadd(
        self,
        name,
        fields,
        id="*",
        maxlen=None,
        approximate=True,
        nomkstream=False,
        minid=None,
        limit=None,
        ref_policy=None,
        idmpauto=None,
        idmp=None,
    ):
        """Append an entry and return its ID.

        Fields and values are bytes, text or numbers, and all are stored as bytes. `id` must be
        above the stream's last; "*" takes it from the clock and "<ms>-*" picks only the sequence
        number. A missing stream is created, unless `nomkstream`, when the result is None.

        `maxlen`, `minid`, `approximate`, `limit` and `ref_policy` then trim as in `xtrim`.

        With `idmp=(producer, token)`, a call that repeats a recent token adds nothing and returns
        the first call's ID. `idmpauto=producer` uses the content as the token. See `xcfgset`.
        """
        if not isinstance(fields, dict) or not len(fields):
            refuse("XADD fields", "a non-empty dict", fields)
        cdef Request request = self.begin(XADD)
        request.add(name)
        if nomkstream:
            request.add_word("NOMKSTREAM")
        if ref_policy is not None:
            add_policy(request, ref_policy, "XADD ref_policy")
        if idmpauto is not None or idmp is not None:
            add_idempotency(request, idmpauto, idmp, id)
        if maxlen is not None or minid is not None or limit is not None:
            add_trimming(request, maxlen, minid, approximate, limit)
        if id is NEXT_ID:
            request.add_word("*")
        else:
            request.add(id)
        request.add_pairs(fields)
        return self.finish(request, None)

    def xlen(self, name):
        """Return the number of entries in the stream, or 0 if there is no such key."""
        cdef Request request = self.begin(XLEN)
        request.add(name)
        return self.finish(request, None)

    def xrange(self, name, min="-", max="+", count=None, *, fields=None, where=None):
        """Return up to `count` entries from `min` to `max`, oldest first, as `(id, fields)`.

        Both ends are included, unless written with a leading "(". An end may be a bare millisecond,
        or a `datetime` with a time zone.

        `fields` lists the only fields to return. `where` maps fields to a value, or to a list of
        values, and keeps the entries that match it in all; `count` then counts those. Values are
        compared as `xadd` stores them, so 5 is not 5.0, and None matches a missing field.
        """
        if fields is not None or where is not None:
            return read_range(self, XRANGE, name, min, max, count, where, range_of_rows(fields))
        cdef Request request = self.begin(XRANGE)
        request.add(name)
        add_bound(request, min)
        add_bound(request, max)
        if count is not None:
            add_int(request, "COUNT", count, 1, "XRANGE count")
        return self.finish(request, None)

    def xrevrange(self, name, max="+", min="-", count=None, *, fields=None, where=None):
        """Do as `xrange`, newest first. Note that `max` comes before `min`."""
        if fields is not None or where is not None:
            return read_range(self, XREVRANGE, name, max, min, count, where, range_of_rows(fields))
        cdef Request request = self.begin(XREVRANGE)
        request.add(name)
        add_bound(request, max)
        add_bound(request, min)
        if count is not None:
            add_int(request, "COUNT", count, 1, "XREVRANGE count")
        return self.finish(request, None)

    def xread(self, streams, count=None, block=None, max_count=None, max_size=None, *, fields=None):
        """Return `[stream, entries]` for each of `streams` that has entries above its given ID.

        In place of an ID, "$" asks for what is added from now on and "+" for the newest entry.
        If there is nothing, wait up to `block` milliseconds (0: for ever), then return [].

        `count` limits the entries of each stream and `max_count` those of the whole result.
        `max_size` ends the result with the entry that brings it to so many bytes on the wire.
        `fields` lists the only fields to return.
        """
        cdef Request request = self.begin(XREAD)
        add_read_options(request, count, block, max_count, max_size)
        add_streams(request, streams)
        return self.finish(request, None if fields is None else streams_of_rows(fields))

    def xdel(self, name, *ids):
        """Delete entries and return how many existed. They stay pending where they were."""
        cdef Request request = self.begin(XDEL)
        request.add(name)
        add_ids(request, ids)
        return self.finish(request, None)

    def xdelex(self, name, *ids, ref_policy="KEEPREF"):
        """Delete entries under a policy (see `xtrim`), and return a number for each ID.

        It is 1 if the entry was deleted, -1 if there was none, and 2 if "ACKED" kept it.
        """
        cdef Request request = self.begin(XDELEX)
        request.add(name)
        add_policy(request, ref_policy, "XDELEX ref_policy")
        add_id_block(request, ids, "XDELEX")
        return self.finish(request, None)

    def xtrim(self, name, maxlen=None, approximate=True, minid=None, limit=None, ref_policy=None):
        """Remove the oldest entries, down to `maxlen` or up to the ID `minid`. Return how many.

        Unlike Redis's, an `approximate` trim is exact too, but it removes at most `limit` entries:
        10,000 by default, and any number if 0.

        `ref_policy` decides about entries that groups still need. "KEEPREF", the default, leaves
        their IDs pending; "DELREF" drops those too; "ACKED" spares every entry that some group has
        not both read and acknowledged.
        """
        if maxlen is None and minid is None:
            raise DataError("XTRIM needs maxlen or minid")
        cdef Request request = self.begin(XTRIM)
        request.add(name)
        add_trim_strategy(request, maxlen, minid, approximate)
        request.add(minid if maxlen is None else maxlen)
        if limit is not None:
            add_option(request, "LIMIT", limit)
        if ref_policy is not None:
            add_policy(request, ref_policy, "XTRIM ref_policy")
        return self.finish(request, None)

    def xcfgset(self, name, idmp_duration=None, idmp_maxsize=None):
        """Set how long `xadd` remembers idempotency tokens, and how many for each producer.

        `idmp_duration` is 1 to 86,400 seconds and `idmp_maxsize` 1 to 10,000; both start at 100.
        Changing either forgets every token of the stream.
        """
        if idmp_duration is None and idmp_maxsize is None:
            raise DataError("XCFGSET needs idmp_duration or idmp_maxsize")
        cdef Request request = self.begin(XCFGSET)
        request.add(name)
        # redis-py's upper bounds are not the server's, so those are left to the command.
        if idmp_duration is not None:
            add_int(request, "IDMP-DURATION", idmp_duration, 1, "XCFGSET idmp_duration")
        if idmp_maxsize is not None:
            add_int(request, "IDMP-MAXSIZE", idmp_maxsize, 1, "XCFGSET idmp_maxsize")
        return self.finish(request, None)

    def xinfo_stream(self, name, full=False):
        """Return a dict of the stream's counters, and its first and last entry.

        With `full` it has the first ten entries, and each group with its consumers and first ten
        pending IDs.
        """
        cdef Request request = self.begin(XINFO_STREAM)
        request.add(name)
        if not full:
            return self.finish(request, None)
        request.add_word("FULL")
        return self.finish(request, full_stream_info)


# Up to the threshold, which redis-py checks in XADD but not in XTRIM.
cdef int add_idempotency(Request request, idmpauto, idmp, id) except -1:
    if idmpauto is not None and idmp is not None:
        raise DataError("idmpauto and idmp cannot be given together")
    if id != "*":
        refuse("the id of an idempotent XADD", "'*'", id)
    if idmp is None:
        return add_option(request, "IDMPAUTO", idmpauto)
    if not isinstance(idmp, tuple) or len(idmp) != 2:
        refuse("XADD idmp", "a tuple (producer, token)", idmp)
    request.add_word("IDMP")
    return request.add_each(idmp)
