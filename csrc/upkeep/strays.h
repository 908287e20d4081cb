/* strays.h: finds the nodes of a store that has no checkpoint, by the labels of its segments. */
#ifndef RS_STRAYS_H
#define RS_STRAYS_H

#include "upkeep/remains.h"

typedef struct {
    rs_slice key, bytes; /* borrowed from the remains */
    rs_segment *segment;
    rs_sealed_info info;
} rs_stray;

/* Fills `strays` with the sound nodes, by key and then ID, and reports the others. A node that was
 * rewritten may still be in its old segment: where two overlap, only the newer is kept. */
RS_MUST_CHECK rs_status rs_strays_find(rs_remains *remains, rs_report *report, rs_buf *strays,
                                       rs_error *err);

#endif
