#include "state/delayed.h"

#include "base/alloc.h"

static size_t size_of(size_t names_size, size_t values_size) {
    return sizeof(rs_delayed) + names_size + values_size;
}

bool rs_delays_add(rs_delays *delays, int64_t due, const rs_row *row) {
    size_t size = size_of(row->names.size, row->values.size);
    rs_delayed *entry = rs_malloc(size);
    if (!entry) return false;
    *entry = (rs_delayed){
        {(uint64_t)due, delays->serial}, (uint32_t)row->names.size, (uint32_t)row->values.size};
    rs_copy(rs_copy(entry->packed, row->names.data, row->names.size), row->values.data,
            row->values.size);
    if (!rs_radix_insert(&delays->waiting, &entry->key)) {
        rs_free(entry);
        return false;
    }
    delays->serial++;
    delays->bytes += size;
    return true;
}

void rs_delays_remove(rs_delays *delays, const rs_delayed *entry) {
    delays->bytes -= size_of(entry->names_size, entry->values_size);
    rs_free(rs_radix_remove(&delays->waiting, entry->key));
}

static void dispose(rs_id *key, void *context) {
    (void)context;
    rs_free(key);
}

void rs_delays_clear(rs_delays *delays) {
    rs_radix_clear(&delays->waiting, dispose, NULL);
    delays->bytes = 0;
}
