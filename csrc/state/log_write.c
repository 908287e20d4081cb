/* The half of log.h that adds and removes entries. */
#include "base/alloc.h"
#include "state/nodes.h"

/* A row node starts this small and doubles. Once it is SETTLED_SIZE and mostly dead, as the tail of
 * a tightly capped stream soon is, it is closed instead of doubled. */
enum { FIRST_SIZE = 128, SETTLED_SIZE = 4096 };

static void free_node(rs_node *node) {
    rs_block_release(node->block);
    rs_free(node->live.dead);
    rs_free(node);
}

/* Takes over the reference to `block`, which may be NULL for lack of memory. */
static rs_node *link_node(rs_log *log, rs_block *block, const rs_live *live) {
    rs_node *node = block ? rs_malloc(sizeof *node) : NULL;
    if (!node) {
        rs_block_release(block);
        return NULL;
    }
    *node = (rs_node){
        .key = live->first, .live = *live, .block = block, .log = log, .previous = log->tail};
    size_t tree_before = rs_radix_memory(&log->tree);
    size_t dead_size = RS_DEAD_WORDS * sizeof *live->dead;
    if (live->dead && (node->live.dead = rs_malloc(dead_size)))
        memcpy(node->live.dead, live->dead, dead_size);
    if ((live->dead && !node->live.dead) || !rs_radix_insert(&log->tree, &node->key)) {
        free_node(node);
        return NULL;
    }
    rs_log_resized(log, tree_before, rs_radix_memory(&log->tree) + rs_node_memory(node));
    rs_log_close_tail(log);
    if (!log->tail) log->first = live->first;
    *(log->tail ? &log->tail->next : &log->head) = node;
    log->tail = node;
    log->length += live->count;
    return node;
}

/* Follows the removal of so many entries, or bytes, from a node. */
static inline void lower_mark(rs_mark *mark, const rs_node *node, uint64_t amount) {
    if (mark->node && rs_id_less(node->key, mark->node->key)) mark->before -= amount;
}

/* For a node that is about to go, with all that it holds. */
static void spare_mark(rs_mark *mark, const rs_node *node, uint64_t amount) {
    lower_mark(mark, node, amount);
    if (mark->node == node) *mark = node->next ? (rs_mark){node->next, mark->before} : (rs_mark){0};
}

void rs_log_remove_node(rs_log *log, rs_node *node) {
    rs_nodes *shared = log->shared;
    rs_nodes_dequeue(shared, node);
    rs_nodes_uncache(shared, node);
    if (shared->resealing == node) shared->resealing = NULL;
    if (shared->reader.block == node->block) rs_reader_close(&shared->reader);
    shared->freed_bytes += rs_block_size(node->block);

    size_t before = rs_radix_memory(&log->tree) + rs_node_memory(node);
    rs_radix_remove(&log->tree, node->key);
    rs_log_resized(log, before, rs_radix_memory(&log->tree));
    spare_mark(&log->entries_mark, node, node->live.count);
    spare_mark(&log->bytes_mark, node, node->bytes);
    *(node->previous ? &node->previous->next : &log->head) = node->next;
    *(node->next ? &node->next->previous : &log->tail) = node->previous;
    if (log->hint == node) log->hint = NULL;
    log->length -= node->live.count;
    log->bytes -= node->bytes;
    log->first = log->head ? log->head->live.first : RS_ID_MIN;
    free_node(node);
}

void rs_log_close_tail(rs_log *log) {
    if (!log->tail || !log->tail->open) return;
    log->tail->open = false;
    rs_nodes_review(log->shared, log->tail);
}

static void add_bytes(rs_log *log, rs_node *node, uint32_t bytes) {
    node->bytes += bytes;
    log->bytes += bytes;
}

/* For entries in [from, to) that are about to go. */
static rs_status subtract_bytes(rs_log *log, rs_node *node, uint32_t from, uint32_t to,
                                rs_error *err) {
    if (!log->counts_bytes) return RS_OK;
    uint32_t bytes;
    RS_TRY(rs_nodes_weigh(log->shared, node, from, to, &bytes, err));
    lower_mark(&log->bytes_mark, node, bytes);
    node->bytes -= bytes;
    log->bytes -= bytes;
    return RS_OK;
}

static rs_status count_node(rs_log *log, rs_node *node, rs_error *err) {
    const rs_block *block = node->block;
    uint32_t bytes;
    if (block->is_sealed && node->live.count == block->sealed.info.count)
        bytes = (uint32_t)block->sealed.info.raw_bytes;
    else
        RS_TRY(rs_nodes_weigh(log->shared, node, node->live.head, node->live.end, &bytes, err));
    add_bytes(log, node, bytes);
    return RS_OK;
}

rs_status rs_log_count_bytes(rs_log *log, bool count, rs_error *err) {
    if (count == log->counts_bytes) return RS_OK;
    log->counts_bytes = count;
    log->bytes = 0;
    log->bytes_mark = (rs_mark){0};
    for (rs_node *node = log->head; node; node = node->next) {
        node->bytes = 0;
        if (count) RS_TRY(count_node(log, node, err));
    }
    return RS_OK;
}

static bool tail_takes(const rs_node *tail, const rs_row *row) {
    if (!tail || !tail->open) return false;
    const rs_rows *rows = &tail->block->rows;
    /* XSETID can bring the next ID down among the tail's deleted ones. */
    if (tail->live.end != rows->count && !rs_id_less(rs_rows_id(rows, rows->count - 1), row->id))
        return false;
    size_t needed = rs_rows_needed(rows, row);
    if (RS_LIKELY(needed <= rows->capacity)) return true;
    return needed <= rs_node_bytes(rs_row_fields(row)) &&
           (rows->capacity < SETTLED_SIZE || tail->live.count * 2u > rows->count);
}

