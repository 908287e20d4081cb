#include "columns/scanner.h"

#include "codec/unpack.h"
#include "node/reader.h"

enum { OPENS_BETWEEN_CHECKS = 2048, SHORT_SCAN = 4 };

typedef struct {
    rs_slice name;
    bool ready;
    rs_field field;
} slot;

struct rs_scanner {
    const rs_pick *pick;
    rs_subset entries;
    slot *slots; /* by field */
    uint32_t slot_count;
    rs_entry *rows; /* NULL if the node is read in place */

    rs_reader reader;
    rs_unpacker *unpacker; /* the reader's, if the node is sealed */
    rs_decoder sorted;     /* stands in for its decoder if the node is not read in place */
    rs_arena scratch;
    rs_interner names;
    int (*should_stop)(void);
    uint64_t opens;
    uint16_t indexes[RS_NODE_ENTRIES];
};

rs_scanner *rs_scanner_new(int (*should_stop)(void)) {
    rs_scanner *scanner = rs_calloc(1, sizeof *scanner);
    if (scanner) scanner->should_stop = should_stop;
    return scanner;
}

void rs_scanner_free(rs_scanner *scanner) {
    if (!scanner) return;
    rs_arena_free(&scanner->scratch);
    rs_reader_close(&scanner->reader);
    rs_interner_free(&scanner->names);
    rs_free(scanner);
}

static void *allocate(rs_scanner *scanner, size_t count, size_t size) {
    return rs_arena_alloc(&scanner->scratch, count * size);
}

static rs_status blame(const rs_scanner *scanner, rs_status status, rs_error *err) {
    return status == RS_OK ? RS_OK : rs_block_blame(scanner->pick->block, status, err);
}

rs_status rs_scanner_failure(rs_scanner *scanner, rs_error *err) {
    rs_decoder *decoder = scanner->rows ? &scanner->sorted : rs_unpacker_decoder(scanner->unpacker);
    return blame(scanner, rs_decoder_failure(decoder, "column", err), err);
}

/* Makes a slot for each of the interned names. */
static rs_status make_slots(rs_scanner *scanner, rs_error *err) {
    scanner->slots = allocate(scanner, scanner->names.count, sizeof(slot));
    if (!scanner->slots) return rs_no_memory(err);
    scanner->slot_count = scanner->names.count;
    for (uint32_t i = 0; i < scanner->slot_count; i++)
        scanner->slots[i] = (slot){.name = scanner->names.keys[i]};
    return RS_OK;
}

/* ---- Sorting entries into columns ---- */

/* Gives an entry values that outlast the reader's next one. Those of a row node are in its block.
 */
static bool keep_values(rs_scanner *scanner, rs_entry *entry) {
    rs_slice *values = allocate(scanner, entry->fields, sizeof *values);
    if (!values) return false;
    entry->values = memcpy(values, entry->values, entry->fields * sizeof *values);
    for (uint32_t i = 0; scanner->pick->block->is_sealed && i < entry->fields; i++) {
        uint8_t *copy = allocate(scanner, values[i].size, 1);
        if (!copy) return false;
        rs_copy(copy, values[i].data, values[i].size);
        values[i].data = copy;
    }
    return true;
}

static bool has_new_names(const rs_entry *rows, uint32_t row) {
    return !row || rows[row].names.data != rows[row - 1].names.data;
}

/* Reads the rows, and counts the names that have to be looked up. */
static rs_status read_rows(rs_scanner *scanner, uint32_t *names, rs_error *err) {
    rs_entry *rows = scanner->rows = allocate(scanner, scanner->entries.count, sizeof *rows);
    if (!rows) return rs_no_memory(err);
    *names = 0;
    for (uint32_t row = 0; row < scanner->entries.count; row++) {
        RS_TRY(rs_reader_entry(&scanner->reader, scanner->pick->block,
                               rs_subset_at(scanner->entries, row), &rows[row], err));
        if (!keep_values(scanner, &rows[row])) return rs_no_memory(err);
        if (has_new_names(rows, row)) *names += rows[row].fields;
    }
    return RS_OK;
}

/* Sets `numbers[row][i]` to the number of the row's ith field. */
static rs_status number_fields(rs_scanner *scanner, uint32_t names, const uint32_t **numbers,
                               rs_error *err) {
    uint32_t *next = allocate(scanner, names, sizeof *next);
    if (!next || !rs_interner_reset(&scanner->names, names)) return rs_no_memory(err);
    for (uint32_t row = 0; row < scanner->entries.count; row++) {
        if (!has_new_names(scanner->rows, row)) {
            numbers[row] = numbers[row - 1];
            continue;
        }
        numbers[row] = next;
        const uint8_t *at = scanner->rows[row].names.data;
        for (uint64_t left = rs_read_varint(&at); left; left--)
            *next++ = rs_intern(&scanner->names, rs_read_string(&at));
    }
    return make_slots(scanner, err);
}

