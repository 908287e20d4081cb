#include "disk/save.h"

#include "base/alloc.h"
#include "state/reseal.h"
#include "state/snapshot.h"

enum {
    LARGEST_UNSEALED_TAIL = 4 << 10,
    /* A segment is "small" below this size, or below the store's size over this count. In a small
     * store the size is less: on a full disk space comes back only by whole segments. */
    SMALL_SEGMENT = 4 << 20,
    TINY_SEGMENT = 64 << 10,
    SEGMENTS_WANTED = 512,
    /* Small segments are merged this many at a time, among those within this factor in size, so a
     * byte is copied a logarithmic number of times. */
    MERGE_WIDTH = 8,
    SIZE_CLASSES = 22,
};

rs_status rs_save_seal(rs_state *state, rs_save_manner manner, rs_error *err) {
    RS_EACH_NAMED (rs_stream, stream, &state->streams) {
        const rs_node *tail = stream->log.tail;
        if (tail && tail->open && tail->block->rows.used > LARGEST_UNSEALED_TAIL)
            rs_log_close_tail(&stream->log);
    }
    rs_reseal job = {0};
    rs_status status = RS_OK;
    while (status == RS_OK && rs_reseal_begin(&job, &state->nodes)) {
        if (manner != RS_SAVE_FRUGALLY || !job.old_block->is_sealed)
            status = rs_reseal_build(&job, err);
        rs_reseal_finish(&job, &state->nodes);
        if (status == RS_CORRUPT) status = RS_OK; /* it is kept as it is, for readers to report */
    }
    rs_reseal_free(&job);
    return status;
}

/* A segment that the state uses. */
typedef struct {
    rs_id key; /* (number, 0) */
    uint64_t size, live_bytes;
    bool kept;
    uint64_t index; /* in the new table, if kept */
} old_segment;

typedef struct {
    const rs_dir *dir;
    uint64_t store;
    rs_save_manner manner;
    rs_progress *progress;
    _Atomic uint64_t *last_number;
    rs_radix old;
    rs_arena arena;
    uint64_t live_bytes, small_size;
    rs_buf table; /* of rs_segment_listing: those kept, then those written */

    rs_segment_writer writer; /* of the last in the table */
} saver;

static old_segment *find_old(const saver *save, const rs_segment *segment) {
    return segment ? (old_segment *)rs_radix_find(&save->old, (rs_id){segment->number, 0}) : NULL;
}

static bool count_live_bytes(saver *save, const rs_block *block) {
    const rs_segment *segment = block->is_sealed ? block->sealed.segment : NULL;
    old_segment *old = find_old(save, segment);
    if (segment && !old) {
        if (!(old = rs_arena_alloc(&save->arena, sizeof *old))) return false;
        *old = (old_segment){.key = {segment->number, 0}, .size = segment->map.size};
        if (!rs_radix_insert(&save->old, &old->key)) return false;
    }
    if (old) old->live_bytes += block->sealed.bytes.size;
    if (block->is_sealed) save->live_bytes += block->sealed.bytes.size;
    return true;
}

static size_t table_count(const saver *save) {
    return RS_COUNT(&save->table, rs_segment_listing);
}

static bool list_segment(saver *save, uint64_t number, uint64_t size) {
    rs_put_bytes(&save->table, &(rs_segment_listing){number, size}, sizeof(rs_segment_listing));
    return !save->table.failed;
}

static unsigned size_class(uint64_t size) {
    unsigned steps = 0;
    for (; size >= MERGE_WIDTH; size /= MERGE_WIDTH) steps++;
    return steps;
}

#define EACH_OLD(old, save)                                                                        \
    for (old_segment *old = (old_segment *)rs_radix_first(&(save)->old); old;                      \
         old = (old_segment *)rs_radix_after(&(save)->old, old->key))

