/* rehearsal.h: tells which frames can be replayed after damage has hidden what is in focus.
 *
 * A frame is first applied to a scratch state, which has in focus only what the frames since the
 * last loss have named. If that works, the frame relies on nothing that was lost. Otherwise it is
 * left out as a whole, and so is a loss itself. */
#ifndef RS_REHEARSAL_H
#define RS_REHEARSAL_H

#include "upkeep/mend.h"

/* All zeros is one that is not under way. */
typedef struct {
    rs_mender mender; /* of the scratch state */
    rs_report report; /* which nobody reads */
} rs_rehearsal;

/* Starts afresh, with nothing in focus. */
RS_MUST_CHECK rs_status rs_rehearsal_begin(rs_rehearsal *rehearsal, rs_error *err);
void rs_rehearsal_end(rs_rehearsal *rehearsal);

/* If the frame stands alone, the caller applies it. If not, `real` is told of the loss, and of the
 * streams that the frame was seen to use, so that the report names them. */
RS_MUST_CHECK rs_status rs_rehearse(rs_rehearsal *rehearsal, rs_slice records, rs_mender *real,
                                    bool *stands_alone, rs_error *err);

#endif
