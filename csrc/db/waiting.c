/* What a blocked job does between its runs: sleeping until there may be news, and giving up. */
#include "db/handle.h"

/* For so long a watcher spares the writers of other streams their wakes. */
enum { FALSE_ALARM_US = 200 };

bool rs_db_await(rs_db *db, rs_job *job, int64_t microseconds) {
    _Atomic uint32_t *word = job->wake_word, *turn = &job->line.turn;
    int64_t most = RS_MIN(microseconds, RS_LONGEST_WAIT_US);
    uint32_t role = db->closing ? RS_RUNG : *turn;
    if (role == RS_LEADS) rs_os_wait(word, job->wake_value, most);
    if (role == RS_FOLLOWS) rs_os_wait(turn, RS_FOLLOWS, most);
    return *word != job->wake_value || *turn == RS_RUNG || db->closing || db->shared->failed;
}

int rs_db_news(const rs_db *db, const rs_watch *watch, unsigned from) {
    if (!watch->count) return RS_NO_SLOT;
    bool ended = db->closing || db->shared->failed;
    uint64_t wanted = UINT64_MAX << from % 64;
    for (int word = (int)from / 64; word < RS_WAKE_SLOTS / 64; word++, wanted = UINT64_MAX) {
        for (uint64_t slots = watch->slots[word] & wanted; slots; slots &= slots - 1) {
            int slot = 64 * word + __builtin_ctzll(slots);
            if (ended || db->shared->wake[slot] != watch->values[slot]) return slot;
        }
    }
    return RS_NO_SLOT;
}

bool rs_db_await_news(rs_db *db, const rs_watch *watch) {
    _Atomic uint32_t *any = &db->shared->wake[RS_WAKE_ANY];
    uint32_t marked = atomic_fetch_or(any, 1) | 1;
    if (rs_db_news(db, watch, 0) != RS_NO_SLOT) return true;
    rs_os_wait(any, marked, RS_LONGEST_WAIT_US);
    if (rs_db_news(db, watch, 0) != RS_NO_SLOT) return true;
    rs_os_sleep_us(FALSE_ALARM_US);
    return false;
}

bool rs_db_leave_line(rs_db *db, rs_job *job) {
    rs_db_lock(db);
    if (job->line.standing) rs_line_leave(&db->line, job);
    job->line.turn = RS_LEADS;
    job->stands_in_line = false;
    rs_db_unlock(db);
    return job->line.served;
}
