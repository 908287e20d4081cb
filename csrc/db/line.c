#include "db/line.h"

void rs_line_stand(rs_line *line, rs_job *job, rs_error *err) {
    if (!job->line.standing) {
        job->line.standing = true;
        job->line.err = err;
        job->line.previous = line->last;
        job->line.next = NULL;
        *(line->last ? &line->last->line.next : &line->first) = job;
        line->last = job;
    }
    unsigned slot = job->wake_slot;
    if (!line->leaders[slot]) {
        line->leaders[slot] = job;
        line->served_at[slot] = job->wake_value;
    }
    job->line.turn = line->leaders[slot] == job ? RS_LEADS : RS_FOLLOWS;
}

void rs_line_leave(rs_line *line, rs_job *job) {
    rs_job *previous = job->line.previous, *next = job->line.next;
    *(previous ? &previous->line.next : &line->first) = next;
    *(next ? &next->line.previous : &line->last) = previous;
    job->line.standing = false;
    if (line->leaders[job->wake_slot] != job) return;
    while (next && next->wake_slot != job->wake_slot) next = next->line.next;
    if ((line->leaders[job->wake_slot] = next)) rs_line_ring(next);
}

/* A leader needs no wake of ours: it is rung only after the shared word has changed. */
void rs_line_ring(rs_job *job) {
    if (atomic_exchange(&job->line.turn, RS_RUNG) == RS_FOLLOWS) rs_os_wake(&job->line.turn, 1);
}

uint64_t rs_line_take_news(rs_line *line, const rs_shared *shared, uint64_t slots) {
    uint64_t news = 0;
    for (; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        uint32_t marked = shared->wake[slot] | 1;
        if (line->leaders[slot] && marked != line->served_at[slot]) news |= 1ull << slot;
        line->served_at[slot] = marked;
    }
    return news;
}
