"""What a rule is given: one command's arguments, the transaction, and where to answer."""

from libc.stdint cimport int64_t

from rstream._engine.core cimport (
    rs_arena, rs_buf, rs_error, rs_id, rs_reply, rs_slice, rs_status, rs_txn,
)


# One client's MULTI and WATCH. All zeros is a new one.
ctypedef struct Session:
    bint in_multi
    bint doomed  # a command was refused while being queued
    bint ending  # see session_settle()
    rs_buf queue, watches
    rs_arena arena
    const char *server_info  # what a server adds to those two sections of INFO; or NULL
    const char *clients_info


ctypedef struct Taking:  # see handing_back.pyx
    Taking *previous
    rs_slice key, group, consumer
    rs_id cursor  # the group's, before
    int64_t entries_read  # likewise
    int64_t time
    bint no_ack
    rs_id *ids
    size_t count


ctypedef struct Call:
    rs_slice *argv  # argv[0] is the command's name; a blocking read may rewrite its `$`
    size_t argc
    rs_txn *txn
    rs_reply *reply
    rs_arena *arena  # scratch, which lasts over all attempts at the call
    rs_error *err
    Session *session  # NULL if the caller keeps no state
    int protocol  # 2 or 3, by which MAXSIZE counts
    bint may_block
    Taking **takings  # if not NULL, XREADGROUP lists there the new entries that it delivers

    # A read that has nothing yet sets the three below and returns RS_BLOCKED with no reply. It is
    # run again, with `resumed`, when its wake slot has news and when the alarm comes. If the
    # timeout passes first, the caller answers with a null array.
    bint resumed
    int64_t timeout  # milliseconds from the first attempt; 0 for none
    int64_t alarm  # the Unix time in ms at which CLAIM may find something; 0 for none
    unsigned wake_slot


ctypedef rs_status (*Rule)(Call *call) noexcept nogil


ctypedef struct Command:
    const char *name  # as Redis's errors spell it: "xadd", "xgroup|create"
    size_t word_size  # of the name, up to any "|"
    int arity  # as in Redis: counts the name, and is negative for "at least"
    bint writes  # likely to have effects, so worth taking the store lock from the start
    Rule rule
