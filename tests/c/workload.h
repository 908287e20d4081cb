/* workload.h: seeded transactions that use every effect, and the history that they make.
 *
 * What a transaction does depends only on its seed and on what commands can observe. So a store
 * that has been through the first k, whatever has befallen it since, can go on with the next, and
 * must then have the same digest as a store in memory to which nothing has happened.
 *
 * Transactions bring their own time, centuries ahead, so the real clock fires none of their timers.
 */
#ifndef RS_TEST_WORKLOAD_H
#define RS_TEST_WORKLOAD_H

#include "db/db.h"
#include "db/timers.h"
#include "harness.h"
#include "state/audit.h"

/* ---- Calling a store ---- */

#define CHECK_OK(call, err) CHECKF((call) == RS_OK, "%s", (err)->text)

static inline rs_slice text(const char *string) {
    return (rs_slice){(const uint8_t *)string, strlen(string)};
}

/* Runs a job as the bindings do, short of its sync. */
static inline rs_status run_job(rs_db *db, rs_job *job, rs_error *err) {
    rs_status status = rs_db_try(db, job, err);
    while (status == RS_BUSY) status = rs_db_run(db, job, err);
    return status;
}

static inline rs_status settle(rs_db *db, const rs_job *job, rs_error *err) {
    return rs_db_is_settled(db, job->position) ? RS_OK : rs_db_sync(db, job->position, err);
}

static inline rs_status call(rs_db *db, rs_job *job, rs_error *err) {
    RS_TRY(run_job(db, job, err));
    return settle(db, job, err);
}

static inline rs_status do_nothing(rs_job *job, rs_txn *txn) {
    (void)job, (void)txn;
    return RS_OK;
}

/* Joins the store, if the handle has not, and tells whether it takes calls. */
static inline rs_status ping(rs_db *db, rs_error *err) {
    return run_job(db, &(rs_job){.run = do_nothing}, err);
}

static inline rs_status verify(rs_db *db, rs_error *err) {
    return run_job(db, &(rs_job){.run = rs_db_verify, .writes = true}, err);
}

typedef struct {
    rs_job job;
    uint64_t *out;
} digest_job;

static inline rs_status run_digest(rs_job *job, rs_txn *txn) {
    return rs_state_digest(txn->state, ((digest_job *)job)->out, txn->err);
}

static inline rs_status take_digest(rs_db *db, uint64_t *out, rs_error *err) {
    return run_job(db, &(digest_job){{.run = run_digest}, out}.job, err);
}

/* ---- Actions: each makes what it needs, so that it always has its effect ---- */

typedef struct {
    rs_txn *txn;
    uint64_t random;
    rs_stream *stream;
    rs_group *group;
    rs_consumer *consumer;
} actor;

enum { MOST_IDS = 48, LONGEST_STREAM = 300 };

static inline uint64_t roll(actor *a, uint64_t bound) {
    return random_next(&a->random) % bound;
}

static inline rs_slice any_key(actor *a) {
    static const char *const KEYS[] = {"a", "a", "a", "b", "c", ""};
    return text(KEYS[roll(a, COUNT_OF(KEYS))]);
}

static inline rs_slice another_key(actor *a) {
    rs_slice key;
    do key = any_key(a);
    while (rs_slice_equal(key, a->stream->name.text));
    return key;
}

/* Up to MOST_IDS of the stream's entries, ascending, with or without gaps. */
static inline rs_status some_ids(actor *a, rs_id *ids, size_t *n) {
    rs_log *log = &a->stream->log;
    uint64_t wanted = 1 + roll(a, MOST_IDS), sparseness = 1 + roll(a, 3);
    rs_place place;
    RS_TRY(rs_log_nth(log, roll(a, log->length + 1) / 2, &place, a->txn->err));
    for (*n = 0; place.node && *n < wanted;) {
        if (!roll(a, sparseness)) ids[(*n)++] = place.id;
        RS_TRY(rs_log_next(log, &place, a->txn->err));
    }
    return RS_OK;
}

/* Creates the stream if `a->stream` is NULL. */
static inline rs_status add_entries(actor *a, rs_slice key, uint64_t count, size_t noise_size) {
    uint8_t noise[noise_size + 1];
    while (count--) {
        rs_id last = a->stream ? a->stream->last_id : RS_ID_MIN;
        uint64_t now = (uint64_t)rs_now(a->txn);
        rs_id id = last.ms < now ? (rs_id){now, 0} : (rs_id){last.ms, last.seq + 1};
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, roll(a, 1000));
        for (size_t i = 0; i < noise_size; i++) noise[i] = (uint8_t)roll(a, 256);
        rs_slice pairs[] = {text("n"), text(number), text("noise"), {noise, noise_size}};
        RS_TRY(rs_effect_add(a->txn, key, &a->stream, id, pairs, noise_size ? 2 : 1));
    }
    return RS_OK;
}

static inline rs_status keep_newest(actor *a, uint64_t count) {
    rs_log *log = &a->stream->log;
    if (log->length <= count) return RS_OK;
    rs_place last;
    RS_TRY(rs_log_nth(log, log->length - count - 1, &last, a->txn->err));
    return rs_effect_trim(a->txn, a->stream, last.id);
}

