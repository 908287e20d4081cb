/* Many threads on few handles, with the background threads running. For TSan as much as for ASan.
 *
 * Producers add entries numbered from 1 to a queue, two in each transaction. The value of each
 * follows from its ID, so whoever reads one can check it. */
#include <pthread.h>

#include "db/handle.h"
#include "db/reply.h"
#include "scratch.h"
#include "workload.h"

enum { ENTRIES = 5000, BATCH = 16, RETAINED = 1500 };
enum { PATIENCE_US = 60000000 };
static const char PATH[] = "store";
#define QUEUE text("queue")
#define GROUP text("workers")

/* ---- Jobs ---- */

typedef struct {
    rs_job job;
    rs_reply reply;
    uint64_t number; /* in or out, as each job says */
} request;

static rs_slice value_of(uint64_t number, char room[static 100]) {
    int size = snprintf(room, 100, "%0*" PRIu64, (int)(number % 90), number * 7919);
    return (rs_slice){(const uint8_t *)room, (size_t)size};
}

static rs_status create_queue(rs_job *job, rs_txn *txn) {
    (void)job;
    rs_stream *queue;
    rs_consumer *consumer;
    RS_TRY(rs_effect_create(txn, QUEUE, &queue));
    RS_TRY(rs_effect_create_group(txn, queue, GROUP, RS_ID_MIN, 0));
    return rs_effect_create_consumer(txn, queue, rs_stream_group(queue, GROUP), GROUP, &consumer);
}

/* Sets `number` to that of the last entry that it has added. */
static rs_status produce(rs_job *job, rs_txn *txn) {
    rs_stream *queue = rs_state_stream(txn->state, QUEUE);
    for (int i = 0; i < 2; i++) {
        char room[100];
        uint64_t number = ((request *)job)->number = queue->last_id.seq + 1;
        rs_slice pair[] = {text("v"), value_of(number, room)};
        RS_TRY(rs_effect_add(txn, QUEUE, &queue, (rs_id){0, number}, pair, 1));
    }
    return RS_OK;
}

/* Takes up to `number` entries that nobody has had, and trims what lies well behind them. */
static rs_status consume(rs_job *job, rs_txn *txn) {
    request *self = (request *)job;
    rs_reply_reset(&self->reply);
    rs_stream *queue = rs_state_stream(txn->state, QUEUE);
    rs_group *group = rs_stream_group(queue, GROUP);
    rs_place place;
    rs_run run;
    rs_id ids[BATCH];
    RS_TRY(rs_log_ceiling(&queue->log, (rs_id){0, group->cursor.seq + 1}, &place, txn->err));
    RS_TRY(rs_log_take(&queue->log, &place, RS_ID_MAX, false, self->number, &run, ids, txn->err));
    job->wake_slot = rs_wake_slot(rs_name_hash(QUEUE));
    if (!run.count) return RS_BLOCKED;

    rs_reply_entries(&self->reply, run);
    rs_id last = ids[run.count - 1];
    rs_consumer *consumer = rs_state_consumer(txn->state, group, GROUP);
    RS_TRY(rs_effect_set_cursor(txn, queue, group, last, (int64_t)last.seq));
    RS_TRY(rs_effect_deliver(txn, queue, group, consumer, ids, run.count, rs_now(txn), 1));
    RS_TRY(rs_effect_ack(txn, queue, group, ids, run.count - 1u));
    return last.seq > RETAINED ? rs_effect_trim(txn, queue, (rs_id){0, last.seq - RETAINED})
                               : RS_OK;
}

/* Replies with the oldest entries and the newest, and sets `number` to that of the last. */
static rs_status browse(rs_job *job, rs_txn *txn) {
    request *self = (request *)job;
    rs_reply_reset(&self->reply);
    rs_stream *queue = rs_state_stream(txn->state, QUEUE);
    self->number = queue->last_id.seq;
    CHECKF(self->number % 2 == 0, "%s", "half a transaction");
    for (int reverse = 0; reverse < 2; reverse++) {
        rs_place place;
        rs_run run;
        RS_TRY(rs_log_nth(&queue->log, reverse ? queue->log.length - 1 : 0, &place, txn->err));
        RS_TRY(rs_log_take(&queue->log, &place, reverse ? RS_ID_MIN : RS_ID_MAX, reverse, BATCH,
                           &run, NULL, txn->err));
        if (run.count) rs_reply_entries(&self->reply, run);
    }
    return RS_OK;
}

/* ---- Calling ---- */

/* Waits for as long as the job is blocked. */
static rs_status call_blocking(rs_db *db, rs_job *job, rs_error *err) {
    int64_t deadline = rs_os_steady_us() + PATIENCE_US;
    rs_status status;
    while ((status = run_job(db, job, err)) == RS_BLOCKED)
        while (!rs_db_await(db, job, RS_LONGEST_WAIT_US))
            CHECKF(rs_os_steady_us() < deadline, "%s", "a blocked reader was never woken");
    if (rs_db_leave_line(db, job)) status = RS_OK;
    return status == RS_OK ? settle(db, job, err) : status;
}

