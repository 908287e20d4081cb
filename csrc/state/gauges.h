/* gauges.h: figures about a stream that are cheap enough to take every second. They come from the
 * headers of nodes and the counts of trees; no entry is read and no pending list is walked. */
#ifndef RS_GAUGES_H
#define RS_GAUGES_H

#include "state/stream.h"

typedef struct {
    const rs_group *group;
    uint64_t lag; /* the live entries after its cursor */
} rs_backlog;

/* Fills `out`, which has room for each of the stream's groups, starting with the one that has read
 * furthest. One walk back from the tail serves them all. It decodes the IDs of a node that has a
 * cursor inside it, and fails if that node is damaged. */
RS_MUST_CHECK rs_status rs_stream_backlogs(rs_stream *stream, rs_backlog *out, rs_error *err);

#endif
