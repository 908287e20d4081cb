/* control.h: the memory that a store's handles share, and the locks between them.
 *
 * The control file holds nothing that lasts: the first opener resets it. Locks on its bytes belong
 * to the open file, so the kernel ends them when a process dies, whatever its PID or namespace:
 *
 *   byte 0       held while opening
 *   byte 1       held by the one checkpointer
 *   byte 2 on    slots: each handle holds one for as long as it is open, as proof of life
 *   from 2^61    names that the application holds, by their hash
 *
 * The store lock is a word that names its owner's slot, so taking it is one atomic operation. A
 * waiter that can lock the owner's slot knows that the owner is dead, and clears the word; what the
 * owner wrote and did not publish is then overwritten. A live owner is never displaced.
 *
 * All threads of a handle share its slot. The handle's mutex orders them. */
#ifndef RS_CONTROL_H
#define RS_CONTROL_H

#include "disk/baton.h"
#include "disk/latency.h"
#include "state/state.h"

/* A place in the history: the low bits of a journal's number, then an offset in it. */
typedef uint64_t rs_position;
enum { RS_OFFSET_BITS = 36, RS_CONTROL_SIZE = 4096 };

static inline rs_position rs_position_at(uint64_t journal, uint64_t offset) {
    return journal << RS_OFFSET_BITS | offset;
}

static inline uint64_t rs_position_offset(rs_position position) {
    return position & ((1ull << RS_OFFSET_BITS) - 1);
}

/* The journal's whole number, from any other that is within 2^27 of it. */
static inline uint64_t rs_position_journal(rs_position position, uint64_t nearby) {
    return nearby + (uint64_t)((int64_t)(position - rs_position_at(nearby, 0)) >> RS_OFFSET_BITS);
}

static inline bool rs_position_before(rs_position a, rs_position b) {
    return (int64_t)(a - b) < 0;
}

/* Each group of members has a cache line of its own. */
typedef struct {
    uint32_t version;        /* of this layout */
    _Atomic uint32_t failed; /* the errno of a failed journal sync, which stops every handle */
    /* A checkpointer has found that the store would not open again, so it takes no more writes. */
    _Atomic uint32_t damaged;
    uint64_t store;                   /* its identity */
    _Atomic uint64_t checkpoint;      /* the number of the journal that follows the checkpoint */
    _Atomic uint64_t last_number;     /* given to a file */
    _Atomic uint32_t checkpointing;   /* left set by a checkpointer that dies */
    _Atomic uint32_t reserve_is_lent; /* to the checkpointer; likewise */
    _Atomic int64_t swept_at;         /* when obsolete files last went; steady microseconds */

    _Alignas(128) _Atomic uint32_t lock; /* 0, or twice the owner's slot, plus 1 if others wait */
    _Atomic rs_position end;             /* of the published frames; moved under the lock */
    rs_position zeroed;                  /* how far zeros were written ahead; under the lock */

    _Alignas(128) _Atomic rs_position synced;
    _Atomic rs_position marked, durably_marked;
    _Atomic int64_t marked_at; /* steady microseconds */

    _Alignas(128) rs_baton baton;

    _Alignas(128) rs_latencies syncs; /* of the journal's frames, by any handle */

    /* Odd while a reader waits on it. Changed only under the lock, but see rs_db_await_news(). */
    _Alignas(128) _Atomic uint32_t wake[RS_WAKE_SLOTS];

    char damage[1024]; /* the message, once `damaged` is set */
} rs_shared;

/* All zeros is a handle that has not joined. */
typedef struct {
    rs_shared *shared;
    rs_file locks; /* never mapped: a mapping would keep its locks alive */
    uint32_t slot;
} rs_control;

/* Takes the opening lock (RS_BUSY if another has it) and a slot. If no other slot is held it sets
 * `*first` and zeroes the shared memory, which the caller then fills in. Whatever the outcome, the
 * caller ends with rs_control_admit_others() or rs_control_leave(). */
RS_MUST_CHECK rs_status rs_control_join(rs_control *control, const rs_dir *dir, bool *first,
                                        rs_error *err);
void rs_control_admit_others(rs_control *control);

/* Gives up the slot. The memory stays mapped, for threads that still wait on it. */
void rs_control_leave(rs_control *control);
/* In a forked child: lets go of the descriptor, and leaves the parent's locks as they are. */
void rs_control_disown(rs_control *control);
void rs_control_unmap(rs_control *control);

static inline bool rs_control_try_lock(rs_control *control) {
    uint32_t free = 0;
    return atomic_compare_exchange_strong_explicit(&control->shared->lock, &free, 2 * control->slot,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void rs_control_unlock(rs_control *control) {
    if (atomic_exchange_explicit(&control->shared->lock, 0, memory_order_release) & 1)
        rs_os_wake(&control->shared->lock, INT32_MAX);
}

/* With the handle's mutex: frees the lock if its owner is dead. */
RS_MUST_CHECK rs_status rs_control_bury_owner(rs_control *control, rs_error *err);

/* Without the mutex: sleeps until the lock may be free. */
void rs_control_await_lock(rs_shared *shared, int64_t microseconds);

/* Whether no other handle has the store open. */
bool rs_control_is_alone(const rs_control *control);

/* RS_BUSY if another handle holds the name with this hash. */
RS_MUST_CHECK rs_status rs_control_hold(rs_control *control, uint64_t hash, rs_error *err);
void rs_control_release(rs_control *control, uint64_t hash);
RS_MUST_CHECK rs_status rs_control_is_held(const rs_control *control, uint64_t hash, bool *by_other,
                                           rs_error *err);

/* RS_BUSY if another handle is checkpointing. */
RS_MUST_CHECK rs_status rs_control_lock_checkpoint(rs_control *control, rs_error *err);
void rs_control_unlock_checkpoint(rs_control *control);

#endif
