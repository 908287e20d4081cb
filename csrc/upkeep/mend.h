/* mend.h: applies records to a state that has missed some.
 *
 * Before each record, it makes true what the record takes for granted: that a stream, group or
 * consumer exists or does not, and where the stream and group stand (see record.h). It never makes
 * up content. Where it cannot know, it errs towards doing work twice:
 *
 *   a stream stands further on     the IDs between are lost
 *   a group stands further on      the entries between become pending, for any consumer to claim
 *   a delayed entry is admitted    which one is not known, so the ID is lost and the entry waits on
 */
#ifndef RS_MEND_H
#define RS_MEND_H

#include "state/apply.h"
#include "upkeep/report.h"

/* Ready for use once the first two are set. */
typedef struct {
    rs_state *state;
    rs_report *report;
    uint64_t broken_at; /* the state's version when records were last missed */
    rs_buf records;
} rs_mender;

/* Notes that records are missing here. Until then, records are applied as they are. */
void rs_mend_break(rs_mender *mender);

/* As rs_apply_one(). After RS_INVALID it may go on, from rs_mend_break(). */
RS_MUST_CHECK rs_status rs_mend_apply(rs_mender *mender, rs_parser *in, const rs_segments *segments,
                                      rs_error *err);

/* Reports what is lost and what is left, and leaves an ordinary state. */
void rs_mend_finish(rs_mender *mender);

#endif