/* A column of text while it is being filled. */
typedef struct {
    uint32_t room, count;
    uint16_t *rows;
    rs_slice *values;
    rs_column column;
} pile;

static pile *make_piles(rs_scanner *scanner, const uint32_t *const *numbers) {
    pile *piles = allocate(scanner, scanner->slot_count, sizeof *piles);
    if (!piles) return NULL;
    memset(piles, 0, scanner->slot_count * sizeof *piles);
    for (uint32_t row = 0; row < scanner->entries.count; row++)
        for (uint32_t i = 0; i < scanner->rows[row].fields; i++) piles[numbers[row][i]].room++;
    for (pile *own = piles; own < piles + scanner->slot_count; own++) {
        own->rows = allocate(scanner, own->room, sizeof *own->rows);
        own->values = allocate(scanner, own->room, sizeof *own->values);
        if (!own->rows || !own->values) return NULL;
    }
    return piles;
}

static rs_status sort_into_columns(rs_scanner *scanner, rs_error *err) {
    const uint32_t *numbers[RS_NODE_ENTRIES];
    uint32_t names = 0;
    RS_TRY(read_rows(scanner, &names, err));
    RS_TRY(number_fields(scanner, names, numbers, err));
    pile *piles = make_piles(scanner, numbers);
    if (!piles) return rs_no_memory(err);

    for (uint32_t row = 0; row < scanner->entries.count; row++) {
        const rs_entry entry = scanner->rows[row];
        for (uint32_t i = 0; i < entry.fields; i++) {
            pile *own = &piles[numbers[row][i]];
            bool repeated = own->count && own->rows[own->count - 1] == row;
            if (!repeated) own->rows[own->count++] = (uint16_t)row;
            own->values[own->count - 1] = entry.values[i];
        }
    }
    for (uint32_t i = 0; i < scanner->slot_count; i++) {
        slot *own = &scanner->slots[i];
        uint32_t count = piles[i].count;
        piles[i].column = (rs_column){RS_COLUMN_TEXT, count, .strings = piles[i].values};
        own->field.rows = (rs_subset){.count = count, .list = piles[i].rows};
        own->field.values =
            (rs_cells){&scanner->sorted, &piles[i].column, {.count = count}, &scanner->scratch};
        own->ready = true;
    }
    return RS_OK;
}

/* ---- Reading in place ---- */

static rs_status open_sealed(rs_scanner *scanner, rs_block *block, rs_error *err) {
    /* In a long scan, entries picked from the middle of a node are no sign of reading at random. */
    const rs_subset entries = scanner->entries;
    uint32_t first = scanner->opens <= SHORT_SCAN ? rs_subset_at(entries, 0) : 0;
    RS_TRY(rs_reader_enter(&scanner->reader, block, first, err));
    scanner->reader.node->latest = rs_subset_at(entries, entries.count - 1);
    scanner->unpacker = scanner->reader.node->unpacker;
    uint32_t columns = rs_unpacker_column_count(scanner->unpacker);
    if (!rs_interner_reset(&scanner->names, columns)) return rs_no_memory(err);
    for (uint32_t i = 0; i < columns; i++)
        if (rs_intern(&scanner->names, rs_unpacker_column_name(scanner->unpacker, i)) != i)
            return sort_into_columns(scanner, err);
    return make_slots(scanner, err);
}

/* For a column that some entries lack: finds the rows that have it, and where their values are. */
static bool match_holders(rs_scanner *scanner, const uint16_t *holders, uint32_t count,
                          rs_field *field) {
    const rs_subset entries = scanner->entries;
    uint16_t *rows = allocate(scanner, 2 * count, sizeof *rows);
    if (!rows) return false;
    if (entries.count == rs_unpacker_envelope(scanner->unpacker)->info.count) {
        memcpy(rows, holders, count * sizeof *rows); /* each entry is a row */
        field->rows = (rs_subset){.count = count, .list = rows};
        field->values.which = (rs_subset){.count = count};
        return true;
    }
    uint16_t *places = rows + count;
    uint32_t found = 0;
    for (uint32_t place = 0, row = 0; place < count; place++) {
        if (entries.list) {
            while (row + 1 < entries.count && entries.list[row] < holders[place]) row++;
        } else {
            row = holders[place] - entries.first;
        }
        rows[found] = (uint16_t)row;
        places[found] = (uint16_t)place;
        found += row < entries.count && rs_subset_at(entries, row) == holders[place];
    }
    field->rows = (rs_subset){.count = found, .list = rows};
    field->values.which = (rs_subset){places[0], found, entries.list ? places : NULL};
    return true;
}

static rs_status open_field(rs_scanner *scanner, uint32_t number, rs_error *err) {
    rs_unpacker *unpacker = scanner->unpacker;
    slot *own = &scanner->slots[number];
    uint16_t holders[RS_NODE_ENTRIES];
    uint32_t count;
    RS_TRY(rs_unpacker_holders(unpacker, number, holders, &count, err));

    own->field.rows = (rs_subset){.count = scanner->entries.count};
    own->field.values =
        (rs_cells){rs_unpacker_decoder(unpacker), NULL, scanner->entries, &scanner->scratch};
    if (count < rs_unpacker_envelope(unpacker)->info.count &&
        !match_holders(scanner, holders, count, &own->field))
        return rs_no_memory(err);
    if (own->field.rows.count)
        RS_TRY(rs_unpacker_column(unpacker, number, &own->field.values.column, err));
    own->ready = true;
    return RS_OK;
}

