/* import_array.c: a read first lists the places of the items that have values, following indices
 * into a dictionary, and then fetches from those places. So no type has to know about nulls. */
#include "arrow/import_array.h"

#include <inttypes.h>

enum { LONGEST_INLINE_VIEW = 12, MS_PER_DAY = 1000 * RS_SECONDS_PER_DAY };

static inline const uint8_t *item_at(const rs_array *array, int64_t place) {
    return array->data + place * array->stride;
}

RS_INLINE int64_t load_word(const uint8_t *item, size_t width, bool big_endian, bool is_signed) {
    uint64_t word = 0;
    unsigned unused_bits = 64 - 8 * (unsigned)width;
    memcpy(&word, item, width);
    word = big_endian ? __builtin_bswap64(word) : word << unused_bits;
    return is_signed ? (int64_t)word >> unused_bits : (int64_t)(word >> unused_bits);
}

/* Notes that the `nth` value is at fault. */
static rs_status blame(rs_array_reader *reader, uint32_t nth, rs_status status) {
    bool all_present = reader->values.count == reader->item_count;
    uint32_t item = 0;
    for (;; item++)
        if ((all_present || reader->present[item]) && nth-- == 0) break;
    reader->culprit = item;
    return status;
}

/* ---- Words ---- */

RS_INLINE void load_each(rs_array_reader *reader, const rs_array *array, size_t width,
                         bool is_signed) {
    const rs_array from = *array; /* a copy, which stores to the words cannot alias */
    for (size_t i = 0, count = reader->values.count; i < count; i++)
        reader->words[i] =
            load_word(item_at(&from, reader->places[i]), width, from.big_endian, is_signed);
}

static void load_words(rs_array_reader *reader, const rs_array *array) {
    if (reader->in_a_run && array->width == 8 && array->stride == 8 && !array->big_endian) {
        memcpy(reader->words, item_at(array, reader->places[0]), 8 * (size_t)reader->values.count);
        return;
    }
    bool is_signed = array->type != RS_ITEM_UNSIGNED && array->type != RS_ITEM_FLOAT;
    switch (array->width) {
    case 1: load_each(reader, array, 1, is_signed); break;
    case 2: load_each(reader, array, 2, is_signed); break;
    case 4: load_each(reader, array, 4, is_signed); break;
    default: load_each(reader, array, 8, true); break;
    }
}

static void take_words(rs_array_reader *reader, const rs_array *array, rs_values_kind kind) {
    load_words(reader, array);
    reader->values.kind = kind;
    reader->values.words = reader->words;
}

static inline rs_int128 load_wide(const rs_array *array, int64_t place) {
    const uint8_t *item = item_at(array, place);
    if (array->type == RS_ITEM_UNSIGNED)
        return (uint64_t)load_word(item, 8, array->big_endian, false);
    if (array->width < sizeof(rs_int128)) return load_word(item, array->width, false, true);
    rs_int128 wide;
    memcpy(&wide, item, sizeof wide);
    return wide;
}

/* For numbers that a word may not hold. If one does not, all become text. */
static rs_status take_wide(rs_array_reader *reader, const rs_array *array, rs_error *err) {
    rs_values *values = &reader->values;
    bool fit = array->scale >= 0 && array->scale <= RS_VALUES_MAX_SCALE;
    for (uint32_t i = 0; i < values->count; i++) {
        rs_int128 wide = load_wide(array, reader->places[i]);
        reader->words[i] = (int64_t)wide;
        fit &= wide == reader->words[i];
    }
    if (fit) {
        *values = (rs_values){RS_VALUES_SCALED, values->count, .words = reader->words,
                              .scale = (unsigned)array->scale};
        return RS_OK;
    }
    uint8_t *next = rs_arena_alloc(&reader->texts, values->count * RS_SCALED_ROOM);
    if (!next) return rs_no_memory(err);
    for (uint32_t i = 0; i < values->count; i++) {
        uint8_t *start = next;
        next = rs_format_scaled(next, load_wide(array, reader->places[i]), array->scale);
        reader->slices[i] = (rs_slice){start, (size_t)(next - start)};
    }
    return RS_OK;
}

static rs_status check_years(rs_array_reader *reader, int64_t per_day, rs_error *err) {
    int64_t least, limit; /* nanoseconds overflow long before they leave the calendar */
    if (__builtin_mul_overflow(RS_LAST_DAY + 1, per_day, &limit)) return RS_OK;
    least = RS_FIRST_DAY * per_day;
    for (uint32_t i = 0; i < reader->values.count; i++)
        if (reader->words[i] < least || reader->words[i] >= limit)
            return blame(reader, i, rs_fail(err, RS_INVALID, "the year is not between 1 and 9999"));
    return RS_OK;
}

/* ---- Text ---- */