static inline rs_status find_consumer(actor *a) {
    rs_slice group = text(roll(a, 4) ? "g" : "h"), consumer = text(roll(a, 2) ? "ann" : "bob");
    if (!rs_stream_group(a->stream, group))
        RS_TRY(rs_effect_create_group(a->txn, a->stream, group, RS_ID_MIN, RS_UNKNOWN));
    a->group = rs_stream_group(a->stream, group);
    if ((a->consumer = rs_state_consumer(a->txn->state, a->group, consumer))) return RS_OK;
    return rs_effect_create_consumer(a->txn, a->stream, a->group, consumer, &a->consumer);
}

static inline rs_status act_fill_node(actor *a) {
    return add_entries(a, a->stream->name.text, RS_NODE_ENTRIES + 20, 0);
}

static inline rs_status act_add_node(actor *a) {
    static const uint8_t NAMES[] = {1, 1, 'n'}, VALUES[] = {2, '4', '2'};
    rs_row rows[MOST_IDS];
    for (uint64_t i = 0; i < MOST_IDS; i++)
        rows[i] = (rs_row){
            {a->stream->last_id.ms + 1, i}, {NAMES, sizeof NAMES}, {VALUES, sizeof VALUES}};
    rs_error *err = a->txn->err;
    rs_buf node = {0};
    rs_sealer *sealer = rs_sealer_new();
    rs_status status = sealer ? rs_seal(sealer, rows, MOST_IDS, &node, err) : rs_no_memory(err);
    if (status == RS_OK) status = rs_effect_reserve(a->txn, node.size, 0);
    if (status == RS_OK) status = rs_effect_add_node(a->txn, a->stream, rs_buf_slice(&node));
    rs_sealer_free(sealer);
    rs_buf_free(&node);
    return status;
}

/* Large enough to make the journal grow, and to be written past the mapping. */
static inline rs_status act_add_large(actor *a) {
    return add_entries(a, a->stream->name.text, 1, 70 << 10);
}

static inline rs_status act_trim(actor *a) {
    return keep_newest(a, roll(a, a->stream->log.length + 1));
}

static inline rs_status act_delete(actor *a) {
    rs_id ids[MOST_IDS];
    size_t n;
    RS_TRY(some_ids(a, ids, &n));
    return rs_effect_delete(a->txn, a->stream, ids, n, roll(a, 2));
}

/* Deletes the newest entry and takes its ID back, for the next entry to use again. */
static inline rs_status act_lower_id(actor *a) {
    rs_stream *stream = a->stream;
    const rs_log *log = &stream->log;
    if (log->tail)
        RS_TRY(rs_effect_delete(a->txn, stream, (rs_id[]){log->tail->live.last}, 1, false));
    rs_id last = log->tail ? log->tail->live.last : RS_ID_MIN;
    return rs_effect_set_id(a->txn, stream, last, stream->entries_added, RS_ID_MIN);
}

static inline rs_status act_deliver(actor *a) {
    rs_id ids[MOST_IDS];
    size_t n;
    RS_TRY(find_consumer(a));
    RS_TRY(some_ids(a, ids, &n));
    if (!n) return RS_OK;
    rs_txn *txn = a->txn;
    RS_TRY(rs_effect_see(txn, a->stream, a->group, a->consumer, true));
    RS_TRY(rs_effect_set_cursor(txn, a->stream, a->group, ids[n - 1], (int64_t)roll(a, 99)));
    RS_TRY(rs_effect_deliver(txn, a->stream, a->group, a->consumer, ids, n, rs_now(txn), 1));
    return rs_effect_deliver(txn, a->stream, a->group, NULL, ids + n / 2, n / 4, 0, 2);
}

static inline rs_status act_ack(actor *a) {
    rs_id ids[MOST_IDS];
    size_t n;
    RS_TRY(find_consumer(a));
    RS_TRY(some_ids(a, ids, &n));
    return rs_effect_ack(a->txn, a->stream, a->group, ids, n);
}

static inline rs_status act_remember(actor *a) {
    rs_slice producer = text(roll(a, 2) ? "p" : "q"), iid = text(roll(a, 2) ? "x" : "y");
    if (!rs_idmp_find(&a->stream->idmp, producer, iid))
        RS_TRY(rs_effect_idmp_remember(a->txn, a->stream, producer, iid, a->stream->last_id));
    return rs_effect_idmp_repeat(a->txn, a->stream);
}

static inline rs_status act_configure(actor *a) {
    RS_TRY(rs_effect_idmp_configure(a->txn, a->stream, 1, 1 + (int64_t)roll(a, 2)));
    return act_remember(a);
}

static inline rs_status act_copy(actor *a) {
    return rs_effect_copy(a->txn, a->stream, another_key(a));
}

static inline rs_status act_rename(actor *a) {
    return rs_effect_rename(a->txn, a->stream, another_key(a));
}

