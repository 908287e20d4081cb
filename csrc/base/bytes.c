#include "base/bytes.h"

#include "base/alloc.h"

int rs_slice_compare(rs_slice a, rs_slice b) {
    size_t shared = RS_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

uint8_t *rs_buf_grow(rs_buf *buf, size_t extra) {
    size_t capacity = RS_MAX(buf->size + extra + 64, buf->capacity * 2);
    uint8_t *data = extra < SIZE_MAX / 4 ? rs_realloc(buf->data, capacity) : NULL;
    if (!data) {
        buf->failed = true;
        return NULL;
    }
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->size;
}

void rs_buf_free(rs_buf *buf) {
    rs_free(buf->data);
    *buf = (rs_buf){0};
}
