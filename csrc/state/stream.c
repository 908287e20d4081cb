#include "state/stream.h"

#include "base/alloc.h"

/* They wait on while the stream has no ID left to give them. */
int64_t rs_stream_next_delayed(const rs_stream *stream) {
    if (!stream->delays.waiting.count || rs_id_equal(stream->last_id, RS_ID_MAX)) return 0;
    return RS_MAX((int64_t)rs_delays_next(&stream->delays, NULL)->key.ms,
                  stream->delays.paused_until);
}

static int64_t sooner(int64_t a, int64_t b) {
    return a && (a < b || !b) ? a : b;
}

int64_t rs_stream_due(const rs_stream *stream) {
    return sooner(sooner(stream->expires_at, rs_idmp_next_sweep(&stream->idmp)),
                  sooner(rs_stream_next_delayed(stream),
                         stream->retention ? stream->retention->review_at : 0));
}

static void clear_group(rs_name *name, void *context) {
    (void)context;
    rs_group *group = (rs_group *)name;
    rs_pending_clear(&group->pending);
    rs_names_clear(&group->consumers, NULL, NULL);
}

void rs_group_delete(rs_stream *stream, rs_group *group) {
    stream->recent_group = NULL;
    stream->groups_memory -= group->memory;
    rs_holds_lose_group(&stream->holds, group);
    clear_group(&group->name, NULL);
    rs_names_delete(&stream->groups, &group->name);
}

void rs_stream_clear(rs_stream *stream) {
    rs_log_clear(&stream->log);
    rs_delays_clear(&stream->delays);
    rs_free(stream->retention);
    rs_names_clear(&stream->groups, clear_group, NULL);
    rs_idmp_clear(&stream->idmp);
    rs_holds_forget(&stream->holds);
}