/* Checks a reply's entries without any lock. Counts each in `tally`, unless that is NULL. */
static uint64_t read_reply(const rs_reply *reply, _Atomic uint8_t *tally) {
    uint64_t count = 0;
    for (size_t token = 0; token < rs_reply_size(reply); token++) {
        const rs_run *run = &rs_reply_tokens(reply)[token].run;
        rs_reader own = {0};
        for (uint32_t i = 0; i < run->count; i++, count++) {
            rs_entry entry;
            rs_error err;
            char room[100];
            CHECK_OK(rs_reader_entry(&own, run->block, rs_run_index(run, i), &entry, &err), &err);
            CHECK(rs_slice_equal(entry.values[0], value_of(entry.id.seq, room)));
            if (tally && entry.id.seq <= ENTRIES)
                CHECKF(tally[entry.id.seq]++ == 0, "%s", "delivered twice");
        }
        rs_reader_close(&own);
    }
    return count;
}

static void await_count(const _Atomic uint64_t *count, uint64_t least) {
    for (int64_t deadline = rs_os_steady_us() + PATIENCE_US; *count < least; rs_os_sleep_us(1000))
        CHECKF(rs_os_steady_us() < deadline, "stuck at %" PRIu64, *count);
}

/* ---- A crowd: each thread goes on until its handle is closed ---- */

typedef struct {
    _Atomic uint64_t produced, consumed, compactions, transactions; /* by calls that returned */
    _Atomic uint8_t deliveries[ENTRIES + 1];
    uint64_t seed;
} crowd;

typedef struct {
    pthread_t thread;
    crowd *all;
    rs_db *db;
} member;

static bool is_open(rs_status status, const rs_error *err) {
    CHECKF(status == RS_OK || status == RS_CLOSED, "status %d: %s", status, err->text);
    return status == RS_OK;
}

/* Pausing now and then lets the consumers run dry, and block. */
static void *producer(void *context) {
    const member *self = context;
    rs_error err;
    for (request r = {.job = {.run = produce, .writes = true}};
         is_open(call(self->db, &r.job, &err), &err);) {
        CHECK(rs_db_is_settled(self->db, r.job.position));
        self->all->produced += 2;
        if (r.number % 32 == 0 || r.number > ENTRIES) rs_os_sleep_us(500);
    }
    return NULL;
}

static void *consumer(void *context) {
    const member *self = context;
    rs_error err;
    request r = {.number = BATCH};
    for (;;) {
        r.job = (rs_job){.run = consume, .stands_in_line = true};
        if (!is_open(call_blocking(self->db, &r.job, &err), &err)) break;
        self->all->consumed += read_reply(&r.reply, self->all->deliveries);
    }
    rs_reply_free(&r.reply);
    return NULL;
}

/* Holds each reply for a while, during which its nodes are appended to, sealed and trimmed. */
static void *browser(void *context) {
    const member *self = context;
    rs_error err;
    request r = {.job = {.run = browse}};
    for (uint64_t promised = 0; is_open(call(self->db, &r.job, &err), &err);
         promised = self->all->produced) {
        CHECK(r.number >= promised);
        rs_os_sleep_us(1000);
        read_reply(&r.reply, NULL);
    }
    rs_reply_free(&r.reply);
    return NULL;
}

static void *compactor(void *context) {
    const member *self = context;
    rs_error err;
    for (rs_status status;
         (status = rs_db_compact(self->db, &err)) == RS_BUSY || is_open(status, &err);
         rs_os_sleep_us(30000))
        self->all->compactions += status == RS_OK;
    return NULL;
}

static void *generalist(void *context) {
    const member *self = context;
    for (rs_error err;; rs_os_sleep_us(5000)) {
        transaction next = nth_transaction(self->all->seed, self->all->transactions++);
        next.spares_other_keys = true;
        if (!is_open(call(self->db, &next.job, &err), &err)) return NULL;
    }
}

static void *closer(void *db) {
    rs_error err;
    CHECK_OK(rs_db_close(db, &err), &err);
    return NULL;
}

static rs_db *open_store(const char *path, rs_sync_mode mode, bool is_new) {
    rs_db *db;
    rs_error err;
    CHECK_OK(rs_db_open(path, mode, &db, &err), &err);
    if (is_new) CHECK_OK(call(db, &(rs_job){.run = create_queue}, &err), &err);
    return db;
}

