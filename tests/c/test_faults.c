/* When the Nth allocation, write, disk allocation or sync fails, the call works or says why not,
 * and no part of a transaction stays. The handle goes on working, and a reopened store holds
 * exactly the calls that worked.
 *
 * A script is run once to count the faults that it could meet, and then again for each, or
 * for a sample if they are many. At random, a fault strikes once or lasts until the call returns.
 */
#include <sched.h>

#include "clockwork.h"
#include "scratch.h"
#include "workload.h"

enum { HANDLES = 2, MOST_RUNS = 400, SCRIPT_LENGTH = COUNT_OF(ACTIONS) + 1 };
static const char PATH[] = "store";

/* ---- Faults ---- */

static struct {
    const char *point;
    uint64_t nth, seen; /* from 1; an `nth` of 0 only counts */
    bool persists;      /* until the call returns */
    bool armed, struck; /* both within one call */
} fault;

static bool strike(const char *point) {
    if (!fault.armed || strcmp(point, fault.point) != 0) return false;
    bool fails = ++fault.seen == fault.nth || (fault.struck && fault.persists);
    fault.struck |= fails;
    return fails;
}

#define REQUIRE(condition, err)                                                                    \
    CHECKF(condition, "with \"%s\" %" PRIu64 " failing: %s", fault.point, fault.nth, (err)->text)

static void arm(rs_error *err) {
    fault.armed = true;
    fault.struck = false;
    err->text[0] = '\0';
}

/* Ends a call. If it failed, that was the fault's doing, and the error says so. */
static bool disarm(rs_status status, const rs_error *err) {
    fault.armed = false;
    rs_status expected = !strcmp(fault.point, "alloc")      ? RS_NOMEM
                         : !strcmp(fault.point, "allocate") ? RS_FULL
                                                            : RS_IO;
    REQUIRE(status == RS_OK || (fault.struck && status == expected && err->text[0]), err);
    return status == RS_OK;
}

#define ATTEMPT(call, err) (arm(err), disarm(call, err))

/* ---- The script ---- */

typedef struct {
    const history *past;
    const char *path; /* NULL in memory */
    rs_db *handles[HANDLES];
    size_t done;
    rs_error err;
} script;

static void require_content(script *s, rs_db *db) {
    size_t found;
    REQUIRE(find_prefix(s->past, db, s->done, s->done, &found, &s->err) == RS_OK, &s->err);
}

static void open_handles(script *s) {
    static const rs_sync_mode MODES[HANDLES] = {RS_SYNC_ALWAYS, RS_SYNC_EVERYSEC};
    for (size_t i = 0; i < (s->path ? HANDLES : 1); i++) {
        while (!ATTEMPT(rs_db_open(s->path, MODES[i], &s->handles[i], &s->err), &s->err)) continue;
        while (!ATTEMPT(ping(s->handles[i], &s->err), &s->err)) continue;
    }
}

static void close_handle(script *s, size_t i) {
    if (!s->handles[i]) return;
    if (s->handles[i]->shared->failed)
        REQUIRE(rs_db_close(s->handles[i], &s->err) == RS_IO, &s->err);
    ATTEMPT(rs_db_close(s->handles[i], &s->err), &s->err);
    REQUIRE(ping(s->handles[i], &s->err) == RS_CLOSED, &s->err);
    rs_db_free(s->handles[i]);
    s->handles[i] = NULL;
}

static void reopen(script *s) {
    for (size_t i = 0; i < HANDLES; i++) close_handle(s, i);
    open_handles(s);
    if (fault.seen >= fault.nth) require_content(s, s->handles[0]);
}

static void require_refusal(script *s, rs_db *db) {
    REQUIRE(ping(db, &s->err) == RS_IO && strstr(s->err.text, "close every handle"), &s->err);
}

/* Even a new handle refuses, for as long as any that saw the failure is open. */
static void recover_from_failed_sync(script *s) {
    for (size_t i = 0; i < HANDLES; i++) require_refusal(s, s->handles[i]);
    close_handle(s, 0);
    CHECK_OK(rs_db_open(s->path, RS_SYNC_NEVER, &s->handles[0], &s->err), &s->err);
    require_refusal(s, s->handles[0]);
    rs_db_free(s->handles[0]);
    s->handles[0] = NULL;
    reopen(s);
}

