/* A power cut during a backup leaves no files, a directory that does not open, or the whole store.
 * Once the backup has returned, it leaves the whole store. */
#include "backups.h"
#include "clockwork.h"
#include "drive.h"

enum { BACKUPS = 2, CUTS_PER_MOMENT = 16 };

static uint64_t original;
static unsigned refusals;

static sync_fate let_it_work(void *context, const char *function, void *caller) {
    (void)context, (void)function, (void)caller;
    return SYNC_WORKS;
}

static void cut_power(const drive *from, bool has_returned) {
    for (int cut = 0; cut < CUTS_PER_MOMENT; cut++) {
        drive *left = drive_after_power_cut(from);
        left->before_sync = let_it_work;
        if (left->file_count || has_returned) {
            rs_error err;
            uint64_t found;
            rs_status status = digest_store(left->path, &found, &err);
            CHECKF(status == RS_OK || !has_returned, "%s", err.text);
            CHECK(status != RS_OK || found == original);
            refusals += status != RS_OK;
        }
        drive_unmount(left);
    }
}

static sync_fate cut_power_first(void *context, const char *function, void *caller) {
    cut_power(context, false);
    return let_it_work(context, function, caller);
}

static void test_backup_is_whole_or_does_not_open(void) {
    for (int round = 0; round < BACKUPS; round++) {
        rs_db *db = open_used_store(NULL);
        rs_error err;
        CHECK_OK(digest_content(db, &original, &err), &err);
        drive *target = drive_mount();
        target->before_sync = cut_power_first;
        target->context = target;
        CHECK_OK(back_up(db, target->path, &err), &err);
        cut_power(target, true);
        drive_unmount(target);
        rs_db_free(db);
    }
    CHECK(refusals > 0);
}

int main(void) {
    RUN(test_backup_is_whole_or_does_not_open);
    return 0;
}
