/* handle.h: the inside of rs_db, for the files of this directory.
 *
 * A handle has two background threads, so that a long checkpoint delays no sync and no timer. The
 * keeper does what is due by the clock; the compactor seals nodes, makes and adopts checkpoints,
 * and frees flushed streams.
 *
 * Locks are taken in this order: closer, compaction, mutex, the store lock, then any other. */
#ifndef RS_HANDLE_H
#define RS_HANDLE_H

#include "base/thread.h"
#include "db/line.h"
#include "state/reseal.h"

struct rs_db {
    pthread_mutex_t mutex; /* guards what follows, down to the next comment */
    rs_txn txn;
    rs_disk *disk;        /* NULL in memory */
    rs_state *memory;     /* NULL on disk, and after a transaction has failed half-way */
    rs_shared *shared;    /* set before the first job runs */
    void *shared_block;   /* which holds it, in memory */
    int64_t alarm;        /* the time of the timer that the keeper knows of, or INT64_MAX */
    uint64_t reviewed_at; /* the journal's offset, or the queue's size, at the last review */
    int64_t pause_us;     /* to be served by the next job, while the compactor lags */
    rs_line line;
    rs_radix held; /* of rs_name; see rs_db_hold() */
    rs_error notice;
    _Atomic bool has_notice;

    /* The handle takes no jobs from the application; then, none at all. */
    _Atomic bool closing, closed;
    pthread_mutex_t closer; /* held throughout rs_db_close() */

    pthread_mutex_t compaction; /* held while sealing, checkpointing or closing */
    rs_thread keeper, compactor;
    struct {
        rs_position end;
        int64_t changed_at, synced_at, retry_at; /* steady microseconds */
        uint64_t checkpoint;
    } watch;                   /* the keeper's */
    _Atomic bool idle;         /* nothing has been written for a while */
    int64_t retry_at, backoff; /* the compactor's, after a failure; steady microseconds */
    rs_reseal *reseal;
    int64_t worked_at;
    uint64_t churned_bytes; /* freed by the compactor since the heap was last trimmed */

    struct rs_db *previous, *next; /* among all handles, for fork() */
    bool fork_holds_compaction;
};

/* Initialises every lock and thread: at open, and in a forked child. */
void rs_db_init_threading(rs_db *db);

/* Spins briefly before it sleeps, since the mutex is rarely held for long. */
void rs_db_lock(rs_db *db);

static inline void rs_db_unlock(rs_db *db) {
    pthread_mutex_unlock(&db->mutex);
}

/* With the mutex. */
void rs_db_post_notice(rs_db *db, const rs_error *notice);

/* rs_db_run() for the handle's own work: it goes on while closing, and is never slowed. */
RS_MUST_CHECK rs_status rs_db_run_inside(rs_db *db, rs_job *job, rs_error *err);

/* ---- fork.c ---- */

void rs_db_register(rs_db *db);
void rs_db_unregister(rs_db *db);

/* ---- presence.c ---- */

/* Empties the list of held names, whose locks have gone with the descriptor. */
void rs_db_forget_held(rs_db *db);

/* ---- keeper.c ---- */

int64_t rs_keeper_job(void *db);

/* ---- compactor.c ---- */

int64_t rs_compactor_job(void *db);

enum { RS_REVIEW_BYTES = 64 << 10 };

/* With the mutex, once so much more is waiting: whether there is work for the compactor. Sets
 * `pause_us`. */
bool rs_compactor_review(rs_db *db);

/* With the compaction lock: finishes what is due, and frees what the compactor holds. */
void rs_compactor_finish(rs_db *db, bool joined);

/* ---- checkpointer.c ---- */

typedef enum { RS_WHEN_BUSY, RS_WHEN_IDLE, RS_WHEN_ANYTHING } rs_urgency;

/* These two with the mutex. */
bool rs_checkpoint_is_due(const rs_replica *replica, rs_urgency urgency);
uint64_t rs_checkpoint_threshold(const rs_replica *replica, rs_urgency urgency);

/* With the compaction lock: moves the handle onto a checkpoint newer than its own, then makes one
 * if that is due. RS_BUSY while another handle is making one. */
RS_MUST_CHECK rs_status rs_checkpoint_if_due(rs_db *db, rs_urgency urgency, rs_error *err);

#endif
