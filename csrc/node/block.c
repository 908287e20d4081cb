#include "node/block.h"

#include "base/alloc.h"
#include "base/os.h"
#include "node/shelf.h"

void rs_segment_release(rs_segment *segment) {
    if (atomic_fetch_sub_explicit(&segment->references, 1, memory_order_acq_rel) != 1) return;
    rs_os_unmap(segment->map.data, segment->map.size);
    rs_free(segment);
}

rs_block *rs_block_new_rows(size_t capacity) {
    capacity = (capacity + 3) & ~(size_t)3;
    rs_block *block = rs_malloc_filled(sizeof *block + capacity);
    if (!block) return NULL;
    *block = (rs_block){.references = 1,
                        .rows = {.data = (uint8_t *)(block + 1), .capacity = (uint32_t)capacity}};
    return block;
}

rs_block *rs_block_new_lone(const rs_slice *pairs, size_t fields) {
    rs_block *block = rs_block_new_rows(rs_rows_lone_size(pairs, fields));
    if (block) rs_rows_put_lone(&block->rows, pairs, fields);
    return block;
}

rs_block *rs_block_map(rs_segment *segment, rs_slice bytes, const rs_sealed_info *info) {
    rs_block *block = rs_malloc(sizeof *block);
    if (!block) return NULL;
    atomic_fetch_add_explicit(&segment->references, 1, memory_order_relaxed);
    *block =
        (rs_block){.references = 1, .is_sealed = true, .sealed = {bytes, segment, *info, NULL}};
    return block;
}

rs_block *rs_block_copy_verified(rs_slice bytes, const rs_sealed_info *info) {
    rs_block *block = rs_malloc_filled(sizeof *block + bytes.size);
    if (!block) return NULL;
    rs_slice copy = {memcpy(block + 1, bytes.data, bytes.size), bytes.size};
    *block = (rs_block){
        .references = 1, .is_sealed = true, .verified = true, .sealed = {copy, NULL, *info, NULL}};
    return block;
}

rs_status rs_block_copy_sealed(rs_slice bytes, rs_block **out, rs_error *err) {
    rs_sealed_info info;
    RS_TRY(rs_sealed_verify(bytes, &info, err));
    return (*out = rs_block_copy_verified(bytes, &info)) ? RS_OK : rs_no_memory(err);
}

void rs_block_release(rs_block *block) {
    if (!block || atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) != 1)
        return;
    if (block->is_sealed) rs_shelf_forget(block);
    if (block->is_sealed && block->sealed.segment) rs_segment_release(block->sealed.segment);
    rs_free(block);
}

size_t rs_block_size(const rs_block *block) {
    return block->is_sealed ? block->sealed.bytes.size : block->rows.capacity;
}

rs_status rs_block_verify(rs_block *block, rs_error *err) {
    if (atomic_load_explicit(&block->verified, memory_order_relaxed)) return RS_OK;
    const rs_sealed_info *expected = &block->sealed.info;
    rs_sealed_info found;
    rs_status status = rs_sealed_verify(block->sealed.bytes, &found, err);
    if (status == RS_OK &&
        (found.count != expected->count || !rs_id_equal(found.first, expected->first) ||
         !rs_id_equal(found.last, expected->last) || found.raw_bytes != expected->raw_bytes))
        status = rs_fail(err, RS_CORRUPT, "not the node that the checkpoint describes");
    RS_TRY(rs_block_blame(block, status, err));
    atomic_store_explicit(&block->verified, true, memory_order_relaxed);
    return RS_OK;
}

rs_status rs_block_blame(const rs_block *block, rs_status status, rs_error *err) {
    const rs_segment *segment = block->sealed.segment;
    if (status != RS_CORRUPT || !segment) return status;
    return rs_damage(err, segment->path, (uint64_t)(block->sealed.bytes.data - segment->map.data),
                     err->text);
}
