/* A power cut at any moment leaves a prefix of the history, no shorter than was promised.
 *
 * A "life" is the use of a store on one simulated drive (drive.h). Before each of its syncs, and
 * between its calls, it is forked: the power is cut or the processes are killed, and a new life
 * begins on what is left. That one recovers and checks the store. Some go on working, and are
 * forked in turn, in their recovery and after it.
 *
 * Given a call in the source, as in `test_power_cuts rs_os_sync disk/save.c:125`, it leaves that
 * sync out and searches for the harm done. A broken promise is exit status 3, and nothing else is.
 */
#include <sanitizer/common_interface_defs.h>

#include "clockwork.h"
#include "drive.h"
#include "workload.h"

enum { BROKEN_PROMISE = 3, HANDLES = 2, CREATIONS = 4, SEARCH_ROUNDS = 40 };

typedef struct {
    const char *name;
    size_t handles;
    rs_sync_mode modes[HANDLES];
    uint64_t sync_failure_odds; /* one in so many fails; 0 for none */
} scenario;

static const scenario SCENARIOS[] = {
    {"always", 1, {RS_SYNC_ALWAYS}, 0},
    {"everysec", 1, {RS_SYNC_EVERYSEC}, 0},
    {"never", 1, {RS_SYNC_NEVER}, 0},
    {"two handles", 2, {RS_SYNC_ALWAYS, RS_SYNC_NEVER}, 0},
    {"failing syncs", 2, {RS_SYNC_EVERYSEC, RS_SYNC_ALWAYS}, 9},
};

typedef struct life {
    const scenario *plan;
    const history *past;
    drive *drive;
    const struct life *parent;
    const char *origin;
    void *forked_at; /* the parent's sync, or NULL */
    bool forks;
    bool has_just_renamed; /* a checkpoint, when a failed sync leaves the most to go wrong */
    bool lacks_a_sync;     /* the one to be left out has been, here or in an ancestor */

    /* Counts of transactions: those that must survive a power cut, those that must survive a kill,
     * and those that may. */
    size_t promised, done, begun;
    rs_db *handles[HANDLES];
    rs_db *checkpointer; /* the last of them to make a checkpoint */
} life;

static const char *omitted_sync, *omitted_place;
static struct {
    unsigned power_cuts, later_power_cuts, kills, failed_syncs, torn_tails, lost_transactions;
} seen;

/* Drives come and go by the thousand, and a long quarantine makes each touch new pages. */
const char *__asan_default_options(void) {
    return "quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1";
}

/* ---- Reporting ---- */

static const char *source_of(void *return_address) {
    static char place[512];
    __sanitizer_symbolize_pc(return_address, "%s:%l", place, sizeof place);
    return place;
}

static bool is_omitted(const char *function, void *caller) {
    if (!omitted_sync || strcmp(function, omitted_sync) != 0) return false;
    const char *found = strstr(source_of(caller), omitted_place);
    return found && strcmp(found, omitted_place) == 0;
}

static void require(const life *self, bool condition, const char *complaint) {
    if (condition) return;
    fprintf(stderr, "broken promise (%s): %s\n", self->plan->name, complaint);
    bool is_unrelated = omitted_sync && !self->lacks_a_sync;
    for (; self->parent; self = self->parent)
        fprintf(stderr, "  in %s, after %s at %s, with %zu promised and %zu begun\n",
                self->drive->path, self->origin,
                self->forked_at ? source_of(self->forked_at) : "rest", self->parent->promised,
                self->parent->begun);
    _exit(is_unrelated ? EXIT_FAILURE : BROKEN_PROMISE);
}

/* Whether a call worked. The only excuse is a sync that was made to fail. */
static bool worked(const life *self, rs_status status, const rs_error *err) {
    require(self, status == RS_OK || (status == RS_IO && self->plan->sync_failure_odds), err->text);
    return status == RS_OK;
}

/* ---- Opening and closing ---- */

static void close_handle(life *self, size_t i) {
    rs_error err;
    if (worked(self, rs_db_close(self->handles[i], &err), &err)) self->promised = self->done;
    rs_db_free(self->handles[i]);
    self->handles[i] = NULL;
}

