/* parts.h: an input as a list of parts. They end at a marker and have no size in front, so that a
 * mutation which changes the size of one leaves the others as they are. */
#ifndef RS_FUZZ_PARTS_H
#define RS_FUZZ_PARTS_H

#include "base/bytes.h"

#define PART_END "\xfe;;\n"
enum { PART_END_SIZE = sizeof PART_END - 1 };

static inline void end_part(rs_buf *out) {
    rs_put_bytes(out, PART_END, PART_END_SIZE);
}

/* Takes the first part off `*input`, which is not empty. */
static inline rs_slice take_part(rs_slice *input) {
    const uint8_t *end = memmem(input->data, input->size, PART_END, PART_END_SIZE);
    rs_slice part = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = part.size + (end ? PART_END_SIZE : 0);
    *input = (rs_slice){input->data + taken, input->size - taken};
    return part;
}

#endif
