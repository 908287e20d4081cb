"""redis-py's methods for consumer groups."""

from libc.stdint cimport INT64_MIN

from rstream._engine.parameters cimport (
    add_id_block,
    add_ids,
    add_int,
    add_option,
    add_policy,
    add_read_options,
    add_streams,
    add_unsigned,
    refuse,
    required_command,
    sole_id_array,
)
from rstream._engine.pending_shapes cimport pending_rows, pending_summary
from rstream._engine.request cimport Request
from rstream._engine.rules.acking cimport xack_array
from rstream._engine.rules.call cimport Command
from rstream._engine.stream_commands cimport StreamCommands

from rstream._engine.shapes import claimed_ids
from rstream._errors import DataError

cdef const Command *XACK = required_command("xack")
cdef const Command *XACKDEL = required_command("xackdel")
cdef const Command *XAUTOCLAIM = required_command("xautoclaim")
cdef const Command *XCLAIM = required_command("xclaim")
cdef const Command *XGROUP_CREATE = required_command("xgroup|create")
cdef const Command *XGROUP_CREATECONSUMER = required_command("xgroup|createconsumer")
cdef const Command *XGROUP_DELCONSUMER = required_command("xgroup|delconsumer")
cdef const Command *XGROUP_DESTROY = required_command("xgroup|destroy")
cdef const Command *XGROUP_SETID = required_command("xgroup|setid")
cdef const Command *XINFO_CONSUMERS = required_command("xinfo|consumers")
cdef const Command *XINFO_GROUPS = required_command("xinfo|groups")
cdef const Command *XNACK = required_command("xnack")
cdef const Command *XPENDING = required_command("xpending")
cdef const Command *XREADGROUP = required_command("xreadgroup")
cdef Command XACK_ARRAY = Command("xack", len("xack"), 4, True, xack_array)