/* The handles may be one and the same. Each is closed, twice at once, while in full use. */
static uint64_t run_crowd(rs_db *handles[2]) {
    static void *(*const ROLES[])(void *) = {producer,  producer,  producer,  consumer,
                                             consumer,  consumer,  browser,   browser,
                                             compactor, compactor, generalist};
    crowd all = {.seed = random_u64()};
    member members[COUNT_OF(ROLES)];
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        members[i] = (member){.all = &all, .db = handles[i % 2]};
        CHECK(pthread_create(&members[i].thread, NULL, ROLES[i], &members[i]) == 0);
    }
    await_count(&all.consumed, ENTRIES);
    await_count(&all.compactions, 4);
    await_count(&all.transactions, COUNT_OF(ACTIONS));
    rs_error err;
    CHECK_OK(verify(handles[1], &err), &err);

    pthread_t closers[4];
    for (size_t i = 0; i < COUNT_OF(closers); i++)
        CHECK(pthread_create(&closers[i], NULL, closer, handles[i % 2]) == 0);
    for (size_t i = 0; i < COUNT_OF(closers); i++) pthread_join(closers[i], NULL);
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) pthread_join(members[i].thread, NULL);
    for (size_t number = 1; number <= ENTRIES; number++) CHECK(all.deliveries[number] == 1);
    return all.produced;
}

static void run_crowd_on_disk(rs_sync_mode first, rs_sync_mode second) {
    rs_db *handles[2] = {open_store(PATH, first, true)};
    handles[1] = open_store(PATH, second, false);
    uint64_t produced = run_crowd(handles);
    rs_db_free(handles[0]);
    rs_db_free(handles[1]);

    rs_db *db = open_store(PATH, RS_SYNC_ALWAYS, false);
    rs_error err;
    request r = {.job = {.run = browse}};
    CHECK_OK(call(db, &r.job, &err), &err);
    CHECKF(r.number == produced, "%" PRIu64 " entries of %" PRIu64, r.number, produced);
    CHECK_OK(verify(db, &err), &err);
    rs_db_free(db);
    rs_reply_free(&r.reply);
    remove_store(PATH);
}

/* ---- The tests ---- */

static void test_crowd_in_memory(void) {
    rs_db *db = open_store(NULL, RS_SYNC_NEVER, true);
    run_crowd((rs_db *[]){db, db});
    rs_db_free(db);
}

static void test_crowd_that_always_syncs(void) {
    run_crowd_on_disk(RS_SYNC_ALWAYS, RS_SYNC_ALWAYS);
}

static void test_crowd_of_mixed_modes(void) {
    run_crowd_on_disk(RS_SYNC_EVERYSEC, RS_SYNC_ALWAYS);
}

static void test_line_is_served_in_order_of_arrival(void) {
    rs_db *db = open_store(PATH, RS_SYNC_ALWAYS, true);
    request line[3];
    rs_error errors[COUNT_OF(line)], err;
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        line[i] = (request){.job = {.run = consume, .stands_in_line = true}, .number = 1};
        CHECK(run_job(db, &line[i].job, &errors[i]) == RS_BLOCKED);
    }
    CHECK_OK(call(db, &(request){.job = {.run = produce}}.job, &err), &err);
    for (size_t i = COUNT_OF(line); i--;) {
        bool served = i < 2;
        _Atomic uint8_t deliveries[3] = {0};
        CHECK(run_job(db, &line[i].job, &errors[i]) == (served ? RS_OK : RS_BLOCKED));
        CHECK(rs_db_leave_line(db, &line[i].job) == served);
        CHECK(read_reply(&line[i].reply, deliveries) == served);
        CHECK(!served || deliveries[i + 1]);
        rs_reply_free(&line[i].reply);
    }
    rs_db_free(db);
    remove_store(PATH);
}

static void test_first_in_line_serves_the_others_and_wakes_only_its_successor(void) {
    rs_db *db = open_store(PATH, RS_SYNC_ALWAYS, true),
          *other = open_store(PATH, RS_SYNC_ALWAYS, false);
    request line[4];
    rs_error errors[COUNT_OF(line)], err;
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        line[i] = (request){.job = {.run = consume, .stands_in_line = true}, .number = 1};
        CHECK(run_job(db, &line[i].job, &errors[i]) == RS_BLOCKED);
    }
    CHECK_OK(call(other, &(request){.job = {.run = produce}}.job, &err), &err);
    CHECK(rs_db_await(db, &line[0].job, 0) && run_job(db, &line[0].job, &errors[0]) == RS_OK);
    CHECK(line[1].job.line.served && line[1].job.line.turn == RS_RUNG);
    CHECK(line[2].job.line.turn == RS_RUNG && line[3].job.line.turn == RS_FOLLOWS);

    /* The successor gives up, and the last has to watch the shared word itself. */
    CHECK(!rs_db_leave_line(db, &line[2].job) && line[3].job.line.turn == RS_RUNG);
    CHECK(run_job(db, &line[3].job, &errors[3]) == RS_BLOCKED);
    CHECK(line[3].job.line.turn == RS_LEADS && !rs_db_await(db, &line[3].job, 0));
    CHECK_OK(call(other, &(request){.job = {.run = produce}}.job, &err), &err);
    CHECK(rs_db_await(db, &line[3].job, 0) && run_job(db, &line[3].job, &errors[3]) == RS_OK);

    for (size_t i = 0; i < COUNT_OF(line); i++) {
        CHECK(read_reply(&line[i].reply, NULL) == (i != 2));
        rs_reply_free(&line[i].reply);
    }
    rs_db_free(other);
    rs_db_free(db);
    remove_store(PATH);
}

