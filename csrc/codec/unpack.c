/* unpack.c: turning columns back into entries.
 *
 * Opening a node reads only its directory. Each column has a cursor, with a window of its values as
 * text. Reading an entry takes the next value from the cursor of each of its fields, and decodes
 * more only when a cursor has left its window. After a jump the window holds one value, and it
 * widens to a strip as reading goes on from there. */
#include "codec/unpack.h"

#define NO_STRIP UINT32_MAX

enum { WIDENING = 4, NARROW_WINDOW = 16, COSTLY_COLUMNS = 8 };

typedef struct {
    rs_slice *window; /* followed by room for its numbers */
    uint32_t window_first, window_size;
    uint32_t next; /* how many values belong to the entries before the unpacker's position */
    uint16_t count;
    uint16_t latest_shape; /* plus 1: the last that was seen to use this column */
    uint16_t capacity;     /* of the window */
    bool is_open;
    rs_slice name, bytes;
    rs_column column;
} cursor;

typedef struct {
    cursor **cursors; /* by field */
    uint32_t fields;
    uint32_t passed; /* 0, except while seeking */
    rs_slice names;  /* packed on first use */
} shape;

struct rs_unpacker {
    uint32_t count;    /* 0 unless a node is open */
    uint32_t position; /* the entry at which the cursors stand */
    uint32_t cursor_count, shape_count;
    cursor *cursors;
    shape *shapes;
    uint16_t *entry_shapes; /* NULL if there is only one */
    rs_slice *values;       /* of the latest entry */
    uint32_t value_count;
    uint32_t *holder_starts; /* by column, in `holders`; NULL until they are listed */
    uint16_t *holders;
    uint32_t id_strip;
    rs_id ids[RS_STRIP];
    rs_envelope envelope;
    rs_decoder decoder;
};

rs_unpacker *rs_unpacker_new(void) {
    return rs_calloc(1, sizeof(rs_unpacker));
}

void rs_unpacker_free(rs_unpacker *unpacker) {
    if (!unpacker) return;
    rs_decoder_free(&unpacker->decoder);
    rs_free(unpacker);
}

size_t rs_unpacker_memory(const rs_unpacker *unpacker) {
    const rs_arena *arena = &unpacker->decoder.arena;
    size_t spare = arena->next ? (size_t)(arena->end - arena->next) : 0;
    return sizeof *unpacker + unpacker->decoder.allocated + spare;
}

bool rs_unpacker_is_costly(const rs_unpacker *unpacker) {
    return unpacker->decoder.has_decompressed || unpacker->cursor_count > COSTLY_COLUMNS;
}

/* ---- The directory ---- */

/* A count of 1 to `limit`, or else 0 with the parser failed. */
static uint32_t get_count(rs_parser *in, uint64_t limit) {
    uint64_t count = rs_get_varint(in);
    if (count && count <= limit) return (uint32_t)count;
    rs_parser_fail(in);
    return 0;
}

static void get_columns(rs_parser *in, rs_unpacker *unpacker) {
    size_t fitting = rs_parser_left(in) / 3; /* each takes at least that many bytes */
    uint32_t count = get_count(in, RS_MIN(fitting, (size_t)RS_SEALED_MAX_VALUES));
    unpacker->cursor_count = count;
    unpacker->cursors = rs_decoder_alloc(&unpacker->decoder, in, count * sizeof(cursor));

    rs_parser columns = rs_parse(unpacker->envelope.columns);
    uint64_t values = 0;
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        cursor *own = &unpacker->cursors[i];
        *own = (cursor){.name = rs_get_string(in)};
        own->count = (uint16_t)get_count(in, unpacker->envelope.info.count);
        own->bytes = rs_get_bytes(&columns, rs_get_varint(in));
        values += own->count;
    }
    if (columns.failed || rs_parser_left(&columns) || values > RS_SEALED_MAX_VALUES)
        rs_parser_fail(in);
    unpacker->value_count = (uint32_t)values;
    unpacker->holder_starts = NULL;
}

static void get_shape(rs_parser *in, rs_unpacker *unpacker, uint32_t number) {
    shape *own = &unpacker->shapes[number];
    *own = (shape){.fields = get_count(in, RS_MIN(rs_parser_left(in), (size_t)RS_MAX_FIELDS))};
    own->cursors = rs_decoder_alloc(&unpacker->decoder, in, own->fields * sizeof(cursor *));
    for (uint32_t field = 0; field < own->fields && !in->failed; field++) {
        uint64_t column = rs_get_varint(in);
        if (column >= unpacker->cursor_count ||
            unpacker->cursors[column].latest_shape == number + 1) {
            rs_parser_fail(in);
            return;
        }
        own->cursors[field] = &unpacker->cursors[column];
        own->cursors[field]->latest_shape = (uint16_t)(number + 1);
    }
}