static rs_status read_sealed_ids(rs_scanner *scanner, uint64_t *ms, uint64_t *seq, rs_error *err) {
    const rs_ids *packed = &rs_unpacker_envelope(scanner->unpacker)->ids;
    const rs_subset entries = scanner->entries;
    for (uint32_t row = 0; row < entries.count;) {
        uint32_t index = rs_subset_at(entries, row), strip = index / RS_STRIP;
        rs_id ids[RS_STRIP];
        if (!rs_ids_read_strip(packed, strip, ids)) return rs_malformed("IDs", err);

        /* Rows that are not neighbours are moved together first, so that one loop splits all. */
        const rs_id *from = ids + index % RS_STRIP;
        size_t held = RS_MIN(entries.count - row, RS_STRIP - index % RS_STRIP);
        if (entries.list) {
            const uint16_t *list = entries.list + row;
            for (held = 0; row + held < entries.count && list[held] / RS_STRIP == strip; held++)
                ids[held] = ids[list[held] % RS_STRIP];
            from = ids;
        }
        for (size_t i = 0; i < held; i++) {
            ms[row + i] = from[i].ms;
            seq[row + i] = from[i].seq;
        }
        row += (uint32_t)held;
    }
    return RS_OK;
}

/* ---- Either way ---- */

static rs_subset list_entries(const rs_pick *pick, uint16_t *room) {
    unsigned low = 0, high = RS_NODE_ENTRIES / 64 - 1;
    while (!pick->bits[low]) low++;
    while (!pick->bits[high]) high--;
    uint32_t first = 64 * low + (uint32_t)__builtin_ctzll(pick->bits[low]);
    uint32_t end = 64 * high + rs_bit_length(pick->bits[high]);
    if (end - first == pick->count) return (rs_subset){first, pick->count, NULL};
    rs_pick_list(pick, room);
    return (rs_subset){.count = pick->count, .list = room};
}

rs_status rs_scanner_open(rs_scanner *scanner, const rs_pick *pick, rs_error *err) {
    if (++scanner->opens % OPENS_BETWEEN_CHECKS == 0 && scanner->should_stop &&
        scanner->should_stop())
        return RS_BUSY;
    scanner->pick = pick;
    rs_arena_reset(&scanner->scratch);
    scanner->slot_count = 0;
    scanner->rows = NULL;
    scanner->entries = pick->block ? list_entries(pick, scanner->indexes) : (rs_subset){.count = 1};
    if (!pick->block) return RS_OK;
    if (pick->block->is_sealed) return open_sealed(scanner, pick->block, err);
    return sort_into_columns(scanner, err);
}

rs_subset rs_scanner_entries(const rs_scanner *scanner) {
    return scanner->entries;
}

rs_status rs_scanner_ids(rs_scanner *scanner, uint64_t *ms, uint64_t *seq, rs_error *err) {
    const rs_pick *pick = scanner->pick;
    if (pick->block && !scanner->rows)
        return blame(scanner, read_sealed_ids(scanner, ms, seq, err), err);
    for (uint32_t row = 0; row < pick->count; row++) {
        rs_id id = pick->block ? scanner->rows[row].id : pick->id;
        ms[row] = id.ms;
        seq[row] = id.seq;
    }
    return RS_OK;
}

rs_status rs_scanner_names(rs_scanner *scanner, uint32_t row, rs_slice *out, rs_error *err) {
    if (scanner->rows) {
        *out = scanner->rows[row].names;
        return RS_OK;
    }
    uint32_t index = rs_subset_at(scanner->entries, row);
    return blame(scanner, rs_unpacker_names(scanner->unpacker, index, out, err), err);
}

uint32_t rs_scanner_field_count(const rs_scanner *scanner) {
    return scanner->slot_count;
}

rs_slice rs_scanner_field_name(const rs_scanner *scanner, uint32_t number) {
    return scanner->slots[number].name;
}

rs_status rs_scanner_field(rs_scanner *scanner, uint32_t number, rs_field *out, rs_error *err) {
    if (!scanner->slots[number].ready)
        RS_TRY(blame(scanner, open_field(scanner, number, err), err));
    *out = scanner->slots[number].field;
    return RS_OK;
}

rs_status rs_scanner_find(rs_scanner *scanner, rs_slice name, rs_field *out, rs_error *err) {
    for (uint32_t number = 0; number < scanner->slot_count; number++)
        if (rs_slice_equal(scanner->slots[number].name, name))
            return rs_scanner_field(scanner, number, out, err);
    *out = (rs_field){0};
    return RS_OK;
}
