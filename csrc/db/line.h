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
    rs_job *first, *last;
    rs_job *leaders[RS_WAKE_SLOTS];
    uint32_t served_at[RS_WAKE_SLOTS]; /* the shared word, when the slot's jobs last ran */
} rs_line;

/* For a job that has just been blocked, whether or not it stands in line already. */
void rs_line_stand(rs_line *line, rs_job *job, rs_error *err);
void rs_line_leave(rs_line *line, rs_job *job);

/* Has the job's own thread attend to it. */
void rs_line_ring(rs_job *job);

/* Returns those of `slots` whose jobs have yet to see some news, and notes that they will now. */
uint64_t rs_line_take_news(rs_line *line, const rs_shared *shared, uint64_t slots);

#endif