static bool grow_tail(rs_node *tail, const rs_row *row, size_t needed, size_t following) {
    size_t wanted = RS_MAX(2 * (size_t)tail->block->rows.capacity, needed + following);
    wanted = RS_MIN(wanted, rs_node_bytes(rs_row_fields(row)));
    rs_block *block = rs_block_new_rows(RS_MAX(needed, wanted));
    if (!block) return false;
    rs_rows_move(&block->rows, &tail->block->rows);
    rs_log_resized(tail->log, rs_block_size(tail->block), rs_block_size(block));
    rs_block_release(tail->block);
    tail->block = block;
    return true;
}

static rs_node *open_tail(rs_log *log, const rs_row *row) {
    size_t needed = rs_rows_needed(&(rs_rows){0}, row),
           size = log->tail ? SETTLED_SIZE : FIRST_SIZE;
    rs_node *tail =
        link_node(log, rs_block_new_rows(RS_MAX(needed, size)), &(rs_live){.first = row->id});
    if (tail) tail->open = true;
    return tail;
}

bool rs_log_append(rs_log *log, const rs_row *row, size_t following) {
    rs_node *tail = log->tail;
    if (!tail_takes(tail, row) && !(tail = open_tail(log, row))) return false;
    size_t needed = rs_rows_needed(&tail->block->rows, row);
    if (needed > tail->block->rows.capacity && !grow_tail(tail, row, needed, following))
        return false;

    rs_rows *rows = &tail->block->rows;
    rs_rows_append(rows, row);
    tail->live.last = row->id;
    tail->live.end = (uint16_t)rows->count;
    tail->live.count++;
    log->length++;
    if (RS_UNLIKELY(log->counts_bytes)) add_bytes(log, tail, rs_row_raw_size(row));
    if (rs_rows_are_full(rows, row)) rs_log_close_tail(log);
    return true;
}

bool rs_log_append_node(rs_log *log, rs_block *block, const rs_live *live) {
    rs_node *node = link_node(log, rs_block_retain(block), live);
    if (!node) return false;
    rs_nodes_review(log->shared, node);
    rs_error ignored; /* a log that counts is given only whole nodes, which need no decoding */
    return !log->counts_bytes || count_node(log, node, &ignored) == RS_OK;
}

bool rs_log_copy(rs_log *to, const rs_log *from) {
    for (const rs_node *node = from->head; node; node = node->next)
        if (!rs_log_append_node(to, node->block, &node->live)) return false;
    return true;
}

/* Follows the removal of some, not all, of a node's entries. */
static void shrink(rs_log *log, rs_node *node, uint32_t removed) {
    node->live.count -= (uint16_t)removed;
    log->length -= removed;
    lower_mark(&log->entries_mark, node, removed);
    log->first = log->head->live.first;
    bool was_queued = node->queued;
    rs_nodes_review(log->shared, node);
    if (node->queued && !was_queued) /* it is to be rewritten, at a quarter of its size */
        log->shared->freed_bytes += rs_block_size(node->block) / 4 * 3;
}

/* Removes the entries of a node that come before one of them. */
static void advance_head(rs_log *log, const rs_place *place) {
    rs_live *live = &place->node->live;
    uint32_t removed = rs_count_undead(live, live->head, place->index);
    live->head = (uint16_t)place->index;
    live->first = place->id;
    shrink(log, place->node, removed);
}

rs_status rs_log_trim(rs_log *log, rs_id id, rs_error *err) {
    rs_place keep = {0};
    if (log->head && rs_id_equal(id, log->first)) { /* as each append to a capped stream does */
        keep = (rs_place){log->head, log->head->live.head, id};
        RS_TRY(rs_log_next(log, &keep, err));
    } else if (rs_id_increment(&id)) {
        RS_TRY(rs_log_ceiling(log, id, &keep, err));
    }
    if (keep.node) RS_TRY(subtract_bytes(log, keep.node, keep.node->live.head, keep.index, err));
    while (log->head != keep.node) rs_log_remove_node(log, log->head);
    if (keep.node) advance_head(log, &keep);
    return RS_OK;
}

rs_status rs_log_delete(rs_log *log, rs_id id, rs_error *err) {
    rs_place place;
    RS_TRY(rs_log_find(log, id, &place, err));
    rs_node *node = place.node;
    if (!node || node->block->is_gap) return RS_OK;
    rs_live *live = &node->live;
    if (live->count == 1) {
        rs_log_remove_node(log, node);
        return RS_OK;
    }
    if (place.index == live->head) {
        RS_TRY(rs_log_next(log, &place, err));
        RS_TRY(subtract_bytes(log, node, live->head, place.index, err));
        advance_head(log, &place);
        return RS_OK;
    }

    RS_TRY(rs_nodes_ready(log->shared, node, err));
    if (!live->dead) {
        if (!(live->dead = rs_calloc(RS_DEAD_WORDS, sizeof *live->dead))) return rs_no_memory(err);
        rs_log_resized(log, 0, RS_DEAD_WORDS * sizeof *live->dead);
    }
    RS_TRY(subtract_bytes(log, node, place.index, place.index + 1, err));
    live->dead[place.index / 64] |= 1ull << place.index % 64;
    while (rs_is_dead(live, live->end - 1u)) live->end--;
    live->last = rs_node_id(node, live->end - 1u);
    shrink(log, node, 1);
    return RS_OK;
}

void rs_log_clear(rs_log *log) {
    while (log->head) rs_log_remove_node(log, log->head);
}
