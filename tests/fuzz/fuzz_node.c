/* A sealed node. An input is its bytes.
 *
 * Each way of reading it gives RS_CORRUPT or keeps the promises that callers rely on:
 *
 *   - IDs ascend from the first to the last, and names are valid;
 *   - the entries take no more memory than the node says they do, and survive being sealed again;
 *   - a vector's offsets lie within its text, and its strings are UTF-8.
 *
 * The ways need not agree. A node repeats itself, in bounds and in the anchors of deltas, so that a
 * read can skip; only its checksum says that the repeats are true. */
#include "checksums.h"
#include "round_trip.h"
#include "target.h"

enum { MOST_COPIED = 1 << 20, OVERHEAD = 4 << 20 };

void fuzz_sample(rs_buf *out) {
    sealer = rs_sealer_new();
    add_any_rows(one_in(12) ? random_row_count() : 1 + (uint32_t)random_below(140));
    CHECK_OK(rs_seal(sealer, rows.rows, rows.count, out, &err));
    clear_sample(&rows);
    rs_sealer_free(sealer);
}

static bool is_accepted(rs_status status) {
    CHECKF(status == RS_OK || status == RS_CORRUPT, "%s", err.text);
    return status == RS_OK;
}

static void check_ids(rs_slice node, const rs_sealed_info *info) {
    rs_id *ids = malloc(info->count * sizeof *ids);
    if (is_accepted(rs_sealed_ids(node, ids, &err))) {
        CHECK(rs_id_equal(ids[0], info->first) && rs_id_equal(ids[info->count - 1], info->last));
        for (uint32_t i = 1; i < info->count; i++) CHECK(rs_id_less(ids[i - 1], ids[i]));
    }
    free(ids);
}

static void copy_entry(const rs_entry *entry) {
    const uint8_t *names = entry->names.data;
    CHECK(entry->fields && rs_names_validate(entry->names) == entry->fields);
    rs_read_varint(&names);
    for (uint32_t field = 0; field < entry->fields; field++)
        add_field(&rows, rs_read_string(&names), entry->values[field]);
    end_row(&rows, entry->id);
}

/* Copies to `rows` the entries that can be read, going on after any that cannot. */
static void copy_entries(rs_slice node, const rs_sealed_info *info) {
    rs_unpacker *unpacker = rs_unpacker_new();
    bool is_open = is_accepted(rs_unpacker_open(unpacker, node, &err));
    uint32_t stride = one_in(4) ? 1 + (uint32_t)random_below(100) : 1;
    for (uint32_t i = 0; is_open && i < info->count && rows.raw_bytes < MOST_COPIED; i += stride) {
        rs_entry entry;
        if (!is_accepted(rs_unpacker_entry(unpacker, i, &entry, &err))) continue;
        CHECK(!rs_id_less(entry.id, info->first) && !rs_id_less(info->last, entry.id));
        CHECK(!rows.count || rs_id_less(rows.rows[rows.count - 1].id, entry.id));
        copy_entry(&entry);
    }
    CHECK(rs_unpacker_memory(unpacker) < info->raw_bytes + OVERHEAD);
    rs_unpacker_free(unpacker);
}

/* Short runs in either direction, some by a reader that finds the node on the shelf. */
static void jump_about(rs_block *block) {
    uint32_t count = block->sealed.info.count;
    rs_reader reader = {0};
    for (int jumps = 0; jumps < 4; jumps++) {
        uint32_t index = (uint32_t)random_below(count), step = one_in(2) ? 1 : UINT32_MAX;
        for (uint64_t left = 1 + random_below(30); left && index < count; left--, index += step) {
            rs_entry entry;
            if (!is_accepted(rs_reader_entry(&reader, block, index, &entry, &err))) continue;
            for (uint32_t field = 0; field < entry.fields; field++) /* for ASan */
                rs_crc32c(0, entry.values[field].data, entry.values[field].size);
        }
        if (one_in(2)) rs_reader_rest(&reader);
    }
    rs_reader_close(&reader);
}

static void check_vector_is_sound(const rs_vector *vector) {
    for (size_t row = 0; rs_type_is_text(vector->type) && row < vector->length; row++) {
        const int64_t *offsets = vector->words + row;
        CHECK(offsets[0] <= offsets[1] && (size_t)offsets[1] <= vector->text.size);
        rs_slice text = {vector->text.data + offsets[0], (size_t)(offsets[1] - offsets[0])};
        CHECK(vector->type == RS_TYPE_BINARY || rs_is_utf8(text));
    }
}

static void check_columns(rs_block *block) {
    rs_selection selection = {0};
    uint16_t indexes[RS_NODE_ENTRIES];
    uint32_t count = select_some(block, &selection, indexes);
    rs_table table = {.takes_all = true};
    if (one_in(4)) fix_a_type(&table);
    rs_status status = rs_table_read(&table, &selection, scanner, &err);
    if (!table.misfit.field && is_accepted(status))
        for (size_t i = 0; i < rs_table_width(&table); i++)
            check_vector_is_sound(rs_table_at(&table, i)->vector);
    rs_table_free(&table);

    rs_condition condition = random_condition();
    if (is_accepted(rs_filter(&selection, &condition, 1, UINT64_MAX, scanner, &err)))
        CHECK(selection.entries <= count);
    rs_selection_free(&selection);
}

static void check_node(rs_slice input) {
    rs_slice node = exact_copy((rs_slice){0}, input);
    fix_node((uint8_t *)node.data, node.size);
    rs_block *block;
    if (is_accepted(rs_block_copy_sealed(node, &block, &err))) {
        check_ids(node, &block->sealed.info);
        copy_entries(node, &block->sealed.info);
        check_columns(block);
        jump_about(block);
        if (rows.count && one_in(8)) check_round_trip();
        rs_block_release(block);
    }
    free((void *)node.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_input((rs_slice){data, size}, check_node);
    return 0;
}
