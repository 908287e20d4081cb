#include "db/line.h"

void rs_line_stand(rs_line *line, rs_job *job, rs_error *err) {
    rs_job **leader = &line->leaders[job->wake_slot];
    if (!*leader) {
        *leader = job->line.previous = job;
        line->served_at[job->wake_slot] = job->wake_value;
    }
    if (!job->line.standing) {
        job->line.standing = true;
        job->line.err = err;
        job->line.arrival = line->arrivals++;
        job->line.previous = (*leader)->line.previous;
        job->line.next = *leader;
        job->line.previous->line.next = (*leader)->line.previous = job;
        line->length++;
    }
    job->line.turn = *leader == job ? RS_LEADS : RS_FOLLOWS;
}

void rs_line_leave(rs_line *line, rs_job *job) {
    rs_job *next = job->line.next, **leader = &line->leaders[job->wake_slot];
    job->line.previous->line.next = next;
    next->line.previous = job->line.previous;
    job->line.standing = false;
    line->length--;
    if (*leader != job) return;
    *leader = next == job ? NULL : next;
    if (*leader) rs_line_ring(next);
}

/* A leader needs no wake of ours: it is rung only after the shared word has changed. */
void rs_line_ring(rs_job *job) {
    if (atomic_exchange(&job->line.turn, RS_RUNG) == RS_FOLLOWS) rs_os_wake(&job->line.turn, 1);
}

/* Puts a slot's jobs among those that are due. */
static void merge(rs_job **due, rs_job *leader) {
    rs_job *job = leader;
    do {
        while (*due && (*due)->line.arrival < job->line.arrival) due = &(*due)->line.next_due;
        job->line.next_due = *due;
        *due = job;
    } while ((job = job->line.next) != leader);
}

rs_job *rs_line_take_news(rs_line *line, const rs_shared *shared, rs_slot_set slots) {
    rs_job *due = NULL;
    for (int slot; (slot = rs_slots_take(&slots)) != RS_NO_SLOT;) {
        uint32_t marked = shared->wake[slot] | 1;
        if (line->leaders[slot] && marked != line->served_at[slot])
            merge(&due, line->leaders[slot]);
        line->served_at[slot] = marked;
    }
    return due;
}