static void close_handles(life *self) {
    for (size_t i = 0; i < self->plan->handles; i++) close_handle(self, i);
}

/* A recovery that fails is tried again. */
static void open_handle(life *self, size_t i) {
    rs_error err;
    rs_status status = rs_db_open(self->drive->path, self->plan->modes[i], &self->handles[i], &err);
    require(self, status == RS_OK, err.text);
    while (!rs_disk_has_joined(self->handles[i]->disk))
        worked(self, ping(self->handles[i], &err), &err);
}

static void check_notice(const life *self) {
    static const char SAVED[] = "they are saved as ";
    rs_error notice;
    if (!rs_db_take_notice(self->handles[0], &notice)) return;
    const char *saved = strstr(notice.text, SAVED);
    seen.torn_tails += saved != NULL;
    require(self, !saved || drive_keeps(self->drive, saved + strlen(SAVED)),
            "a torn tail is said to be saved, and is not durable");
}

/* All that recovery shows is durable from then on. */
static void open_handles(life *self) {
    for (size_t i = 0; i < self->plan->handles; i++) open_handle(self, i);
    check_notice(self);
    rs_error err;
    size_t found;
    rs_status status =
        find_prefix(self->past, self->handles[0], self->done, self->begun, &found, &err);
    if (status == RS_OK) status = verify(self->handles[0], &err);
    require(self, status == RS_OK, err.text);
    seen.lost_transactions += (unsigned)(self->begun - found);
    self->promised = self->done = self->begun = found;
}

/* ---- Working ---- */

static void fork_life(life *self, void *caller);

static bool is_always(const rs_db *db) {
    return db->disk->mode == RS_SYNC_ALWAYS;
}

static void write_next(life *self, rs_db *db) {
    if (self->done == HISTORY_LENGTH) return;
    rs_error err;
    transaction next = nth_transaction(self->past->seed, self->done);
    if (!worked(self, run_job(db, &next.job, &err), &err)) return;
    self->begun = ++self->done;
    if (worked(self, settle(db, &next.job, &err), &err) && is_always(db))
        self->promised = self->done;
}

/* What "always" shows is durable, whoever wrote it. */
static void read_all(life *self, rs_db *db) {
    rs_error err;
    if (worked(self, call(db, &(rs_job){.run = do_nothing}, &err), &err) && is_always(db))
        self->promised = self->done;
}

static void wait_a_second(life *self, rs_db *db) {
    pass_a_second(db);
    if (db->disk->mode == RS_SYNC_EVERYSEC && !db->shared->failed) self->promised = self->done;
}

/* Between the steps of a checkpoint the other handle writes, and may leave and join again. */
static bool meddle_in_checkpoint(const char *point) {
    if (!strstr(point, "checkpoint: ") || strstr(point, "closing frame")) return false;
    life *self = mounted->context;
    size_t other = self->checkpointer == self->handles[0];
    if (self->handles[other] && one_in(strstr(point, "journal closed") ? 2 : 8)) {
        write_next(self, self->handles[other]);
        if (one_in(2)) {
            close_handle(self, other);
            fork_life(self, NULL);
            open_handle(self, other);
        }
    }
    self->has_just_renamed = strstr(point, "renamed");
    return false;
}

/* One that fails is tried again, since that has its predecessor's leftovers to deal with. */
static void checkpoint(life *self, rs_db *db) {
    rs_error err;
    self->checkpointer = db;
    while (!worked(self, rs_db_compact(db, &err), &err) && !db->shared->failed && !one_in(4))
        write_next(self, db);
}

static void take_a_step(life *self) {
    rs_db *db = self->handles[random_below(self->plan->handles)];
    steady_us += (int64_t)random_below(60000);
    uint64_t choice = random_below(20);
    if (choice < 13)
        write_next(self, db);
    else if (choice < 15)
        checkpoint(self, db);
    else if (choice < 16)
        read_all(self, db);
    else if (choice < 18)
        wait_a_second(self, db);
    else if (choice < 19)
        drive_write_back(self->drive);
    if (choice == 19 || db->shared->failed) {
        close_handles(self);
        open_handles(self);
    }
    if (!is_always(self->handles[0]) || one_in(4)) fork_life(self, NULL);
}

