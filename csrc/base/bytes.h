/* bytes.h: slices, a growing buffer, and a bounds-checked parser.
 *
 * Fixed-width integers are little-endian. A varint holds seven bits a byte, lowest first, with the
 * top bit set on all but its last byte. A string is a varint size and that many bytes.
 *
 * Buffers and parsers remember their first failure, so a run of calls needs one check, at its end.
 */
#ifndef RS_BYTES_H
#define RS_BYTES_H

#include <string.h>

#include "base/status.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "rstream needs a little-endian 64-bit machine"
#endif

enum { RS_VARINT_MAX = 10 };

/* Borrowed bytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} rs_slice;

static inline uint32_t rs_load32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t rs_load64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void rs_store32(void *to, uint32_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void rs_store64(void *to, uint64_t value) {
    memcpy(to, &value, sizeof value);
}

/* memcpy that returns the end of the copy. Most values are a few bytes, which two overlapping
 * moves copy in less time than a call takes. */
RS_INLINE uint8_t *rs_copy(uint8_t *to, const uint8_t *from, size_t size) {
    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        rs_store64(to, rs_load64(from));
        rs_store64(to + size - 8, rs_load64(from + size - 8));
    } else if (size >= 4) {
        rs_store32(to, rs_load32(from));
        rs_store32(to + size - 4, rs_load32(from + size - 4));
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
    return to + size;
}

RS_INLINE bool rs_slice_equal(rs_slice a, rs_slice b) {
    size_t size = a.size;
    if (size != b.size) return false;
    if (size > 32) return memcmp(a.data, b.data, size) == 0;
    if (size > 16)
        return memcmp(a.data, b.data, 16) == 0 &&
               memcmp(a.data + size - 16, b.data + size - 16, 16) == 0;
    if (size >= 8)
        return rs_load64(a.data) == rs_load64(b.data) &&
               rs_load64(a.data + size - 8) == rs_load64(b.data + size - 8);
    if (size >= 4)
        return rs_load32(a.data) == rs_load32(b.data) &&
               rs_load32(a.data + size - 4) == rs_load32(b.data + size - 4);
    return !size || (a.data[0] == b.data[0] && a.data[size / 2] == b.data[size / 2] &&
                     a.data[size - 1] == b.data[size - 1]);
}

static inline size_t rs_slices_size(const rs_slice *slices, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += slices[i].size;
    return size;
}

/* Byte order, a prefix first; the result is as memcmp's. */
int rs_slice_compare(rs_slice a, rs_slice b);

/* Maps signed to unsigned so that numbers near zero make short varints. */
static inline uint64_t rs_zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t rs_unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* ---- Unchecked: for memory that the caller has reserved, or bytes that it has validated. ---- */

static inline size_t rs_varint_size(uint64_t value) {
    return value < 0x80 ? 1 : (size_t)(70 - __builtin_clzll(value)) / 7;
}

static inline uint8_t *rs_write_varint(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to = (uint8_t)value;
    return to + 1;
}

static inline uint8_t *rs_write_string(uint8_t *to, rs_slice text) {
    return rs_copy(rs_write_varint(to, text.size), text.data, text.size);
}

static inline uint64_t rs_read_varint(const uint8_t **from) {
    uint64_t value = *(*from)++;
    if (RS_LIKELY(value < 0x80)) return value;
    value &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint64_t byte = *(*from)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
}

static inline rs_slice rs_read_string(const uint8_t **from) {
    size_t size = rs_read_varint(from);
    *from += size;
    return (rs_slice){*from - size, size};
}

/* ---- A growing buffer. All zeros is an empty one. ---- */

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* ran out of memory: the content is incomplete */
} rs_buf;

RS_MUST_CHECK uint8_t *rs_buf_grow(rs_buf *buf, size_t extra);
void rs_buf_free(rs_buf *buf);

/* Makes room for `extra` more bytes and returns where they go, or NULL. The size is unchanged. */
RS_MUST_CHECK static inline uint8_t *rs_buf_reserve(rs_buf *buf, size_t extra) {
    return RS_LIKELY(extra < buf->capacity - buf->size) ? buf->data + buf->size
                                                        : rs_buf_grow(buf, extra);
}

