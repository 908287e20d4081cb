/* When the Nth allocation, write or sync of a backup or a salvage fails, it makes the whole store
 * or says why not and leaves nothing. Leaks of memory are left to LeakSanitizer. */
#include <fcntl.h>

#include "backups.h"
#include "clockwork.h"
#include "disk/journal.h"
#include "scratch.h"
#include "upkeep/check.h"

enum { MOST_RUNS = 80 };
static const char SOURCE[] = "source", TARGET[] = "target";

static struct {
    const char *point;
    uint64_t nth, seen; /* from 1; an `nth` of 0 only counts */
    bool persists;
} fault;

static bool strike(const char *point) {
    if (strcmp(point, fault.point) != 0) return false;
    return ++fault.seen == fault.nth || (fault.persists && fault.nth && fault.seen > fault.nth);
}

typedef rs_status (*maker)(rs_db *db, rs_error *err);

/* False if it failed. Otherwise `*digest` is that of the store that it made. */
static bool attempt(maker make, rs_db *db, uint64_t nth, rs_status failure, uint64_t *digest) {
    rs_error err = {0};
    fault.nth = nth;
    fault.seen = 0;
    fault.persists = one_in(2);
    rs_fault_hook = strike;
    rs_status status = make(db, &err);
    rs_fault_hook = NULL;
    CHECKF(status == RS_OK || (nth && status == failure && access(TARGET, F_OK) != 0),
           "with \"%s\" %" PRIu64 " failing: %s", fault.point, nth, err.text);
    if (status == RS_OK) CHECK_OK(digest_store(TARGET, digest, &err), &err);
    remove_store(TARGET);
    return status == RS_OK;
}

/* Returns the digest of the store that is made. */
static uint64_t fail_each(maker make, rs_db *db) {
    static const struct {
        const char *point;
        rs_status failure;
    } FAULTS[] = {{"alloc", RS_NOMEM}, {"write", RS_IO}, {"allocate", RS_FULL}, {"sync", RS_IO}};
    uint64_t whole, found;
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        fault.point = FAULTS[i].point;
        CHECK(attempt(make, db, 0, RS_OK, &whole));
        uint64_t count = fault.seen, failures = 0;
        for (uint64_t nth = 1; nth <= count; nth++) {
            if (random_below(count) >= MOST_RUNS) continue;
            if (attempt(make, db, nth, FAULTS[i].failure, &found))
                CHECKF(found == whole, "with \"%s\" %" PRIu64 " failing", fault.point, nth);
            else
                failures++;
        }
        CHECK(failures > 0);
    }
    return whole;
}

static rs_status make_backup(rs_db *db, rs_error *err) {
    return back_up(db, TARGET, err);
}

static void test_anything_may_fail_in_a_backup(void) {
    rs_db *db = open_used_store(SOURCE);
    rs_error err;
    uint64_t original;
    CHECK_OK(digest_content(db, &original, &err), &err);
    CHECK(fail_each(make_backup, db) == original);
    CHECK_OK(verify(db, &err), &err);
    rs_db_free(db);
    remove_store(SOURCE);
}

/* A consumer that the salvage has to make up is given the time of day. */
int64_t __wrap_rs_os_now_ms(void) {
    return 1;
}

static size_t faults_made;

static rs_status make_salvage(rs_db *unused, rs_error *err) {
    (void)unused;
    rs_report report = {0};
    rs_status status = rs_check(SOURCE, TARGET, &report, NULL, err);
    CHECK(status != RS_OK || RS_COUNT(&report.damage, rs_slice) == faults_made);
    rs_report_free(&report);
    return status;
}

/* Spoils a byte of one file whose name starts so. */
static void damage(const char *prefix, off_t offset) {
    DIR *dir = opendir(SOURCE);
    CHECK(dir);
    const struct dirent *entry;
    do CHECK((entry = readdir(dir)));
    while (strncmp(entry->d_name, prefix, strlen(prefix)));
    int fd = openat(dirfd(dir), entry->d_name, O_RDWR);
    uint8_t byte;
    CHECK(pread(fd, &byte, 1, offset) == 1);
    byte ^= 1;
    CHECK(pwrite(fd, &byte, 1, offset) == 1);
    close(fd);
    closedir(dir);
    faults_made++;
}

static void test_anything_may_fail_in_a_salvage(void) {
    rs_db *db = open_used_store(SOURCE);
    rs_error err;
    uint64_t original;
    CHECK_OK(digest_content(db, &original, &err), &err);
    CHECK_OK(rs_db_close(db, &err), &err);
    rs_db_free(db);
    CHECK(fail_each(make_salvage, NULL) == original);

    damage("segment", RS_HEADER_SIZE + 9);
    damage("journal", RS_JOURNAL_START + RS_FRAME_HEADER);
    fail_each(make_salvage, NULL);

    CHECK(unlink("source/checkpoint") == 0);
    faults_made++;
    fail_each(make_salvage, NULL);
    remove_store(SOURCE);
}

int main(void) {
    RUN(test_anything_may_fail_in_a_backup);
    RUN(test_anything_may_fail_in_a_salvage);
    return 0;
}