/* Decides which segments stay, and lists them. */
static bool plan(saver *save, const rs_state *state) {
    RS_EACH_NAMED (const rs_stream, stream, &state->streams)
        for (const rs_node *node = stream->log.head; node; node = node->next)
            if (!count_live_bytes(save, node->block)) return false;

    uint64_t total = save->live_bytes, peers[SIZE_CLASSES] = {0};
    uint64_t floor = RS_MAX(total / (MERGE_WIDTH * MERGE_WIDTH), TINY_SEGMENT);
    save->small_size = RS_MAX(RS_MIN(floor, SMALL_SEGMENT), total / SEGMENTS_WANTED);
    EACH_OLD (old, save) peers[size_class(old->size)] += old->size < save->small_size;
    EACH_OLD (old, save) {
        bool mostly_dead = 2 * old->live_bytes < old->size - RS_HEADER_SIZE;
        bool crowded = old->size < save->small_size && peers[size_class(old->size)] >= MERGE_WIDTH;
        old->kept = save->manner == RS_SAVE_TIDILY ? !mostly_dead && !crowded
                                                   : save->manner == RS_SAVE_FRUGALLY;
        old->index = table_count(save);
        if (old->kept && !list_segment(save, old->key.ms, old->size)) return false;
    }
    return true;
}

static rs_segment_listing *newest(const saver *save) {
    return (rs_segment_listing *)save->table.data + table_count(save) - 1;
}

static rs_status locate(void *context, const rs_stream *stream, rs_block *block, rs_location *out,
                        rs_error *err) {
    saver *save = context;
    rs_slice bytes = block->sealed.bytes;
    const old_segment *old = find_old(save, block->sealed.segment);
    if (old && old->kept) {
        *out = (rs_location){old->index, (uint64_t)(bytes.data - block->sealed.segment->map.data)};
        return RS_OK;
    }

    if (save->manner == RS_SAVE_ELSEWHERE) RS_TRY(rs_block_verify(block, err));
    rs_segment_writer *writer = &save->writer;
    if (writer->size >= MERGE_WIDTH * save->small_size) RS_TRY(rs_segment_finish(writer, err));
    if (!writer->size) {
        rs_header header = {RS_SEGMENT, save->store, ++*save->last_number};
        if (!list_segment(save, header.number, 0)) return rs_no_memory(err);
        RS_TRY(rs_segment_begin(writer, save->dir, &header, err));
    }
    *out = (rs_location){table_count(save) - 1, writer->size};
    RS_TRY(rs_segment_add(writer, stream->name.text, bytes, err));
    newest(save)->size = writer->size;
    return rs_progress_add(save->progress, bytes.size);
}

static rs_status write_files(saver *save, const rs_state *state, rs_buf *records,
                             rs_manifest *manifest, rs_error *err) {
    if (save->progress) save->progress->total += save->live_bytes;
    RS_TRY(rs_snapshot(state, locate, save, records, err));
    if (save->writer.size) RS_TRY(rs_segment_finish(&save->writer, err));
    const rs_segment_listing *table = (const rs_segment_listing *)save->table.data;
    rs_buf_reset(&manifest->segments);
    RS_EACH (const rs_segment_listing, listing, &save->table)
        rs_put_bytes(&manifest->segments, &listing->number, sizeof listing->number);
    if (manifest->segments.failed) return rs_no_memory(err);
    return rs_checkpoint_write(save->dir, RS_NEXT_CHECKPOINT_NAME, &manifest->header, table,
                               table_count(save), rs_buf_slice(records),
                               save->manner == RS_SAVE_FRUGALLY ? 1 : 2, err);
}

rs_status rs_save(const rs_dir *dir, const rs_state *state, rs_save_manner manner,
                  _Atomic uint64_t *last_number, rs_manifest *manifest, rs_progress *progress,
                  rs_error *err) {
    saver save = {.dir = dir,
                  .store = manifest->header.store,
                  .manner = manner,
                  .progress = progress,
                  .last_number = last_number};
    rs_buf records = {0};
    rs_status status =
        plan(&save, state) ? write_files(&save, state, &records, manifest, err) : rs_no_memory(err);
    rs_segment_abandon(&save.writer);
    rs_radix_clear(&save.old, NULL, NULL);
    rs_arena_free(&save.arena);
    rs_buf_free(&save.table);
    rs_buf_free(&records);
    return status;
}