/* Adds `size` unset bytes and returns them, or NULL. */
RS_MUST_CHECK static inline void *rs_buf_extend(rs_buf *buf, size_t size) {
    uint8_t *to = rs_buf_reserve(buf, size);
    if (to) buf->size += size;
    return to;
}

/* Whether one large use has left it with more memory than is worth keeping. */
static inline bool rs_buf_is_oversized(const rs_buf *buf) {
    return RS_UNLIKELY(buf->capacity > 4 << 20);
}

/* Empties the buffer, and frees it if it is oversized. */
static inline void rs_buf_reset(rs_buf *buf) {
    if (rs_buf_is_oversized(buf)) rs_buf_free(buf);
    buf->size = 0;
    buf->failed = false;
}

static inline rs_slice rs_buf_slice(const rs_buf *buf) {
    return (rs_slice){buf->data, buf->size};
}

/* For a buffer that holds an array. */
#define RS_COUNT(buf, type) ((buf)->size / sizeof(type))
#define RS_EACH(type, item, buf)                                                                   \
    for (type *item = (type *)(buf)->data;                                                         \
         item && (const uint8_t *)item < (buf)->data + (buf)->size; item++)

/* For qsort() and bsearch(). */
static inline int rs_compare_u64(const void *a, const void *b) {
    return (rs_load64(a) > rs_load64(b)) - (rs_load64(a) < rs_load64(b));
}

static inline void rs_put_bytes(rs_buf *buf, const void *data, size_t size) {
    uint8_t *to = rs_buf_extend(buf, size);
    if (to) rs_copy(to, data, size);
}

static inline void rs_put_byte(rs_buf *buf, uint8_t byte) {
    rs_put_bytes(buf, &byte, 1);
}

static inline void rs_put_varint(rs_buf *buf, uint64_t value) {
    uint8_t *to = rs_buf_reserve(buf, RS_VARINT_MAX);
    if (to) buf->size = (size_t)(rs_write_varint(to, value) - buf->data);
}

static inline void rs_put_signed(rs_buf *buf, int64_t value) {
    rs_put_varint(buf, rs_zigzag(value));
}

static inline void rs_put_string(rs_buf *buf, rs_slice text) {
    rs_put_varint(buf, text.size);
    rs_put_bytes(buf, text.data, text.size);
}

/* ---- A parser of untrusted bytes. After a failure it yields zeros and empty slices. ---- */

typedef struct {
    const uint8_t *next, *end;
    bool failed;
} rs_parser;

static inline rs_parser rs_parse(rs_slice bytes) {
    return (rs_parser){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline size_t rs_parser_left(const rs_parser *in) {
    return (size_t)(in->end - in->next);
}

static inline void rs_parser_fail(rs_parser *in) {
    in->next = in->end;
    in->failed = true;
}

static inline uint8_t rs_get_byte(rs_parser *in) {
    if (RS_LIKELY(in->next != in->end)) return *in->next++;
    in->failed = true;
    return 0;
}

static inline uint64_t rs_get_varint(rs_parser *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->next != in->end; shift += 7) {
        uint64_t byte = *in->next++;
        value |= (byte & 0x7f) << shift;
        if (RS_LIKELY(byte < 0x80)) return value;
    }
    rs_parser_fail(in);
    return 0;
}

static inline int64_t rs_get_signed(rs_parser *in) {
    return rs_unzigzag(rs_get_varint(in));
}

static inline rs_slice rs_get_bytes(rs_parser *in, uint64_t size) {
    if (RS_UNLIKELY(size > rs_parser_left(in))) {
        rs_parser_fail(in);
        return (rs_slice){in->end, 0};
    }
    in->next += size;
    return (rs_slice){in->next - size, size};
}

static inline rs_slice rs_get_string(rs_parser *in) {
    return rs_get_bytes(in, rs_get_varint(in));
}

#endif
