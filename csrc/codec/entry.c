#include "codec/entry.h"

rs_status rs_entry_too_large(size_t fields, size_t bytes, rs_error *err) {
    return rs_fail(err, RS_INVALID,
                   "an entry of %zu fields and %zu bytes is too large: the limits are %d fields "
                   "and %d MiB",
                   fields, bytes, RS_MAX_FIELDS, RS_MAX_ENTRY_BYTES >> 20);
}
