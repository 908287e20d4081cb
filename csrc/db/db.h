/* db.h: a handle on a store, in memory or on disk. Any number of threads may share it.
 *
 * All access is a job: a function that reads the state and calls effects, run with the handle's
 * mutex and, if it writes, the store lock. Its effects are committed as one frame.
 *
 *     rs_db_try or rs_db_run     until it is not RS_BUSY
 *     rs_db_await                if RS_BLOCKED; then run the job again
 *     rs_db_sync                 if not rs_db_is_settled; only then may the result be shown
 *
 * No function waits longer than about 100 ms for another process, so the caller can attend to
 * signals. A handle survives fork(): the child's copy joins the store anew on its first job. */
#ifndef RS_DB_H
#define RS_DB_H

#include "db/effect.h"
#include "disk/disk.h"

enum { RS_LONGEST_WAIT_US = 100000 };

typedef struct rs_db rs_db;

/* Everything but `run` may be left zero. */
typedef struct rs_job {
    /* May be called several times; only the last call counts. Its effects are committed if it
     * returns RS_OK, RS_REFUSED or RS_BLOCKED, and otherwise undone. */
    rs_status (*run)(struct rs_job *job, rs_txn *txn);
    bool writes;       /* take the store lock from the start */
    bool skips_timers; /* for upkeep, which must work on a disk too full for their records */
    /* Once blocked, it stands in line until rs_db_leave_line(). A thread that writes through this
     * handle then runs it straight after its own job, in order of arrival, as Redis would. The next
     * rs_db_try() or rs_db_run() of the job returns the outcome. */
    bool stands_in_line;
    unsigned wake_slot; /* set by `run` with RS_BLOCKED */

    /* After RS_BLOCKED: the slot's word, and what it holds until there is news. Unlike `wake_slot`,
     * these are left alone by a thread that runs the job in line. */
    _Atomic uint32_t *wake_word;
    uint32_t wake_value;
    rs_position position; /* the end of the history that the job has seen or written */

    struct {
        bool standing, served;
        _Atomic uint32_t turn;
        rs_status outcome;
        rs_error *err;
        uint64_t arrival;
        struct rs_job *previous, *next, *next_due;
    } line;             /* private; see line.h */
    int64_t full_since; /* private */
} rs_job;

static inline void rs_job_init(rs_job *job, rs_status (*run)(rs_job *, rs_txn *), bool writes) {
    *job = (rs_job){.run = run, .writes = writes};
}

/* `path` is NULL for a store in memory. The first job opens or creates the store's files. */
RS_MUST_CHECK rs_status rs_db_open(const char *path, rs_sync_mode mode, rs_db **out, rs_error *err);

/* Syncs, finishes a checkpoint that is due, and lets go of the files. Later jobs get RS_CLOSED, and
 * blocked readers are woken. It is closed even if this fails. Accepts a closed handle. */
RS_MUST_CHECK rs_status rs_db_close(rs_db *db, rs_error *err);

/* Closes it if need be. No other thread may be using it. */
void rs_db_free(rs_db *db);

/* Runs the job if that takes no waiting and little work. Otherwise RS_BUSY, with nothing done. */
RS_MUST_CHECK rs_status rs_db_try(rs_db *db, rs_job *job, rs_error *err);
RS_MUST_CHECK rs_status rs_db_run(rs_db *db, rs_job *job, rs_error *err);

/* Sleeps until a blocked job may have something to read, which it returns, or for the time given.
 */
bool rs_db_await(rs_db *db, rs_job *job, int64_t microseconds);

/* The wake slots of any number of blocked jobs that do not stand in line, for one thread to wait on
 * while another changes the set. All zeros is empty. */
typedef struct {
    _Atomic unsigned count; /* of slots */
    _Atomic uint64_t slots[RS_WAKE_SLOTS / 64];
    _Atomic uint32_t values[RS_WAKE_SLOTS]; /* the `wake_value` of each slot's first job */
} rs_watch;

/* A waiting thread may miss news from before this call, so ask rs_db_news() after it. */
static inline void rs_watch_add(rs_watch *watch, const rs_job *job) {
    unsigned slot = job->wake_slot;
    if (watch->slots[slot / 64] >> slot % 64 & 1) return;
    watch->values[slot] = job->wake_value;
    watch->slots[slot / 64] |= 1ull << slot % 64;
    watch->count++;
}

/* The slot must be watched. */
static inline void rs_watch_remove(rs_watch *watch, unsigned slot) {
    watch->slots[slot / 64] &= ~(1ull << slot % 64);
    watch->count--;
}

/* The first watched slot from `from` on whose jobs may have something to read, or RS_NO_SLOT.
 * Takes no lock. */
int rs_db_news(const rs_db *db, const rs_watch *watch, unsigned from);

/* Sleeps until there is such news, which it returns, or gives up early. Some job must have been
 * blocked on this handle before. */
bool rs_db_await_news(rs_db *db, const rs_watch *watch);

/* Ends a job's standing in line. Returns whether it was served there. */
bool rs_db_leave_line(rs_db *db, rs_job *job);

/* Whether the sync mode allows a result at this position to be shown. Position 0 is that of a
 * result that no job made, and needs no files to be open. */
bool rs_db_is_settled(const rs_db *db, rs_position position);
RS_MUST_CHECK rs_status rs_db_sync(rs_db *db, rs_position position, rs_error *err);

/* Makes a checkpoint now, if anything was written since the last, or seals what is waiting in
 * memory. RS_BUSY while another handle is checkpointing. */
RS_MUST_CHECK rs_status rs_db_compact(rs_db *db, rs_error *err);

/* A job's `run` that reads the whole store and verifies every checksum and invariant. */
RS_MUST_CHECK rs_status rs_db_verify(rs_job *job, rs_txn *txn);

/* Proof of life, for use inside a job. A name is held by one handle at a time, until that releases
 * it, closes or dies. `*taken` is false if it is held already, even by this handle. */
RS_MUST_CHECK rs_status rs_db_hold(rs_db *db, rs_slice name, bool *taken, rs_error *err);
void rs_db_release(rs_db *db, rs_slice name);
RS_MUST_CHECK rs_status rs_db_is_held(rs_db *db, rs_slice name, bool *held, rs_error *err);

/* Takes the latest thing that the handle has to tell the application's log, if there is one.
 * It is enough to ask after rs_db_try() has been RS_BUSY, and after opening and closing. */
bool rs_db_take_notice(rs_db *db, rs_error *out);

#endif