/* ---- Lives ---- */

static sync_fate before_sync(void *context, const char *function, void *caller) {
    life *self = context;
    fork_life(self, caller);
    if (is_omitted(function, caller)) {
        self->lacks_a_sync = true;
        return SYNC_IS_SKIPPED;
    }
    uint64_t odds = self->plan->sync_failure_odds;
    bool fails = odds && one_in(self->has_just_renamed ? 2 : odds);
    self->has_just_renamed = false;
    if (!fails) return SYNC_WORKS;
    seen.failed_syncs++;
    return SYNC_FAILS;
}

__typeof__(rs_sync_to) __real_rs_sync_to;

rs_status __wrap_rs_sync_to(rs_syncer *syncer, rs_position position, rs_error *err) {
    if (!is_omitted("rs_sync_to", __builtin_return_address(0)))
        return __real_rs_sync_to(syncer, position, err);
    ((life *)mounted->context)->lacks_a_sync = true;
    return RS_OK;
}

/* Takes over the drive. */
static void live(life *self, size_t transactions) {
    self->drive->before_sync = before_sync;
    self->drive->context = self;
    open_handles(self);
    size_t goal = RS_MIN(self->done + transactions, HISTORY_LENGTH);
    fork_life(self, NULL);
    while (self->done < goal) take_a_step(self);
    close_handles(self);
    fork_life(self, NULL);
    drive_unmount(self->drive);
}

static void begin_child(const life *parent, void *caller, bool power_is_cut, bool forks) {
    life child = {
        .plan = parent->plan,
        .past = parent->past,
        .drive = (power_is_cut ? drive_after_power_cut : drive_after_kill)(parent->drive),
        .parent = parent,
        .origin = power_is_cut ? "a power cut" : "a kill",
        .forked_at = caller,
        .forks = forks,
        .lacks_a_sync = parent->lacks_a_sync,
        .promised = parent->promised,
        .done = power_is_cut ? parent->promised : parent->done,
        .begun = parent->begun,
    };
    seen.kills += !power_is_cut;
    seen.power_cuts += power_is_cut;
    seen.later_power_cuts += power_is_cut && parent->parent;
    live(&child, forks ? 1 + random_below(2) : 0);
}

/* A search looks only where the omitted sync may matter, and there it looks harder. */
static void fork_life(life *self, void *caller) {
    if (!self->forks) return;
    unsigned cuts = omitted_sync ? 3 * self->lacks_a_sync : self->parent ? 1 : 2;
    while (cuts--) begin_child(self, caller, true, false);
    if (!self->parent && one_in(omitted_sync ? 4 : 8)) begin_child(self, caller, one_in(2), true);
}

static void play(const scenario *plan) {
    fprintf(stderr, "%s\n", plan->name);
    history past = random_history();
    for (int i = 0; i < CREATIONS; i++)
        live(&(life){.plan = plan, .past = &past, .drive = drive_mount(), .forks = true}, 0);
    live(&(life){.plan = plan, .past = &past, .drive = drive_mount(), .forks = true},
         HISTORY_LENGTH);
}

int main(int argc, char **argv) {
    rs_fault_hook = meddle_in_checkpoint;
    if (argc == 3) {
        omitted_sync = argv[1];
        omitted_place = argv[2];
    }
    for (int round = omitted_sync ? SEARCH_ROUNDS : 1; round; round--)
        for (size_t i = COUNT_OF(SCENARIOS); i--;) play(&SCENARIOS[i]);
    fprintf(stderr,
            "%u power cuts (%u after an earlier crash), %u kills, %u failed syncs; "
            "%u torn tails, %u transactions lost that were not promised\n",
            seen.power_cuts, seen.later_power_cuts, seen.kills, seen.failed_syncs, seen.torn_tails,
            seen.lost_transactions);
    CHECK(omitted_sync || (seen.later_power_cuts && seen.kills && seen.failed_syncs &&
                           seen.torn_tails && seen.lost_transactions));
    return 0;
}
