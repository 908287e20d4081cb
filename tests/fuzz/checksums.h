/* checksums.h: gives sealed nodes good checksums, whatever has been done to them. */
#ifndef RS_FUZZ_CHECKSUMS_H
#define RS_FUZZ_CHECKSUMS_H

#include "base/crc32c.h"
#include "codec/envelope.h"
#include "state/record.h"

static inline void fix_node(uint8_t *node, size_t size) {
    if (size >= 4) rs_store32(node + size - 4, rs_crc32c(0, node, size - 4));
}

/* Records can be told apart only by applying them, so this takes all that looks like a node. */
static inline void fix_nodes_in_records(uint8_t *records, size_t size) {
    for (size_t at = size; at--;) {
        if (records[at] != RS_ADD_NODE) continue;
        rs_parser in = rs_parse((rs_slice){records + at + 1, size - at - 1});
        rs_slice node = rs_get_string(&in);
        rs_envelope envelope;
        rs_error ignored;
        if (node.size && rs_envelope_open(node, &envelope, &ignored) == RS_OK)
            fix_node(records + (node.data - records), node.size);
    }
}

#endif
