/* round_trip.h: seals `rows`, and checks that they read back by entry, by column and by filter. */
#ifndef RS_FUZZ_ROUND_TRIP_H
#define RS_FUZZ_ROUND_TRIP_H

#include "../c/column_checks.h"
#include "base/crc32c.h"
#include "node/reader.h"

static inline void check_entry_is(const rs_entry *entry, const rs_row *row) {
    CHECK(rs_id_equal(entry->id, row->id) && rs_slice_equal(entry->names, row->names));
    const uint8_t *values = row->values.data;
    for (uint32_t field = 0; field < entry->fields; field++) {
        rs_slice expected = rs_read_string(&values), found = entry->values[field];
        CHECKF(rs_slice_equal(expected, found), "'%.*s' came back as '%.*s'", (int)expected.size,
               expected.data, (int)found.size, found.data);
    }
}

/* A few by jumps, and then all, in one direction or the other. */
static inline void check_entries_are_rows(rs_block *block) {
    rs_reader reader = {0};
    bool backwards = one_in(2);
    for (uint32_t jumps = 8, left = rows.count + jumps; left--;) {
        uint32_t index = backwards ? left : rows.count - 1 - left;
        if (left >= rows.count) index = (uint32_t)random_below(rows.count);
        rs_entry entry;
        CHECK_OK(rs_reader_entry(&reader, block, index, &entry, &err));
        check_entry_is(&entry, &rows.rows[index]);
        if (one_in(200)) rs_reader_rest(&reader);
    }
    rs_reader_close(&reader);
}

static inline void check_round_trip(void) {
    rs_buf node = seal_rows();
    rs_block *block;
    CHECK_OK(rs_block_copy_sealed(rs_buf_slice(&node), &block, &err));
    CHECK(block->sealed.info.raw_bytes == rows.raw_bytes);
    check_entries_are_rows(block);
    check_columns_are_rows(block);
    rs_block_release(block);
    rs_buf_free(&node);
}

/* Calls `check` with no rows, a sealer, a scanner, and random numbers that the input decides. */
static inline void check_input(rs_slice input, void (*check)(rs_slice input)) {
    uint64_t outer = *random_state();
    *random_state() = rs_crc32c(0, input.data, input.size);
    sealer = rs_sealer_new();
    scanner = rs_scanner_new(NULL);
    check(input);
    clear_sample(&rows);
    rs_scanner_free(scanner);
    rs_sealer_free(sealer);
    *random_state() = outer;
}

#endif
