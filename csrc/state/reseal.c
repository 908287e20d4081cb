#include "state/reseal.h"

#include "base/alloc.h"
#include "codec/envelope.h"
#include "state/nodes.h"

bool rs_reseal_begin(rs_reseal *job, rs_nodes *shared) {
    rs_node *node = shared->queue_first;
    if (!node) return false;
    rs_nodes_dequeue(shared, node);
    shared->resealing = node;
    job->old_block = rs_block_retain(node->block);
    job->live = node->live;
    if (node->live.dead) job->live.dead = memcpy(job->dead, node->live.dead, sizeof job->dead);
    return true;
}

/* Turns the live entries of a sealed block back into rows. */
static rs_status unseal(rs_reseal *job, rs_row *rows, rs_error *err) {
    rs_buf *packed = &job->packed;
    rs_buf_reset(packed);
    rs_row *row = rows;
    for (uint32_t index = job->live.head; index < job->live.end; index++) {
        if (rs_is_dead(&job->live, index)) continue;
        rs_entry entry;
        RS_TRY(rs_reader_entry(&job->reader, job->old_block, index, &entry, err));
        rs_put_bytes(packed, entry.names.data, entry.names.size);
        size_t start = packed->size;
        for (uint32_t i = 0; i < entry.fields; i++) rs_put_string(packed, entry.values[i]);
        *row++ = (rs_row){entry.id, {NULL, entry.names.size}, {NULL, packed->size - start}};
    }
    if (packed->failed) return rs_no_memory(err);
    for (const uint8_t *at = packed->data; rows < row; rows++) {
        rows->names.data = at;
        rows->values.data = at + rows->names.size;
        at = rows->values.data + rows->values.size;
    }
    return RS_OK;
}

rs_status rs_reseal_build(rs_reseal *job, rs_error *err) {
    const rs_live *live = &job->live;
    rs_row *rows = (rs_row *)rs_buf_reserve(&job->rows, live->count * sizeof *rows);
    if (!rows || (!job->sealer && !(job->sealer = rs_sealer_new()))) return rs_no_memory(err);
    if (job->old_block->is_sealed) {
        RS_TRY(unseal(job, rows, err));
    } else {
        for (uint32_t index = live->head, count = 0; index < live->end; index++)
            if (!rs_is_dead(live, index)) rows[count++] = rs_rows_get(&job->old_block->rows, index);
    }
    rs_buf_reset(&job->sealed);
    RS_TRY(rs_seal(job->sealer, rows, live->count, &job->sealed, err));
    rs_envelope envelope;
    RS_TRY(rs_envelope_open(rs_buf_slice(&job->sealed), &envelope, err));
    job->new_block = rs_block_copy_verified(rs_buf_slice(&job->sealed), &envelope.info);
    return job->new_block ? RS_OK : rs_no_memory(err);
}

/* Renumbers the node's live entries for a block that holds those that were live in `then`. */
static void renumber(rs_live *live, const rs_live *then) {
    uint64_t dead[RS_DEAD_WORDS] = {0};
    uint32_t head = rs_count_undead(then, then->head, live->head), end = head;
    for (uint32_t index = live->head; index < live->end; index++) {
        if (rs_is_dead(then, index)) continue;
        if (rs_is_dead(live, index)) dead[end / 64] |= 1ull << end % 64;
        end++;
    }
    if (end - head == live->count) {
        rs_free(live->dead);
        live->dead = NULL;
    } else {
        memcpy(live->dead, dead, sizeof dead);
    }
    live->head = (uint16_t)head;
    live->end = (uint16_t)end;
}

void rs_reseal_finish(rs_reseal *job, rs_nodes *shared) {
    rs_node *node = shared ? shared->resealing : NULL;
    if (node) shared->resealing = NULL;
    if (node && job->new_block) {
        size_t before = rs_node_memory(node);
        rs_nodes_uncache(shared, node);
        rs_block_release(node->block);
        node->block = rs_block_retain(job->new_block);
        renumber(&node->live, &job->live);
        rs_log_resized(node->log, before, rs_node_memory(node));
        rs_nodes_review(shared, node);
    }
    rs_block_release(job->old_block);
    rs_block_release(job->new_block);
    job->old_block = job->new_block = NULL;
}

void rs_reseal_free(rs_reseal *job) {
    rs_sealer_free(job->sealer);
    rs_reader_close(&job->reader);
    rs_buf_free(&job->rows);
    rs_buf_free(&job->packed);
    rs_buf_free(&job->sealed);
    *job = (rs_reseal){0};
}