/* After any call. False if the store was in memory and has given up. */
static bool carry_on(script *s, rs_db *db) {
    if (!fault.struck) return true;
    if (db->shared->failed) {
        REQUIRE(strcmp(fault.point, "sync") == 0, &s->err);
        recover_from_failed_sync(s);
    } else if (!s->path && ping(db, &s->err) != RS_OK) {
        REQUIRE(strstr(s->err.text, "half-way through a change"), &s->err);
        return false;
    } else {
        require_content(s, db);
        REQUIRE(verify(db, &s->err) == RS_OK, &s->err);
    }
    return true;
}

static rs_db *whose_turn(const script *s) {
    return s->handles[s->path ? s->done / 3 % HANDLES : 0];
}

/* A transaction whose sync fails is in the page cache, and so here it is always found again. */
static bool write_next(script *s) {
    rs_db *db = whose_turn(s);
    transaction next = nth_transaction(s->past->seed, s->done);
    if (ATTEMPT(run_job(db, &next.job, &s->err), &s->err)) {
        s->done++;
        if (!fault.struck) ATTEMPT(settle(db, &next.job, &s->err), &s->err);
    }
    return carry_on(s, db);
}

/* The handle's own compactor may be at work. */
static rs_status compact_when_free(rs_db *db, rs_error *err) {
    rs_status status;
    while ((status = rs_db_compact(db, err)) == RS_BUSY) sched_yield();
    return status;
}

static void compact(script *s) {
    for (bool compacted = false; !compacted;) {
        compacted = ATTEMPT(compact_when_free(whose_turn(s), &s->err), &s->err);
        CHECK(carry_on(s, whose_turn(s)));
    }
}

static void tend(script *s) {
    arm(&s->err);
    pass_a_second(whose_turn(s));
    disarm(RS_OK, &s->err);
    CHECK(carry_on(s, whose_turn(s)));
}

static size_t count_descriptors(void) {
    DIR *dir = opendir("/dev/fd");
    CHECK(dir);
    size_t count = 0;
    while (readdir(dir)) count++;
    closedir(dir);
    return count;
}

/* Leaks of memory are left to LeakSanitizer. */
static void run_script(const history *past, const char *path) {
    size_t descriptors = count_descriptors();
    script s = {.past = past, .path = path};
    open_handles(&s);
    bool alive = true;
    while (alive && s.done < SCRIPT_LENGTH) {
        size_t before = s.done;
        if (!(alive = write_next(&s)) || s.done == before) continue;
        if (s.done == 6 || s.done == 11) compact(&s);
        if (s.done == 4 || s.done == 10) tend(&s);
        if (s.done == 13 && path) reopen(&s);
    }
    if (path) reopen(&s);
    if (alive) require_content(&s, s.handles[0]);
    for (size_t i = 0; i < HANDLES; i++) close_handle(&s, i);
    if (path) remove_store(path);
    REQUIRE(fault.seen >= fault.nth && count_descriptors() == descriptors, &s.err);
}

/* ---- The tests ---- */

static void run_with_fault(const history *past, const char *path, const char *point, uint64_t nth) {
    fault.point = point;
    fault.nth = nth;
    fault.seen = 0;
    fault.persists = one_in(2);
    run_script(past, path);
}

static void fail_each(const char *point, const char *path) {
    history past = random_history();
    run_with_fault(&past, path, point, 0);
    uint64_t count = fault.seen;
    fprintf(stderr, "  %" PRIu64 " of %" PRIu64 "\n", RS_MIN(count, MOST_RUNS), count);
    CHECK(count > 0);
    for (uint64_t nth = 1, runs = MOST_RUNS; nth <= count; nth++) {
        if (random_below(count - nth + 1) >= runs) continue;
        runs--;
        run_with_fault(&past, path, point, nth);
    }
}

static void test_any_write_may_fail(void) {
    fail_each("write", PATH);
}

static void test_any_disk_allocation_may_fail(void) {
    fail_each("allocate", PATH);
}

static void test_any_sync_may_fail(void) {
    fail_each("sync", PATH);
}

static void test_any_allocation_may_fail_on_disk(void) {
    fail_each("alloc", PATH);
}

static void test_any_allocation_may_fail_in_memory(void) {
    fail_each("alloc", NULL);
}

int main(void) {
    rs_fault_hook = strike;
    RUN(test_any_write_may_fail);
    RUN(test_any_disk_allocation_may_fail);
    RUN(test_any_sync_may_fail);
    if (rs_os_portable()) return 0; /* it allocates no differently */
    RUN(test_any_allocation_may_fail_on_disk);
    RUN(test_any_allocation_may_fail_in_memory);
    return 0;
}