static inline rs_slice spell_boolean(bool value) {
    static const rs_slice words[] = {{(const uint8_t *)"false", 5}, {(const uint8_t *)"true", 4}};
    return words[value];
}

static inline rs_slice strip_padding(const uint8_t *item, size_t size) {
    while (size && !item[size - 1]) size--;
    return (rs_slice){item, size};
}

RS_INLINE rs_slice follow_offset(const uint8_t *heap, const uint8_t *item, size_t width) {
    int64_t start = load_word(item, width, false, true);
    size_t size = (size_t)(load_word(item + width, width, false, true) - start);
    return (rs_slice){heap + start, size};
}

static inline rs_slice follow_view(const uint8_t *const *heaps, const uint8_t *view) {
    uint32_t size = rs_load32(view);
    if (size <= LONGEST_INLINE_VIEW) return (rs_slice){view + 4, size};
    return (rs_slice){heaps[rs_load32(view + 8)] + rs_load32(view + 12), size};
}

/* Inlined for each type, so that its loop decides nothing. */
RS_INLINE void take_texts(rs_array_reader *reader, const rs_array *array, rs_item_type type) {
    const rs_array from = *array;
    /* An array of empty strings need not have a heap. */
    const uint8_t *heap = type == RS_ITEM_OFFSET && from.heaps[0] ? from.heaps[0] : from.data;
    for (size_t i = 0, count = reader->values.count; i < count; i++) {
        const uint8_t *item = item_at(&from, reader->places[i]);
        rs_slice *text = &reader->slices[i];
        switch (type) {
        case RS_ITEM_BIT: *text = spell_boolean(rs_bit_at(from.data, reader->places[i])); break;
        case RS_ITEM_BOOLEAN: *text = spell_boolean(*item); break;
        case RS_ITEM_PADDED: *text = strip_padding(item, from.width); break;
        case RS_ITEM_OFFSET:
            *text = from.width == 4 ? follow_offset(heap, item, 4) : follow_offset(heap, item, 8);
            break;
        case RS_ITEM_VIEW: *text = follow_view(from.heaps, item); break;
        case RS_ITEM_SLICE: memcpy(text, item, sizeof *text); break;
        default: *text = (rs_slice){item, from.width}; break;
        }
    }
}

/* NULL for a surrogate, or beyond Unicode. */
static inline uint8_t *write_utf8(uint8_t *to, uint32_t point) {
    if (RS_LIKELY(point < 0x80)) {
        *to = (uint8_t)point;
        return to + 1;
    }
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return NULL;
    unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *to++ = (uint8_t)(0xff80 >> following | point >> 6 * following);
    while (following--) *to++ = (uint8_t)(0x80 | (point >> 6 * following & 0x3f));
    return to;
}

static rs_status take_ucs4(rs_array_reader *reader, const rs_array *array, rs_error *err) {
    uint8_t *next = rs_arena_alloc(&reader->texts, reader->values.count * array->width);
    if (!next) return rs_no_memory(err);
    for (uint32_t i = 0; i < reader->values.count; i++) {
        const uint8_t *item = item_at(array, reader->places[i]), *end = item + array->width;
        const uint8_t *start = next;
        while (end > item && !rs_load32(end - 4)) end -= 4;
        for (; item < end; item += 4) {
            uint32_t point = (uint32_t)load_word(item, 4, array->big_endian, false);
            if (!(next = write_utf8(next, point)))
                return blame(reader, i,
                             rs_fail(err, RS_INVALID, "U+%04" PRIX32 " has no UTF-8 form", point));
        }
        reader->slices[i] = (rs_slice){start, (size_t)(next - start)};
    }
    return RS_OK;
}

/* ---- Places ---- */

static bool may_have_nulls(const rs_array *array) {
    return array->validity || array->mask || array->has_nat || array->type == RS_ITEM_NULL;
}

static inline bool has_value(const rs_array *array, int64_t place) {
    if (array->type == RS_ITEM_NULL) return false;
    if (array->validity && !rs_bit_at(array->validity, place)) return false;
    if (array->mask && array->mask[place * array->mask_stride]) return false;
    return !array->has_nat ||
           load_word(item_at(array, place), 8, array->big_endian, true) != INT64_MIN;
}

static void drop_nulls(rs_array_reader *reader, const rs_array *array) {
    if (!may_have_nulls(array)) return;
    if (reader->values.count == reader->item_count)
        memset(reader->present, true, reader->item_count);
    const rs_array from = *array;
    uint32_t kept = 0;
    for (uint32_t item = 0, next = 0, count = reader->item_count; item < count; item++) {
        if (!reader->present[item]) continue;
        int64_t place = reader->places[kept] = reader->places[next++];
        kept += reader->present[item] = has_value(&from, place);
    }
    reader->in_a_run &= kept == reader->item_count;
    reader->values.count = kept;
}

