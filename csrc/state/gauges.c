#include "state/gauges.h"

#include <stdlib.h>

static int furthest_first(const void *a, const void *b) {
    rs_id first = ((const rs_backlog *)a)->group->cursor;
    rs_id second = ((const rs_backlog *)b)->group->cursor;
    return rs_id_less(first, second) - rs_id_less(second, first);
}

rs_status rs_stream_backlogs(rs_stream *stream, rs_backlog *out, rs_error *err) {
    size_t count = 0;
    RS_EACH_NAMED (const rs_group, group, &stream->groups)
        out[count++] = (rs_backlog){.group = group};
    if (count > 1) qsort(out, count, sizeof *out, furthest_first);

    rs_log *log = &stream->log;
    const rs_node *node = log->tail;
    uint64_t later = 0; /* the entries of the nodes after `node` */
    for (size_t i = 0; i < count; i++) {
        rs_id start = out[i].group->cursor;
        if (rs_id_less(start, log->first)) {
            out[i].lag = log->length;
            continue;
        }
        rs_place unread = {0};
        if (rs_id_increment(&start)) RS_TRY(rs_log_ceiling(log, start, &unread, err));
        if (!unread.node) continue;
        for (; node != unread.node; node = node->previous) later += node->live.count;
        out[i].lag = later + rs_count_undead(&node->live, unread.index, node->live.end);
    }
    return RS_OK;
}
