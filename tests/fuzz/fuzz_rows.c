/* Values on their way into a sealed node, where they are parsed in search of numbers and patterns.
 * An input is a line for each entry, with a tab between its values. They must read back exactly. */
#include "round_trip.h"
#include "target.h"

void fuzz_sample(rs_buf *out) {
    source sources[] = {random_source(), random_source()};
    size_t fields = 1 + random_below(COUNT_OF(sources));
    for (uint64_t left = 1 + random_below(one_in(4) ? 300 : 40); left; left--) {
        for (size_t i = 0; i < fields; i++) {
            rs_slice value = next_value(&sources[i]);
            rs_put_bytes(out, value.data, value.size);
            rs_put_byte(out, i + 1 < fields ? '\t' : '\n');
        }
    }
}

static void check_lines(rs_slice input) {
    for (size_t start = 0, at = 0; at < input.size && rows.count < RS_NODE_ENTRIES; at++) {
        if (input.data[at] != '\t' && input.data[at] != '\n') continue;
        uint8_t name = (uint8_t)('a' + rows.fields % 16);
        add_field(&rows, (rs_slice){&name, 1}, (rs_slice){input.data + start, at - start});
        if (input.data[at] == '\n') end_row_with_next_id(&rows);
        start = at + 1;
    }
    rows.raw_bytes = rows.fields = 0; /* a last line without an end does not count */
    for (uint32_t i = 0; i < rows.count; i++) rows.raw_bytes += rs_row_raw_size(&rows.rows[i]);
    if (rows.count) check_round_trip();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_input((rs_slice){data, size}, check_lines);
    return 0;
}
