/* effect.h: all the ways in which a rule can change a store.
 *
 * Each effect writes records into the transaction's frame and applies them at once, so the rule
 * sees the result. An effect makes no decision and checks nothing: the rule has done that. It ends
 * the use of every rs_place and rs_pending_walk, and of pointers to whatever it removes.
 *
 * A rule that gets anything but RS_OK returns that status as it is. RS_NEED_LOCK and RS_FULL make
 * the whole call run again, so a rule keeps nothing from an attempt. A rule refuses (RS_REFUSED)
 * only before its first effect. */
#ifndef RS_EFFECT_H
#define RS_EFFECT_H

#include "base/os.h"
#include "state/state.h"

/* One attempt at a command or a MULTI; see db.h. */
typedef struct {
    rs_state *state;
    rs_error *err;
    int64_t now; /* see rs_now() */
    bool writer; /* holds the store lock */
    /* The rest is private. */
    bool changed; /* the state is ahead of the journal */
    rs_clock clock;
    rs_buf frame;
    size_t applied;       /* how much of the frame */
    rs_buf inserts;       /* the values of lone rows, which the frame leaves out */
    size_t inserted;      /* their bytes */
    struct rs_disk *disk; /* NULL in memory */
} rs_txn;

/* Unix milliseconds, read once per transaction. */
static inline int64_t rs_now(rs_txn *txn) {
    return txn->now ? txn->now : (txn->now = rs_clock_ms(&txn->clock));
}

/* For the end of a frame, whether or not it was written. */
void rs_txn_drop_inserts(rs_txn *txn);

/* ---- Keys ---- */

RS_MUST_CHECK rs_status rs_effect_create(rs_txn *txn, rs_slice key, rs_stream **out);
RS_MUST_CHECK rs_status rs_effect_drop(rs_txn *txn, rs_stream *stream);
RS_MUST_CHECK rs_status rs_effect_flush(rs_txn *txn);
/* These two replace a stream that `key` has. It is not the stream's own key. */
RS_MUST_CHECK rs_status rs_effect_rename(rs_txn *txn, rs_stream *stream, rs_slice key);
RS_MUST_CHECK rs_status rs_effect_copy(rs_txn *txn, rs_stream *stream, rs_slice key);
/* `at` is in the future, or 0 for never. Expired keys are gone before any rule runs. */
RS_MUST_CHECK rs_status rs_effect_expire(rs_txn *txn, rs_stream *stream, int64_t at);

/* ---- Entries ---- */

/* `pairs` is name, value, name, value... If `*stream` is NULL, it is created under `key` and set.
 * Sets last-generated-id and raises entries-added. RS_INVALID past the limits in entry.h. */
RS_MUST_CHECK rs_status rs_effect_add(rs_txn *txn, rs_slice key, rs_stream **stream, rs_id id,
                                      const rs_slice *pairs, size_t fields);
/* The same for a valid row, packed already, and a stream that exists. About `following` bytes of
 * rows come after it. */
RS_MUST_CHECK rs_status rs_effect_add_row(rs_txn *txn, rs_stream *stream, const rs_row *row,
                                          size_t following);
/* The same for a lone node (see rows.h) that no log has. */
RS_MUST_CHECK rs_status rs_effect_add_lone(rs_txn *txn, rs_stream *stream, rs_id id,
                                           rs_block *block);
/* The same for all the entries of a sealed node, whose IDs are above the stream's last. */
RS_MUST_CHECK rs_status rs_effect_add_node(rs_txn *txn, rs_stream *stream, rs_slice node);
/* Makes sure that so many more bytes of additions will fit, so that a long run of them fails before
 * the first and not in the middle, which is costly to undo. */
