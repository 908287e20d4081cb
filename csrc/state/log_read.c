/* The half of log.h that finds entries. */
#include "state/nodes.h"

static rs_node *as_node(rs_id *key) {
    return key ? RS_CONTAINER(key, rs_node, key) : NULL;
}

/* The first node whose last live ID is >= id. */
static rs_node *node_reaching(const rs_log *log, rs_id id) {
    if (!log->tail || rs_id_less(log->tail->live.last, id)) return NULL;
    if (!rs_id_less(log->head->live.last, id)) return log->head;
    rs_node *node = log->hint;
    if (!node || rs_id_less(id, node->key) || rs_id_less(node->live.last, id))
        node = as_node(rs_radix_floor(&log->tree, id));
    return rs_id_less(node->live.last, id) ? node->next : node;
}

/* The first index whose ID is >= id, live or not, for first < id <= last in a ready node. */
static uint32_t lower_bound(const rs_log *log, const rs_node *node, rs_id id) {
    uint32_t low = node->live.head + 1u, high = node->live.end - 1u, hint = log->hint_index;
    if (log->hint == node && hint >= low && hint <= high) {
        if (rs_id_less(rs_node_id(node, hint), id)) {
            low = hint + 1;
            if (!rs_id_less(rs_node_id(node, low), id)) return low;
        } else {
            high = hint;
            if (rs_id_less(rs_node_id(node, hint - 1), id)) return hint;
        }
    }
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (rs_id_less(rs_node_id(node, middle), id))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static rs_place first_of(rs_node *node) {
    return node ? (rs_place){node, node->live.head, node->live.first} : (rs_place){0};
}

static rs_place last_of(rs_node *node) {
    return node ? (rs_place){node, node->live.end - 1u, node->live.last} : (rs_place){0};
}

/* Moves to the nearest live entry from `index` on, which may be one step outside the live range. */
static rs_status settle(rs_log *log, rs_node *node, int index, bool reverse, rs_place *out,
                        rs_error *err) {
    if (index < node->live.head || index >= node->live.end) {
        *out = reverse ? last_of(node->previous) : first_of(node->next);
        return RS_OK;
    }
    RS_TRY(rs_nodes_ready(log->shared, node, err));
    while (rs_is_dead(&node->live, (uint32_t)index)) index += reverse ? -1 : 1;
    *out = (rs_place){node, (uint32_t)index, rs_node_id(node, (uint32_t)index)};
    log->hint = node;
    log->hint_index = (uint32_t)index;
    return RS_OK;
}

rs_status rs_log_ceiling(rs_log *log, rs_id id, rs_place *out, rs_error *err) {
    rs_node *node = node_reaching(log, id);
    if (!node || !rs_id_less(node->live.first, id)) {
        *out = first_of(node);
        return RS_OK;
    }
    RS_TRY(rs_nodes_ready(log->shared, node, err));
    return settle(log, node, (int)lower_bound(log, node, id), false, out, err);
}

rs_status rs_log_floor(rs_log *log, rs_id id, rs_place *out, rs_error *err) {
    if (!log->tail || !rs_id_less(id, log->tail->live.last)) {
        *out = last_of(log->tail);
        return RS_OK;
    }
    RS_TRY(rs_log_ceiling(log, id, out, err));
    if (rs_id_equal(out->id, id)) return RS_OK;
    return settle(log, out->node, (int)out->index - 1, true, out, err);
}

rs_status rs_log_find(rs_log *log, rs_id id, rs_place *out, rs_error *err) {
    RS_TRY(rs_log_ceiling(log, id, out, err));
    if (!rs_id_equal(out->id, id)) out->node = NULL;
    return RS_OK;
}

rs_status rs_log_next(rs_log *log, rs_place *place, rs_error *err) {
    return settle(log, place->node, (int)place->index + 1, false, place, err);
}

static inline uint64_t amount_in(const rs_node *node, bool in_bytes) {
    return in_bytes ? node->bytes : node->live.count;
}

/* Moves the mark to the first node by whose end `amount` is reached. It stays in the log even
 * if a damaged node has misstated its size. */
static inline rs_node *move_mark(const rs_log *log, rs_mark *mark, uint64_t amount, bool in_bytes) {
    if (!mark->node || amount <= mark->before / 2) *mark = (rs_mark){log->head, 0};
    while (mark->node->previous && mark->before >= amount) {
        mark->node = mark->node->previous;
        mark->before -= amount_in(mark->node, in_bytes);
    }
    for (; mark->node->next && mark->before + amount_in(mark->node, in_bytes) < amount;
         mark->node = mark->node->next)
        mark->before += amount_in(mark->node, in_bytes);
    return mark->node;
}

rs_status rs_log_nth(rs_log *log, uint64_t skip, rs_place *out, rs_error *err) {
    if (skip == 0 || skip >= log->length) {
        *out = first_of(skip ? NULL : log->head);
        return RS_OK;
    }
    rs_node *node = move_mark(log, &log->entries_mark, skip + 1, false);
    uint32_t index = node->live.head;
    /* Each step goes as far as it would without tombstones, and leaves one to go for each. */
    for (uint32_t left = (uint32_t)(skip - log->entries_mark.before), step; (step = left);
         index += step)
        left -= rs_count_undead(&node->live, index, index + step);
    return settle(log, node, (int)index, false, out, err);
}

rs_status rs_log_count_below(rs_log *log, rs_id id, uint64_t most, uint64_t *out, rs_error *err) {
    uint64_t count = 0;
    rs_node *node = log->head;
    for (; node && count < most && rs_id_less(node->live.last, id); node = node->next)
        count += node->live.count;
    if (node && count < most && rs_id_less(node->live.first, id)) {
        RS_TRY(rs_nodes_ready(log->shared, node, err));
        count += rs_count_undead(&node->live, node->live.head, lower_bound(log, node, id));
    }
    *out = RS_MIN(count, most);
    return RS_OK;
}

rs_status rs_log_cover_bytes(rs_log *log, uint64_t bytes, rs_id *last, rs_error *err) {
    *last = RS_ID_MIN;
    if (!bytes || !log->head) return RS_OK;
    rs_node *node = move_mark(log, &log->bytes_mark, bytes, true);
    bytes -= log->bytes_mark.before;
    /* In strides that double while they fall short, so that one entry is as quick as can be. */
    uint32_t index = node->live.head, size;
    for (uint32_t stride = 1; stride && index + 1u < node->live.end;) {
        stride = RS_MIN(stride, node->live.end - 1u - index);
        RS_TRY(rs_nodes_weigh(log->shared, node, index, index + stride, &size, err));
        if (size >= bytes) {
            stride /= 2;
            continue;
        }
        bytes -= size;
        index += stride;
        stride = RS_MIN(2 * stride, 64);
    }
    RS_TRY(rs_nodes_ready(log->shared, node, err));
    *last = rs_node_id(node, index);
    return RS_OK;
}

static bool is_past(rs_id id, rs_id bound, bool reverse) {
    return reverse ? rs_id_less(id, bound) : rs_id_less(bound, id);
}

rs_status rs_log_take(rs_log *log, rs_place *place, rs_id bound, bool reverse, uint64_t most,
                      rs_run *run, rs_id *ids, rs_error *err) {
    rs_node *node = place->node;
    *run = (rs_run){0};
    if (!node || !most || is_past(place->id, bound, reverse)) return RS_OK;

    const rs_live *live = &node->live;
    uint32_t count = reverse ? place->index + 1 - live->head : live->end - place->index;
    *run = (rs_run){node->block, (uint16_t)place->index, (uint16_t)RS_MIN(count, most), reverse};
    bool bounded = is_past(reverse ? live->first : live->last, bound, reverse);
    if (ids || bounded || live->dead) {
        RS_TRY(rs_nodes_ready(log->shared, node, err));
        for (count = 0; count < run->count; count++) {
            uint32_t index = rs_run_index(run, count);
            rs_id id = rs_node_id(node, index);
            if (rs_is_dead(live, index) || is_past(id, bound, reverse)) break;
            if (ids) ids[count] = id;
        }
        run->count = (uint16_t)count;
    }
    return settle(log, node, (int)rs_run_index(run, run->count), reverse, place, err);
}

rs_status rs_log_entry(rs_log *log, const rs_place *place, rs_entry *out, rs_error *err) {
    return rs_reader_entry(&log->shared->reader, place->node->block, place->index, out, err);
}