static void get_entry_shapes(rs_parser *in, rs_unpacker *unpacker) {
    uint32_t count = unpacker->envelope.info.count;
    rs_ints packed;
    rs_ints_open(in, count, &packed);
    uint16_t *shapes = rs_decoder_alloc(&unpacker->decoder, in, count * sizeof *shapes);
    for (uint32_t first = 0; first < count && !in->failed; first += RS_STRIP) {
        int64_t strip[RS_STRIP];
        uint32_t held = RS_MIN(count - first, (uint32_t)RS_STRIP);
        rs_ints_read(&packed, first, held, strip);
        bool unknown = false;
        for (uint32_t i = 0; i < held; i++) {
            unknown |= (uint64_t)strip[i] >= unpacker->shape_count;
            shapes[first + i] = (uint16_t)strip[i];
        }
        if (unknown) rs_parser_fail(in);
    }
    unpacker->entry_shapes = shapes;
}

static void get_shapes(rs_parser *in, rs_unpacker *unpacker) {
    uint32_t count = unpacker->shape_count = get_count(in, unpacker->envelope.info.count);
    unpacker->shapes = rs_decoder_alloc(&unpacker->decoder, in, count * sizeof(shape));
    uint32_t widest = 0;
    for (uint32_t number = 0; number < count && !in->failed; number++) {
        get_shape(in, unpacker, number);
        widest = RS_MAX(widest, unpacker->shapes[number].fields);
    }
    unpacker->values = rs_decoder_alloc(&unpacker->decoder, in, widest * sizeof(rs_slice));
    unpacker->entry_shapes = NULL;
    if (count > 1) get_entry_shapes(in, unpacker);
}

rs_status rs_unpacker_open(rs_unpacker *unpacker, rs_slice node, rs_error *err) {
    unpacker->count = 0;
    RS_TRY(rs_envelope_open(node, &unpacker->envelope, err));
    rs_decoder_reset(&unpacker->decoder, unpacker->envelope.info.raw_bytes);

    rs_parser in = rs_parse(unpacker->envelope.directory);
    get_columns(&in, unpacker);
    get_shapes(&in, unpacker);
    if (in.failed || rs_parser_left(&in))
        return rs_decoder_failure(&unpacker->decoder, "directory", err);

    unpacker->count = unpacker->envelope.info.count;
    unpacker->position = 0;
    unpacker->id_strip = NO_STRIP;
    return RS_OK;
}

/* ---- What is decoded on demand ---- */

static rs_status pack_names(rs_decoder *decoder, shape *own, rs_error *err) {
    size_t text = 0, size = rs_varint_size(own->fields);
    for (uint32_t field = 0; field < own->fields; field++) {
        text += own->cursors[field]->name.size;
        size += rs_varint_size(own->cursors[field]->name.size);
    }
    size += text;
    if (text > decoder->allowance) return rs_malformed("names", err);
    rs_parser unused = {0};
    uint8_t *to = rs_decoder_alloc(decoder, &unused, size);
    if (!to) return rs_decoder_failure(decoder, "names", err);
    decoder->allowance -= text;

    own->names = (rs_slice){to, size};
    to = rs_write_varint(to, own->fields);
    for (uint32_t field = 0; field < own->fields; field++)
        to = rs_write_string(to, own->cursors[field]->name);
    return RS_OK;
}

/* A second try starts afresh after a lack of memory, and after damage fails at once. */
static rs_status column_failed(rs_decoder *decoder, cursor *own, rs_error *err) {
    if (!decoder->out_of_memory)
        *own = (cursor){.next = own->next, .count = own->count, .name = own->name};
    return rs_decoder_failure(decoder, "column", err);
}

static bool open_column(rs_decoder *decoder, cursor *own) {
    if (own->is_open) return true;
    rs_parser in = rs_parse(own->bytes);
    rs_column_open(&in, decoder, own->count, &own->column);
    return own->is_open = !in.failed && !rs_parser_left(&in);
}

