/* Keeps every handle usable on both sides of fork().
 *
 * The fork waits until no thread is inside a job, so the child's copy of each state is whole. The
 * child has none of the other threads: it makes its locks anew, and abandons whatever a compactor
 * was holding. It closes its copy of the descriptor that holds the parent's slot, which would
 * otherwise keep a dead parent looking alive, and lets go of the files, whose space a child that
 * never uses the store would otherwise hold. */
#include "db/handle.h"

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static rs_db *handles;

enum { CHECKPOINT_PATIENCE_US = 1000000, POLL_US = 200 };

/* The files that a checkpoint in progress has open would stay open in the child. The wait is
 * bounded, since the checkpoint may itself be waiting for a stalled process. */
static bool await_checkpoint(rs_db *db, int64_t deadline) {
    while (pthread_mutex_trylock(&db->compaction)) {
        if (rs_os_steady_us() >= deadline) return false;
        rs_os_sleep_us(POLL_US);
    }
    return true;
}

static void before_fork(void) {
    pthread_mutex_lock(&registry);
    int64_t deadline = rs_os_steady_us() + CHECKPOINT_PATIENCE_US;
    for (rs_db *db = handles; db; db = db->next)
        db->fork_holds_compaction = db->disk && await_checkpoint(db, deadline);
    for (rs_db *db = handles; db; db = db->next) {
        rs_db_lock(db);
        if (db->disk) pthread_mutex_lock(&db->disk->syncer.mutex);
    }
}

static void in_parent(void) {
    for (rs_db *db = handles; db; db = db->next) {
        if (db->disk) pthread_mutex_unlock(&db->disk->syncer.mutex);
        rs_db_unlock(db);
        if (db->fork_holds_compaction) pthread_mutex_unlock(&db->compaction);
    }
    pthread_mutex_unlock(&registry);
}

static void in_child(void) {
    for (rs_db *db = handles; db; db = db->next) {
        rs_db_init_threading(db);
        rs_db_forget_held(db);
        db->reseal = NULL;
        db->line = (rs_line){0};
        if (db->memory) db->memory->nodes.resealing = NULL;
        if (!db->disk) continue;
        rs_control_disown(&db->disk->control);
        rs_replica_free(&db->disk->replica);
        rs_os_close(&db->disk->syncer.file);
        rs_syncer_init(&db->disk->syncer);
    }
    pthread_mutex_init(&registry, NULL);
}

static void install_handlers(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

void rs_db_register(rs_db *db) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    pthread_mutex_lock(&registry);
    db->next = handles;
    if (handles) handles->previous = db;
    handles = db;
    pthread_mutex_unlock(&registry);
}

void rs_db_unregister(rs_db *db) {
    pthread_mutex_lock(&registry);
    *(db->previous ? &db->previous->next : &handles) = db->next;
    if (db->next) db->next->previous = db->previous;
    pthread_mutex_unlock(&registry);
}
