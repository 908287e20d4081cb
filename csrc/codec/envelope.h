/* envelope.h: the header and trailer of a sealed node, which is drawn in sealed.h. */
#ifndef RS_ENVELOPE_H
#define RS_ENVELOPE_H

#include "codec/ids.h"
#include "codec/sealed.h"

/* Readers bound their memory by these. A node filled by the rules of entry.h stays well within. */
enum {
    RS_SEALED_MAX_BYTES = 2 * RS_MAX_ENTRY_BYTES, /* as raw_bytes counts them */
    RS_SEALED_MAX_VALUES = 4 * RS_MAX_FIELDS,
};

/* Leaves `raw_bytes`, which is known only once the columns are written, to the trailer. */
void rs_envelope_put_header(rs_buf *out, const rs_sealed_info *info);

/* Ends the node at `start` in `out`, whose directory is at `directory` in `out`. */
void rs_envelope_put_trailer(rs_buf *out, size_t start, size_t directory, uint64_t raw_bytes);

/* The parts of a node, borrowed from it. */
typedef struct {
    rs_sealed_info info;
    rs_ids ids;
    rs_slice columns, directory;
} rs_envelope;

/* Does not verify the checksum. */
RS_MUST_CHECK rs_status rs_envelope_open(rs_slice node, rs_envelope *envelope, rs_error *err);

#endif