static inline rs_status act_expire(actor *a) {
    return rs_effect_expire(a->txn, a->stream, rs_now(a->txn) + 1 + (int64_t)roll(a, 5000));
}

static inline rs_status act_retain(actor *a) {
    rs_limits limits = {500, RS_NO_LIMIT, 20000, (rs_unacked)roll(a, 2)};
    return rs_effect_set_retention(a->txn, a->stream, &limits);
}

static inline rs_status act_delay(actor *a) {
    int64_t due = rs_now(a->txn) + 1 + (int64_t)roll(a, 3000);
    return rs_effect_delay(a->txn, a->stream, due, (rs_slice[]){text("late"), any_key(a)}, 1);
}

static inline rs_status act_drop_consumer(actor *a) {
    RS_TRY(find_consumer(a));
    return rs_effect_drop_consumer(a->txn, a->stream, a->group, a->consumer);
}

static inline rs_status act_drop_group(actor *a) {
    RS_TRY(find_consumer(a));
    return rs_effect_drop_group(a->txn, a->stream, a->group);
}

static inline rs_status act_recreate(actor *a) {
    rs_slice key = another_key(a);
    RS_TRY(rs_effect_drop(a->txn, a->stream));
    return rs_state_stream(a->txn->state, key) ? RS_OK : rs_effect_create(a->txn, key, &a->stream);
}

static inline rs_status act_flush(actor *a) {
    return rs_effect_flush(a->txn);
}

/* The first few are the common ones. */
static rs_status (*const ACTIONS[])(actor *) = {
    act_deliver,    act_delete,        act_ack,      act_remember,  act_lower_id,
    act_fill_node,  act_copy,          act_add_node, act_configure, act_trim,
    act_add_large,  act_rename,        act_retain,   act_delay,     act_expire,
    act_drop_group, act_drop_consumer, act_recreate, act_flush,
};
enum { COMMON_ACTIONS = 5 };

/* ---- Transactions ---- */

typedef struct {
    rs_job job;
    uint64_t seed;
    size_t number;
    bool spares_other_keys; /* never flushes */
} transaction;

/* Picks a stream, adds a few entries to it, and acts on it. */
static inline rs_status perform(actor *a, rs_status (*action)(actor *)) {
    rs_slice key = any_key(a);
    a->stream = rs_state_stream(a->txn->state, key);
    uint64_t count = a->stream ? roll(a, 12) : 3;
    RS_TRY(add_entries(a, key, count, roll(a, 4) * 100));
    RS_TRY(keep_newest(a, LONGEST_STREAM));
    return action(a);
}

/* Ends with the action whose turn it is, so a history no shorter than ACTIONS has them all. */
static inline rs_status run_transaction(rs_job *job, rs_txn *txn) {
    const transaction *self = (const transaction *)job;
    actor a = {.txn = txn, .random = self->seed + self->number};
    txn->now = 10000000000000 + 400 * (int64_t)self->number;
    for (uint64_t left = roll(&a, 3); left; left--)
        RS_TRY(perform(&a, ACTIONS[roll(&a, COMMON_ACTIONS)]));
    rs_status (*last)(actor *) = ACTIONS[self->number % COUNT_OF(ACTIONS)];
    RS_TRY(perform(&a, last == act_flush && self->spares_other_keys ? act_trim : last));
    return rs_timers_run(txn);
}

/* Odd ones start as readers, and so have to be run again with the lock. */
static inline transaction nth_transaction(uint64_t seed, size_t number) {
    return (transaction){{.run = run_transaction, .writes = number % 2 == 0}, seed, number, false};
}

/* ---- Histories ---- */

enum { HISTORY_LENGTH = 28 };

typedef struct {
    uint64_t seed;
    uint64_t digests[HISTORY_LENGTH + 1]; /* after that many transactions */
} history;

static inline history random_history(void) {
    history made = {.seed = random_u64()};
    rs_db *db;
    rs_error err;
    CHECK_OK(rs_db_open(NULL, RS_SYNC_NEVER, &db, &err), &err);
    for (size_t done = 0; done <= HISTORY_LENGTH; done++) {
        CHECK_OK(take_digest(db, &made.digests[done], &err), &err);
        transaction next = nth_transaction(made.seed, done);
        CHECK_OK(call(db, &next.job, &err), &err);
    }
    rs_db_free(db);
    return made;
}

/* Sets `*length` to that of the prefix that the store holds. RS_CORRUPT if it holds none of a
 * length from `least` to `most`. */
static inline rs_status find_prefix(const history *past, rs_db *db, size_t least, size_t most,
                                    size_t *length, rs_error *err) {
    uint64_t digest;
    RS_TRY(take_digest(db, &digest, err));
    for (*length = least; *length <= most; ++*length)
        if (past->digests[*length] == digest) return RS_OK;
    for (size_t other = 0; other <= HISTORY_LENGTH; other++)
        if (past->digests[other] == digest)
            return rs_fail(err, RS_CORRUPT, "the store holds %zu transactions, not %zu to %zu",
                           other, least, most);
    return rs_fail(err, RS_CORRUPT, "the store holds no prefix of its history");
}

#endif