RS_MUST_CHECK rs_status rs_effect_reserve(rs_txn *txn, size_t bytes, size_t lone_bytes);
/* Removes every entry up to and including `id`. */
RS_MUST_CHECK rs_status rs_effect_trim(rs_txn *txn, rs_stream *stream, rs_id id);
/* Removes existing entries. With `mark`, raises max-deleted-entry-id to the highest of them. */
RS_MUST_CHECK rs_status rs_effect_delete(rs_txn *txn, rs_stream *stream, const rs_id *ids, size_t n,
                                         bool mark);
RS_MUST_CHECK rs_status rs_effect_set_id(rs_txn *txn, rs_stream *stream, rs_id last_id,
                                         int64_t entries_added, rs_id max_deleted_id);

/* ---- Groups ---- */

RS_MUST_CHECK rs_status rs_effect_create_group(rs_txn *txn, rs_stream *stream, rs_slice name,
                                               rs_id cursor, int64_t entries_read);
RS_MUST_CHECK rs_status rs_effect_drop_group(rs_txn *txn, rs_stream *stream, rs_group *group);
RS_MUST_CHECK rs_status rs_effect_set_cursor(rs_txn *txn, rs_stream *stream, rs_group *group,
                                             rs_id cursor, int64_t entries_read);
/* It is seen now, and has never been active. */
RS_MUST_CHECK rs_status rs_effect_create_consumer(rs_txn *txn, rs_stream *stream, rs_group *group,
                                                  rs_slice name, rs_consumer **out);
/* Its pending entries go with it. */
RS_MUST_CHECK rs_status rs_effect_drop_consumer(rs_txn *txn, rs_stream *stream, rs_group *group,
                                                rs_consumer *consumer);
/* Sets seen-time, and with `active` also active-time, to now. Writes nothing if they are so. */
RS_MUST_CHECK rs_status rs_effect_see(rs_txn *txn, rs_stream *stream, rs_group *group,
                                      rs_consumer *consumer, bool active);
/* As rs_pending_set(), and nothing else. A NULL consumer releases the entries, with time 0. */
RS_MUST_CHECK rs_status rs_effect_deliver(rs_txn *txn, rs_stream *stream, rs_group *group,
                                          rs_consumer *consumer, const rs_id *ids, size_t n,
                                          int64_t time, int64_t count);
/* Skips IDs that are not pending; `group->pending.count` tells how many were. */
RS_MUST_CHECK rs_status rs_effect_ack(rs_txn *txn, rs_stream *stream, rs_group *group,
                                      const rs_id *ids, size_t n);

/* ---- Idempotent producers ---- */

/* Forgets all receipts. */
RS_MUST_CHECK rs_status rs_effect_idmp_configure(rs_txn *txn, rs_stream *stream, int64_t duration,
                                                 int64_t max_size);
/* Remembers a new iid, forgets the producer's oldest past max_size, and raises iids-added. */
RS_MUST_CHECK rs_status rs_effect_idmp_remember(rs_txn *txn, rs_stream *stream, rs_slice producer,
                                                rs_slice iid, rs_id id);
/* Raises iids-duplicates. */
RS_MUST_CHECK rs_status rs_effect_idmp_repeat(rs_txn *txn, rs_stream *stream);

/* Forgets receipts from the front of each list while their ID is at or below `ms`. */
RS_MUST_CHECK rs_status rs_effect_idmp_forget(rs_txn *txn, rs_stream *stream, uint64_t ms);

/* ---- Retention and delay ---- */

/* With no limit at all, the stream has no retention. */
RS_MUST_CHECK rs_status rs_effect_set_retention(rs_txn *txn, rs_stream *stream,
                                                const rs_limits *limits);
/* The entry has passed rs_check_entry(), and `due` is positive. */
RS_MUST_CHECK rs_status rs_effect_delay(rs_txn *txn, rs_stream *stream, int64_t due,
                                        const rs_slice *pairs, size_t fields);
/* Moves the delayed entry that is due first into the stream. */
RS_MUST_CHECK rs_status rs_effect_admit_delayed(rs_txn *txn, rs_stream *stream, rs_id id);

#endif