static _Atomic uint64_t frames_written, journal_syncs;

/* The first sync lasts until every writer has its frame in the journal. */
static bool hold_first_sync(const char *point) {
    frames_written += strcmp(point, "frame written") == 0;
    if (strcmp(point, "journal synced") == 0 && journal_syncs++ == 0)
        await_count(&frames_written, 8);
    return false;
}

static void *produce_once(void *db) {
    rs_error err;
    CHECK_OK(call(db, &(request){.job = {.run = produce, .writes = true}}.job, &err), &err);
    return NULL;
}

static void test_writers_share_a_sync(void) {
    rs_db *db = open_store(PATH, RS_SYNC_ALWAYS, true);
    rs_fault_hook = hold_first_sync;
    pthread_t writers[8];
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        CHECK(pthread_create(&writers[i], NULL, produce_once, db) == 0);
    for (size_t i = 0; i < COUNT_OF(writers); i++) pthread_join(writers[i], NULL);
    rs_fault_hook = NULL;
    CHECK(journal_syncs >= 1 && journal_syncs <= 3); /* the last frame may miss the second */
    rs_db_free(db);
    remove_store(PATH);
}

static rs_status expire_soon(rs_job *job, rs_txn *txn) {
    (void)job;
    return rs_effect_expire(txn, rs_state_stream(txn->state, QUEUE), rs_now(txn) + 30);
}

static rs_status await_removal(rs_job *job, rs_txn *txn) {
    job->wake_slot = rs_wake_slot(rs_name_hash(QUEUE));
    return rs_state_stream(txn->state, QUEUE) ? RS_BLOCKED : RS_OK;
}

static void test_timer_fires_with_no_call_to_prompt_it(void) {
    for (int on_disk = 0; on_disk < 2; on_disk++) {
        rs_db *db = open_store(on_disk ? PATH : NULL, RS_SYNC_ALWAYS, true);
        rs_error err;
        CHECK_OK(call(db, &(rs_job){.run = expire_soon}, &err), &err);
        CHECK_OK(call_blocking(db, &(rs_job){.run = await_removal, .skips_timers = true}, &err),
                 &err);
        rs_db_free(db);
    }
    remove_store(PATH);
}

static rs_status count_sealed(rs_job *job, rs_txn *txn) {
    uint64_t *count = &((request *)job)->number;
    *count = 0;
    for (const rs_node *node = rs_state_stream(txn->state, QUEUE)->log.head; node;
         node = node->next)
        *count += node->block->is_sealed;
    return RS_OK;
}

/* On disk that takes a checkpoint, which the handle that only reads has to adopt. */
static void test_nodes_are_sealed_in_the_background(void) {
    for (int on_disk = 0; on_disk < 2; on_disk++) {
        rs_db *writer = open_store(on_disk ? PATH : NULL, RS_SYNC_NEVER, true);
        rs_db *reader = on_disk ? open_store(PATH, RS_SYNC_NEVER, false) : writer;
        rs_error err;
        CHECK_OK(ping(reader, &err), &err);
        for (int i = 0; i < 15000; i++) produce_once(writer); /* over a megabyte */
        int64_t deadline = rs_os_steady_us() + PATIENCE_US;
        for (int i = 0; i < 2; i++) {
            for (request r = {.job = {.run = count_sealed}}; r.number < 20; rs_os_sleep_us(5000)) {
                CHECK_OK(call(i ? reader : writer, &r.job, &err), &err);
                CHECK(rs_os_steady_us() < deadline);
            }
        }
        CHECK_OK(verify(reader, &err), &err);
        if (on_disk) rs_db_free(reader);
        rs_db_free(writer);
    }
    remove_store(PATH);
}

int main(void) {
    RUN(test_line_is_served_in_order_of_arrival);
    RUN(test_first_in_line_serves_the_others_and_wakes_only_its_successor);
    RUN(test_writers_share_a_sync);
    RUN(test_timer_fires_with_no_call_to_prompt_it);
    RUN(test_nodes_are_sealed_in_the_background);
    RUN(test_crowd_in_memory);
    RUN(test_crowd_that_always_syncs);
    RUN(test_crowd_of_mixed_modes);
    return 0;
}