cdef class GroupCommands(StreamCommands):
    def xgroup_create(self, name, groupname, id="$", mkstream=False, entries_read=None):
        """Create a group that will be given the entries above `id`: "0" for all, "$" for new ones.

        The stream must exist, unless `mkstream`. `entries_read` is how many entries were ever
        added up to `id`, from which the group's lag is reckoned.
        """
        cdef Request request = begin_on_group(self, XGROUP_CREATE, name, groupname)
        request.add(id)
        if mkstream:
            request.add_word("MKSTREAM")
        if entries_read is not None:
            add_option(request, "ENTRIESREAD", entries_read)
        return self.finish(request, bool)

    def xgroup_setid(self, name, groupname, id, entries_read=None):
        """Move the group to `id`, as in `xgroup_create`. What is pending stays so."""
        cdef Request request = begin_on_group(self, XGROUP_SETID, name, groupname)
        request.add(id)
        if entries_read is not None:
            add_option(request, "ENTRIESREAD", entries_read)
        return self.finish(request, bool)

    def xgroup_destroy(self, name, groupname):
        """Delete the group, with its consumers and pending list, and return whether it existed."""
        return self.finish(begin_on_group(self, XGROUP_DESTROY, name, groupname), bool)

    def xgroup_createconsumer(self, name, groupname, consumername):
        """Create a consumer ahead of its first read. Return 1, or 0 if it existed."""
        cdef Request request = begin_on_group(self, XGROUP_CREATECONSUMER, name, groupname)
        request.add(consumername)
        return self.finish(request, None)

    def xgroup_delconsumer(self, name, groupname, consumername):
        """Delete a consumer and return how many entries it had pending. Nobody can claim those."""
        cdef Request request = begin_on_group(self, XGROUP_DELCONSUMER, name, groupname)
        request.add(consumername)
        return self.finish(request, None)

    def xreadgroup(
        self,
        groupname,
        consumername,
        streams,
        count=None,
        block=None,
        noack=False,
        claim_min_idle_time=None,
        max_count=None,
        max_size=None,
    ):
        """Read as a member of a group. The result, limits and `block` are those of `xread`.

        The ID ">" asks for entries that the group has not been given yet. They become pending for
        this consumer until `xack`, unless `noack`. Any other ID asks for the consumer's own pending
        entries above it, and never waits; one that has been deleted comes with no fields.

        With `claim_min_idle_time`, a ">" read first takes over the entries that have been pending
        for so many milliseconds, and each entry is `(id, fields, idle, earlier deliveries)`.
        """
        cdef Request request = self.begin(XREADGROUP)
        request.add_word("GROUP")
        request.add(groupname)
        request.add(consumername)
        add_read_options(request, count, block, max_count, max_size)
        if noack:
            request.add_word("NOACK")
        if claim_min_idle_time is not None:
            add_int(request, "CLAIM", claim_min_idle_time, 0, "XREADGROUP claim_min_idle_time")
        add_streams(request, streams)
        return self.finish(request, None)

    def xack(self, name, groupname, *ids):
        """Take entries off the group's pending list, and return how many were on it.

        In place of the IDs it takes one array of them, such as a `ColumnBatch`'s `ids`.
        """
        array = sole_id_array(ids)
        cdef const Command *command = XACK if array is None else &XACK_ARRAY
        cdef Request request = begin_on_group(self, command, name, groupname)
        if array is None:
            request.add_each(ids)
        else:
            request.add(array.tobytes())
        return self.finish(request, None)

    def xackdel(self, name, groupname, *ids, ref_policy="KEEPREF"):
        """Acknowledge entries, delete them as `xdelex` does, and return a number for each ID.

        It is 1 if the entry is gone, -1 if it was not pending, and 2 if "ACKED" kept it.
        """
        cdef Request request = begin_on_group(self, XACKDEL, name, groupname)
        add_policy(request, ref_policy, "XACKDEL ref_policy")
        add_id_block(request, ids, "XACKDEL")
        return self.finish(request, None)

    def xnack(self, name, groupname, mode, *ids, retrycount=None, force=False):
        """Give pending entries back, for any consumer to claim at once. Return how many.

        The delivery count falls by one ("SILENT"), stays ("FAIL") or becomes 2**63 - 1 ("FATAL"),
        unless `retrycount` sets it. `force` also releases existing entries that were not pending.
        """
        if mode not in ("SILENT", "FAIL", "FATAL"):
            refuse("XNACK mode", "'SILENT', 'FAIL' or 'FATAL'", mode)
        cdef Request request = begin_on_group(self, XNACK, name, groupname)
        request.add(mode)
        add_id_block(request, ids, "XNACK")
        if retrycount is not None:
            add_unsigned(request, "RETRYCOUNT", retrycount, "XNACK retrycount")
        if force:
            request.add_word("FORCE")
        return self.finish(request, None)

    def xpending(self, name, groupname):
        """Return a dict of the pending entries' number, "min" and "max" ID, and "consumers"."""
        return self.finish(begin_on_group(self, XPENDING, name, groupname), pending_summary())

    def xpending_range(self, name, groupname, min, max, count, consumername=None, idle=None):
        """Return a dict for each of up to `count` pending entries from `min` to `max`.

        It has "message_id", "consumer", "time_since_delivered" and "times_delivered". Only the
        entries of `consumername` are listed, and only those `idle` for so many milliseconds.
        """
        if min is None and max is None and count is None and consumername is None and idle is None:
            return self.xpending(name, groupname)
        if min is None or max is None or count is None:
            raise DataError("XPENDING needs all of min, max and count to list entries")
        cdef Request request = begin_on_group(self, XPENDING, name, groupname)
        if idle is not None:
            add_unsigned(request, "IDLE", idle, "XPENDING idle")
        request.add(min)
        request.add(max)
        add_unsigned(request, NULL, count, "XPENDING count")
        if consumername is not None:
            request.add(consumername)
        return self.finish(request, pending_rows())

    def xclaim(
        self,
        name,
        groupname,
        consumername,
        min_idle_time,
        message_ids,
        idle=None,
        time=None,
        retrycount=None,
        force=False,
        justid=False,
    ):
        """Take over those of `message_ids` that have been pending for `min_idle_time` milliseconds.

        Return the entries and raise their delivery counts; with `justid`, return only their IDs
        and leave the counts. A deleted entry is dropped from the pending list instead.

        `idle` (milliseconds ago) or `time` (Unix milliseconds) back-dates the delivery, and
        `retrycount` sets the count. `force` also takes existing entries that were not pending.
        """
        cdef bint is_list = isinstance(message_ids, (list, tuple))
        if not (message_ids if is_list else sole_id_array((message_ids,)) is not None):
            refuse("XCLAIM message_ids", "a non-empty list or tuple", message_ids)
        cdef Request request = begin_on_group(self, XCLAIM, name, groupname)
        request.add(consumername)
        add_int(request, NULL, min_idle_time, 0, "XCLAIM min_idle_time")
        add_ids(request, tuple(message_ids) if is_list else (message_ids,))
        if idle is not None:
            add_int(request, "IDLE", idle, INT64_MIN, "XCLAIM idle")
        if time is not None:
            add_int(request, "TIME", time, INT64_MIN, "XCLAIM time")
        if retrycount is not None:
            add_int(request, "RETRYCOUNT", retrycount, INT64_MIN, "XCLAIM retrycount")
        if force:
            add_flag(request, "FORCE", force, "XCLAIM force")
        if justid:
            add_flag(request, "JUSTID", justid, "XCLAIM justid")
        return self.finish(request, None)

    def xautoclaim(
        self, name, groupname, consumername, min_idle_time, start_id="0-0", count=None, justid=False
    ):
        """Do as `xclaim` for up to `count` (100 by default) pending entries from `start_id` on.

        Return `[next start_id, entries, IDs found deleted]`; the search is over when the first is
        "0-0". With `justid`, return only the list of claimed IDs.
        """
        cdef Request request = begin_on_group(self, XAUTOCLAIM, name, groupname)
        request.add(consumername)
        add_unsigned(request, NULL, min_idle_time, "XAUTOCLAIM min_idle_time")
        request.add(start_id)
        if count is not None:
            add_unsigned(request, "COUNT", count, "XAUTOCLAIM count")
        if not justid:
            return self.finish(request, None)
        request.add_word("JUSTID")
        return self.finish(request, claimed_ids)

    def xinfo_groups(self, name):
        """Return a dict for each group. Its "lag" is None where deletions make that unknown."""
        cdef Request request = self.begin(XINFO_GROUPS)
        request.add(name)
        return self.finish(request, None)

    def xinfo_consumers(self, name, groupname):
        """Return a dict for each consumer of the group.

        "idle" is the milliseconds since it last tried to read or claim, and "inactive" those since
        an entry last became pending for it, or -1.
        """
        return self.finish(begin_on_group(self, XINFO_CONSUMERS, name, groupname), None)


cdef inline Request begin_on_group(GroupCommands self, const Command *command, name, groupname):
    cdef Request request = self.begin(command)
    request.add(name)
    request.add(groupname)
    return request


cdef int add_flag(Request request, const char *word, value, str label) except -1:
    if value is not True:
        refuse(label, "a bool", value)
    return request.add_word(word)
