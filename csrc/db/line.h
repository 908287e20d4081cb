/* line.h: the blocked jobs that a handle runs on behalf of their threads, in order of arrival.
 *
 * Of the jobs on one wake slot only the first, its leader, sleeps on the shared word. The others
 * sleep on words of their own, and are rung when they have been served or are to lead. So an entry
 * wakes two threads of a handle, however many wait for it. Whichever thread finds that the shared
 * word has changed runs the slot's jobs: the writer's, or the leader's if the writer is elsewhere.
 *
 * All of it is under the handle's mutex. */
#ifndef RS_LINE_H
#define RS_LINE_H

#include "db/db.h"

enum { RS_LEADS, RS_FOLLOWS, RS_RUNG }; /* rs_job.line.turn */

/* All zeros is empty. */
typedef struct {
    uint64_t length, arrivals;
    rs_job *leaders[RS_WAKE_SLOTS];    /* each is in a ring of its slot's jobs */
    uint32_t served_at[RS_WAKE_SLOTS]; /* the shared word, when the slot's jobs last ran */
} rs_line;

/* For a job that has just been blocked, whether or not it stands in line already. */
void rs_line_stand(rs_line *line, rs_job *job, rs_error *err);
void rs_line_leave(rs_line *line, rs_job *job);

/* Has the job's own thread attend to it. */
void rs_line_ring(rs_job *job);

/* Returns the jobs of `slots` that have yet to see some news, and notes that they will now. They
 * are linked by `next_due` in order of arrival. */
rs_job *rs_line_take_news(rs_line *line, const rs_shared *shared, rs_slot_set slots);

#endif