static rs_status follow_indices(rs_array_reader *reader, const rs_array *array, rs_error *err) {
    const int64_t length = array->dictionary->length, offset = array->dictionary->offset;
    load_words(reader, array);
    for (uint32_t i = 0, count = reader->values.count; i < count; i++) {
        int64_t index = reader->words[i];
        if (RS_UNLIKELY((uint64_t)index >= (uint64_t)length))
            return blame(reader, i,
                         rs_fail(err, RS_INVALID,
                                 "index %" PRId64 " is not in its dictionary of %" PRId64 " values",
                                 index, length));
        reader->places[i] = offset + index;
    }
    reader->in_a_run = false;
    drop_nulls(reader, array->dictionary);
    return RS_OK;
}

/* ---- Reading ---- */

static rs_status take_values(rs_array_reader *reader, const rs_array *array, rs_error *err) {
    rs_values *values = &reader->values;
    switch (array->type) {
    case RS_ITEM_NULL: break;
    case RS_ITEM_SIGNED: take_words(reader, array, RS_VALUES_SCALED); break;
    case RS_ITEM_UNSIGNED:
        if (array->width == 8) return take_wide(reader, array, err);
        take_words(reader, array, RS_VALUES_SCALED);
        break;
    case RS_ITEM_DECIMAL: return take_wide(reader, array, err);
    case RS_ITEM_FLOAT:
        take_words(reader, array, RS_VALUES_FLOAT);
        values->float_size = array->width;
        break;
    case RS_ITEM_DATE:
    case RS_ITEM_DATE_MS:
        take_words(reader, array, RS_VALUES_DATE);
        for (uint32_t i = 0; i < values->count && array->type == RS_ITEM_DATE_MS; i++)
            reader->words[i] = rs_floor_divide(reader->words[i], MS_PER_DAY);
        return check_years(reader, 1, err);
    case RS_ITEM_TIMESTAMP:
        take_words(reader, array, RS_VALUES_TIMESTAMP);
        values->time = array->time;
        return check_years(reader, RS_SECONDS_PER_DAY * rs_ticks_per_second(array->time.unit), err);
    case RS_ITEM_UCS4: return take_ucs4(reader, array, err);
    case RS_ITEM_BIT: take_texts(reader, array, RS_ITEM_BIT); break;
    case RS_ITEM_BOOLEAN: take_texts(reader, array, RS_ITEM_BOOLEAN); break;
    case RS_ITEM_BYTES: take_texts(reader, array, RS_ITEM_BYTES); break;
    case RS_ITEM_PADDED: take_texts(reader, array, RS_ITEM_PADDED); break;
    case RS_ITEM_OFFSET: take_texts(reader, array, RS_ITEM_OFFSET); break;
    case RS_ITEM_VIEW: take_texts(reader, array, RS_ITEM_VIEW); break;
    case RS_ITEM_SLICE: take_texts(reader, array, RS_ITEM_SLICE); break;
    }
    return RS_OK;
}

rs_status rs_array_read(rs_array_reader *reader, const rs_array *array, int64_t first,
                        uint32_t count, rs_error *err) {
    RS_ASSERT(count >= 1 && count <= RS_NODE_ENTRIES && first + count <= array->length);
    reader->values = (rs_values){RS_VALUES_TEXT, count, .texts = reader->slices};
    reader->item_count = count;
    reader->in_a_run = true;
    int64_t place = array->offset + first;
    for (size_t i = 0; i < count; i++) reader->places[i] = place++;
    drop_nulls(reader, array);
    if (array->dictionary) {
        RS_TRY(follow_indices(reader, array, err));
        array = array->dictionary;
    }
    return reader->values.count ? take_values(reader, array, err) : RS_OK;
}

rs_status rs_array_measure(rs_array_reader *reader, const rs_array *array, int64_t first,
                           uint32_t count, uint64_t *size, rs_error *err) {
    const rs_array *leaf = array->dictionary ? array->dictionary : array;
    if (array->type == RS_ITEM_OFFSET) {
        const uint8_t *start = item_at(array, array->offset + first);
        *size += (uint64_t)(load_word(start + count * array->width, array->width, false, true) -
                            load_word(start, array->width, false, true));
    } else if (leaf->type == RS_ITEM_BYTES || leaf->type == RS_ITEM_PADDED ||
               leaf->type == RS_ITEM_UCS4) {
        *size += count * leaf->width;
    } else if (leaf->type == RS_ITEM_OFFSET || leaf->type == RS_ITEM_VIEW ||
               leaf->type == RS_ITEM_SLICE) {
        RS_TRY(rs_array_read(reader, array, first, count, err));
        *size += rs_slices_size(reader->slices, reader->values.count);
    }
    return RS_OK;
}