/* Makes the column's window hold `size` values. */
static bool make_room(rs_decoder *decoder, cursor *own, uint32_t size) {
    if (!open_column(decoder, own)) return false;
    rs_parser in = {0};
    uint32_t capacity = size > NARROW_WINDOW ? RS_STRIP : size > 1 ? NARROW_WINDOW : 1;
    const rs_column *inner = own->column.inner;
    if (capacity == RS_STRIP && inner && inner->kind != RS_COLUMN_TEXT)
        rs_column_expand(&in, decoder, &own->column);
    capacity = RS_MIN(capacity, own->count);
    rs_slice *window = rs_decoder_alloc(
        decoder, &in, capacity * sizeof *window + rs_column_room(&own->column, capacity));
    if (!window) return false;
    own->window = window;
    own->capacity = (uint16_t)capacity;
    return true;
}

/* Moves the window to the cursor's next value. */
static rs_status move_window(rs_decoder *decoder, cursor *own, rs_error *err) {
    uint32_t next = own->next, before = own->window_size;
    if (next >= own->count) return rs_malformed("directory", err);
    bool onward = next - (own->window_first + before) < before;
    bool backward = own->window_first - next <= before;
    uint32_t size = onward || backward ? WIDENING * before : 1, first = next;
    if (size > NARROW_WINDOW) {
        size = RS_STRIP;
        first -= next % RS_STRIP;
    } else if (backward && before) {
        first -= RS_MIN(size - 1, next);
    }
    size = RS_MIN(RS_MAX(size, 1), own->count - first);

    own->window_size = 0;
    if ((size > own->capacity && !make_room(decoder, own, size)) ||
        !rs_column_read(&own->column, decoder, first, size,
                        (uint8_t *)(own->window + own->capacity), own->window))
        return column_failed(decoder, own, err);
    own->window_first = first;
    own->window_size = size;
    return RS_OK;
}

static rs_status read_id_strip(rs_unpacker *unpacker, uint32_t strip, rs_error *err) {
    bool valid = rs_ids_read_strip(&unpacker->envelope.ids, strip, unpacker->ids);
    unpacker->id_strip = valid ? strip : NO_STRIP;
    return valid ? RS_OK : rs_malformed("IDs", err);
}

/* ---- Entries ---- */

/* Moves the cursors of a shape's first `fields` by `distance` values. */
static void move_cursors(const shape *own, uint32_t fields, int32_t distance) {
    for (uint32_t field = 0; field < fields; field++)
        own->cursors[field]->next += (uint32_t)distance;
}

/* Counts the entries passed by shape, so that each shape's cursors move only once. */
static void seek(rs_unpacker *unpacker, uint32_t index) {
    uint32_t low = RS_MIN(index, unpacker->position), high = RS_MAX(index, unpacker->position);
    int32_t direction = index > unpacker->position ? 1 : -1;
    shape *shapes = unpacker->shapes;
    unpacker->position = index;
    if (!unpacker->entry_shapes) {
        move_cursors(shapes, shapes->fields, direction * (int32_t)(high - low));
        return;
    }
    uint16_t met[RS_NODE_ENTRIES];
    uint32_t met_count = 0;
    for (uint32_t i = low; i < high; i++)
        if (!shapes[unpacker->entry_shapes[i]].passed++)
            met[met_count++] = unpacker->entry_shapes[i];
    while (met_count) {
        shape *own = &shapes[met[--met_count]];
        move_cursors(own, own->fields, direction * (int32_t)own->passed);
        own->passed = 0;
    }
}

static inline shape *shape_of(const rs_unpacker *unpacker, uint32_t index) {
    return &unpacker->shapes[unpacker->entry_shapes ? unpacker->entry_shapes[index] : 0];
}

rs_status rs_unpacker_entry(rs_unpacker *unpacker, uint32_t index, rs_entry *out, rs_error *err) {
    if (RS_UNLIKELY(index >= unpacker->count))
        return rs_fail(err, RS_CORRUPT, "no entry %u in a sealed node of %u", index,
                       unpacker->count);
    shape *own = shape_of(unpacker, index);
    if (RS_UNLIKELY(!own->names.data)) RS_TRY(pack_names(&unpacker->decoder, own, err));
    if (RS_UNLIKELY(index / RS_STRIP != unpacker->id_strip))
        RS_TRY(read_id_strip(unpacker, index / RS_STRIP, err));
    if (index != unpacker->position) seek(unpacker, index);

    cursor *const *cursors = own->cursors;
    rs_slice *values = unpacker->values;
    uint32_t fields = own->fields;
    for (uint32_t field = 0; field < fields; field++) {
        cursor *from = cursors[field];
        if (RS_UNLIKELY(from->next - from->window_first >= from->window_size)) {
            rs_status status = move_window(&unpacker->decoder, from, err);
            if (status != RS_OK) {
                move_cursors(own, field, -1);
                return status;
            }
        }
        values[field] = from->window[from->next++ - from->window_first];
    }
    unpacker->position = index + 1;
    *out = (rs_entry){unpacker->ids[index % RS_STRIP], own->names, fields, values};
    return RS_OK;
}

