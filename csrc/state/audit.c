#include "state/audit.h"

#include "base/siphash.h"
#include "state/nodes.h"
#include "state/snapshot.h"

static const char *check_nodes(const rs_log *log) {
    uint64_t length = 0, count = 0, bytes = 0, memory = rs_radix_memory(&log->tree);
    const rs_node *previous = NULL;
    for (const rs_node *node = log->head; node; previous = node, node = node->next, count++) {
        const rs_live *live = &node->live;
        if (node->previous != previous) return "the list of nodes is broken";
        if (rs_radix_find(&log->tree, node->key) != &node->key) return "a node is not in the tree";
        if (rs_id_less(live->first, node->key) ||
            (previous && !rs_id_less(previous->live.last, node->key)))
            return "a node's key is out of order";
        if (live->head >= live->end || rs_is_dead(live, live->head) ||
            rs_is_dead(live, live->end - 1u) ||
            rs_count_undead(live, live->head, live->end) != live->count)
            return "a node's live range is wrong";
        if (node->open && (node->next || node->block->is_sealed)) return "a closed node is open";
        if ((log->entries_mark.node == node && log->entries_mark.before != length) ||
            (log->bytes_mark.node == node && log->bytes_mark.before != bytes))
            return "a mark is wrong";
        length += live->count;
        bytes += node->bytes;
        memory += rs_node_memory(node);
    }
    if (previous != log->tail || count != log->tree.count) return "the tree and the list differ";
    if (length != log->length) return "the length is not the sum of the nodes'";
    if (memory != log->memory) return "the memory is not the sum of the nodes'";
    if (!rs_id_equal(log->first, log->head ? log->head->live.first : RS_ID_MIN))
        return "the first ID is wrong";
    return rs_radix_check(&log->tree);
}

static const char *check_group(const rs_group *group) {
    uint64_t pending = group->pending.released;
    RS_EACH_NAMED (const rs_consumer, consumer, &group->consumers) pending += consumer->owner.count;
    if (pending != group->pending.count) return "the consumers' pending counts do not add up";
    if (group->memory != rs_group_measure(group)) return "a group's memory is miscounted";
    return rs_pending_check(&group->pending);
}

static const char *check_stream(const rs_state *state, const rs_stream *stream) {
    if (rs_names_find(&state->streams, stream->name.text) != stream) return "its key is lost";
    if (!rs_slice_equal(rs_roster_key(&state->roster, stream->roster_index), stream->name.text))
        return "its key is not on the roster";
    if (stream->log.tail && rs_id_less(stream->last_id, stream->log.tail->live.last))
        return "an entry is above the last ID";
    uint64_t due = (uint64_t)rs_stream_due(stream);
    if (due && (!stream->timer.ms || stream->timer.ms > due)) return "its timer is late";
    const char *fault = check_nodes(&stream->log);
    size_t memory = stream->log.memory + rs_stream_measure(stream);
    RS_EACH_NAMED (const rs_group, group, &stream->groups) {
        if (!fault) fault = check_group(group);
        memory += group->memory;
    }
    return fault || memory == rs_stream_memory(stream) ? fault : "its memory is miscounted";
}

static rs_status broken(const rs_stream *stream, const char *fault, rs_error *err) {
    return rs_fail(err, RS_CORRUPT, "stream '%.*s': %s", (int)RS_MIN(stream->name.text.size, 200),
                   stream->name.text.data, fault);
}

static void mix(uint64_t *digest, rs_slice bytes) {
    if (digest) *digest = rs_siphash(*digest, 0, bytes);
}

/* Reads the entries from an ID on, into the digest if there is one, and adds up their sizes. */
static rs_status read_entries(rs_stream *stream, rs_id from, uint64_t *digest, uint64_t *bytes,
                              rs_error *err) {
    rs_log *log = &stream->log;
    rs_id previous = RS_ID_MIN;
    rs_place place;
    RS_TRY(rs_log_ceiling(log, from, &place, err));
    while (place.node) {
        rs_entry entry;
        RS_TRY(rs_log_entry(log, &place, &entry, err));
        if (!rs_id_equal(entry.id, place.id) || !rs_id_less(previous, entry.id))
            return broken(stream, "its IDs are out of order", err);
        previous = entry.id;
        mix(digest, (rs_slice){(const uint8_t *)&entry.id, sizeof entry.id});
        mix(digest, entry.names);
        for (uint32_t i = 0; i < entry.fields; i++) mix(digest, entry.values[i]);
        *bytes += rs_entry_raw_size(&entry);
        RS_TRY(rs_log_next(log, &place, err));
    }
    return RS_OK;
}

rs_status rs_stream_check_last_node(rs_stream *stream, rs_error *err) {
    const rs_node *node = stream->log.tail;
    const rs_sealed_info *info = &node->block->sealed.info;
    uint64_t bytes = 0;
    RS_TRY(read_entries(stream, node->live.first, NULL, &bytes, err));
    if (node->live.count < info->count || bytes == info->raw_bytes) return RS_OK;
    rs_fail(err, RS_CORRUPT, "a sealed node's entries are not of the size that it gives");
    return rs_block_blame(node->block, RS_CORRUPT, err);
}

rs_status rs_state_digest(rs_state *state, uint64_t *out, rs_error *err) {
    uint64_t digest = state->version;
    mix(&digest, (rs_slice){(const uint8_t *)state->removed, sizeof state->removed});
    RS_EACH_NAMED (rs_stream, stream, &state->streams) {
        uint64_t bytes = 0;
        RS_TRY(read_entries(stream, RS_ID_MIN, &digest, &bytes, err));
        if (stream->log.counts_bytes && stream->log.bytes != bytes)
            return broken(stream, "its size is wrong", err);
        rs_buf details = {0};
        rs_put_string(&details, stream->name.text);
        rs_put_varint(&details, stream->version);
        rs_snapshot_details(stream, &details);
        bool failed = details.failed;
        mix(&digest, rs_buf_slice(&details));
        rs_buf_free(&details);
        if (failed) return rs_no_memory(err);
    }
    *out = digest;
    return RS_OK;
}

rs_status rs_state_check(rs_state *state, rs_error *err) {
    uint64_t memory = 0, expiring = 0;
    RS_EACH_NAMED (const rs_stream, stream, &state->streams) {
        const char *fault = check_stream(state, stream);
        if (fault) return broken(stream, fault, err);
        memory += rs_stream_memory(stream);
        expiring += stream->expires_at != 0;
    }
    if (memory == rs_state_memory(state) && expiring == state->expiring) return RS_OK;
    return rs_fail(err, RS_CORRUPT, "the store's totals are not the sums of its streams'");
}
