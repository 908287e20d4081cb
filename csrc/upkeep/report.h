/* report.h: what a check of a store's files has found. */
#ifndef RS_REPORT_H
#define RS_REPORT_H

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/id.h"

/* A range of a stream's IDs, both ends included. */
typedef struct {
    rs_slice key, group;
    rs_id first, last; /* `last` is RS_ID_MAX if nothing says where the stream ended */
    uint64_t most;     /* entries that it held; 0 if unknown */
} rs_span;

/* All zeros is an empty one. Running out of memory fails `damage`. */
typedef struct {
    rs_buf damage;  /* of rs_slice: a message for each damaged place */
    rs_buf lost;    /* of rs_span */
    rs_buf repeats; /* of rs_span with a group, which is given these entries again */
    bool checkpoint_lost, history_broken;
    bool unsynced_hole; /* good frames follow a bad one, where a power cut may be the cause */
    uint64_t streams, entries; /* that are readable */
    rs_arena texts;
} rs_report;

/* Notes a status that means damage, and returns RS_OK in its place. Passes on any other. */
RS_MUST_CHECK rs_status rs_report_damage(rs_report *report, rs_status status, const rs_error *err);

/* Adds a span, with copies of its names, to one of the report's lists. */
void rs_report_span(rs_report *report, rs_buf *list, rs_span span);

void rs_report_free(rs_report *report);

#endif