/* ---- By column ---- */

const rs_envelope *rs_unpacker_envelope(const rs_unpacker *unpacker) {
    return &unpacker->envelope;
}

rs_decoder *rs_unpacker_decoder(rs_unpacker *unpacker) {
    return &unpacker->decoder;
}

uint32_t rs_unpacker_column_count(const rs_unpacker *unpacker) {
    return unpacker->cursor_count;
}

rs_slice rs_unpacker_column_name(const rs_unpacker *unpacker, uint32_t column) {
    return unpacker->cursors[column].name;
}

rs_status rs_unpacker_names(rs_unpacker *unpacker, uint32_t index, rs_slice *out, rs_error *err) {
    shape *own = shape_of(unpacker, index);
    if (!own->names.data) RS_TRY(pack_names(&unpacker->decoder, own, err));
    *out = own->names;
    return RS_OK;
}

static bool has_column(const shape *own, const cursor *column, uint32_t likely_field) {
    if (likely_field < own->fields && own->cursors[likely_field] == column) return true;
    for (uint32_t field = 0; field < own->fields; field++)
        if (own->cursors[field] == column) return true;
    return false;
}

/* Whether most entries lack most columns, so that a search for each column would be quadratic. */
static bool is_sparse(const rs_unpacker *unpacker) {
    return (uint64_t)unpacker->cursor_count * unpacker->count > 8 * (uint64_t)unpacker->value_count;
}

/* Lists the holders of all columns in one pass, filling each column's part from its end. */
static rs_status list_holders(rs_unpacker *unpacker, rs_error *err) {
    rs_decoder *decoder = &unpacker->decoder;
    uint32_t columns = unpacker->cursor_count;
    rs_parser progress = {0};
    uint32_t *starts = rs_decoder_alloc(decoder, &progress, columns * sizeof *starts);
    uint16_t *left = rs_decoder_alloc(decoder, &progress, columns * sizeof *left);
    uint16_t *holders =
        rs_decoder_alloc(decoder, &progress, unpacker->value_count * sizeof *holders);
    if (progress.failed) return rs_decoder_failure(decoder, "directory", err);
    for (uint32_t i = 0, start = 0; i < columns; start += left[i++]) {
        starts[i] = start;
        left[i] = unpacker->cursors[i].count;
    }
    uint32_t listed = 0;
    for (uint32_t entry = unpacker->count; entry--;) {
        const shape *own = shape_of(unpacker, entry);
        for (uint32_t field = 0; field < own->fields; field++, listed++) {
            ptrdiff_t column = own->cursors[field] - unpacker->cursors;
            if (!left[column]) return rs_malformed("directory", err);
            holders[starts[column] + --left[column]] = (uint16_t)entry;
        }
    }
    if (listed != unpacker->value_count) return rs_malformed("directory", err);
    unpacker->holder_starts = starts;
    unpacker->holders = holders;
    return RS_OK;
}

rs_status rs_unpacker_holders(rs_unpacker *unpacker, uint32_t column, uint16_t *holders,
                              uint32_t *count, rs_error *err) {
    const cursor *own = &unpacker->cursors[column];
    if (is_sparse(unpacker)) {
        if (!unpacker->holder_starts) RS_TRY(list_holders(unpacker, err));
        memcpy(holders, unpacker->holders + unpacker->holder_starts[column],
               own->count * sizeof *holders);
        *count = own->count;
        return RS_OK;
    }
    bool holds[RS_NODE_ENTRIES], all_hold = true;
    for (uint32_t i = 0; i < unpacker->shape_count; i++)
        all_hold &= holds[i] = has_column(&unpacker->shapes[i], own, column);

    uint32_t found = all_hold ? unpacker->count : 0;
    for (uint32_t i = 0; !all_hold && unpacker->entry_shapes && i < unpacker->count; i++) {
        holders[found] = (uint16_t)i;
        found += holds[unpacker->entry_shapes[i]];
    }
    if (found != own->count) return rs_malformed("directory", err);
    *count = found;
    return RS_OK;
}

rs_status rs_unpacker_column(rs_unpacker *unpacker, uint32_t column, rs_column **out,
                             rs_error *err) {
    cursor *own = &unpacker->cursors[column];
    if (!open_column(&unpacker->decoder, own)) return column_failed(&unpacker->decoder, own, err);
    *out = &own->column;
    return RS_OK;
}
