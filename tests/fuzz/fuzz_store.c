/* A store's files: the checkpoint, segments with their labels, and journals with their frames. An
 * input is parts (see parts.h), each a step in writing them, named by its first byte.
 *
 * The store is checked, salvaged and recovered. Beyond what the sanitizers see,
 *
 *   - no damage makes the check fail, and its salvage is sound and has the entries reported;
 *   - a store in which the check finds nothing opens, and has as many entries as the salvage;
 *   - recovery either reports damage or gives a sound state, and the same one a second time. */
#include "checksums.h"
#include "disk/recover.h"
#include "parts.h"
#include "sample_store.h"
#include "target.h"
#include "upkeep/check.h"
#include "upkeep/remains.h"

#define STORE "store"
#define SALVAGE "salvage"

enum { IDENTITY = 7, MOST_STEPS = 200, PAGE = 4096 };

/* Numbers and offsets are varints, of which 16 bits count. */
typedef enum {
    NODE = 'N',       /* its bytes, for the next segment */
    SEGMENT = 'S',    /* number, labels */
    CHECKPOINT = 'C', /* number, table and records */
    JOURNAL = 'J',    /* number; closes the journal before it */
    FRAME = 'F',      /* records */
    MARK = 'M',       /* the journal has been synced up to here */
    /* To the file that was begun last, or in a journal to its last frame. Nothing is made good. */
    OVERWRITE = 'O', /* offset, bytes */
    CUT = 'X',       /* offset */
} step;

static rs_error err;

/* ---- Writing the files ---- */

typedef struct {
    rs_dir dir;
    rs_buf nodes;
    rs_journal journal;
    rs_file latest;
    uint64_t base; /* from which damage to `latest` is counted */
} builder;

static void begin_damage(builder *b, const char *name, rs_open_mode mode) {
    rs_os_close(&b->latest);
    CHECK_OK(rs_os_open(&b->dir, name, mode, &b->latest, &err), &err);
    b->base = 0;
}

static void write_file(builder *b, const char *name, rs_buf *content) {
    begin_damage(b, name, RS_OPEN_EMPTY);
    CHECK_OK(rs_os_write(&b->latest, 0, rs_buf_slice(content), &err), &err);
    rs_buf_free(content);
}

static rs_buf begin_file(rs_file_kind kind, uint64_t number) {
    rs_buf content = {0};
    rs_header_encode(&(rs_header){kind, IDENTITY, number}, rs_buf_extend(&content, RS_HEADER_SIZE));
    return content;
}

static void put_checksum(rs_buf *content, size_t from) {
    uint32_t crc = rs_crc32c(0, content->data + from, content->size - from);
    rs_put_bytes(content, &crc, sizeof crc);
}

static void write_segment(builder *b, uint64_t number, rs_slice labels) {
    rs_buf content = begin_file(RS_SEGMENT, number);
    rs_put_bytes(&content, b->nodes.data, b->nodes.size);
    rs_buf_reset(&b->nodes);
    uint64_t labels_at = content.size;
    rs_put_bytes(&content, labels.data, labels.size);
    rs_put_bytes(&content, &labels_at, sizeof labels_at);
    put_checksum(&content, labels_at);
    write_file(b, rs_numbered_name(RS_SEGMENT, number).text, &content);
}

static void write_checkpoint(builder *b, uint64_t number, rs_slice body) {
    rs_buf content = begin_file(RS_CHECKPOINT, number);
    uint64_t end = content.size + sizeof end + body.size;
    rs_put_bytes(&content, &end, sizeof end);
    rs_put_bytes(&content, body.data, body.size);
    fix_nodes_in_records(content.data + end - body.size, body.size);
    put_checksum(&content, 0);
    size_t padding = -content.size % PAGE, size = content.size + padding;
    memset(rs_buf_extend(&content, padding), 0, padding);
    uint8_t *second = rs_buf_extend(&content, size);
    memcpy(second, content.data, size);
    write_file(b, RS_CHECKPOINT_NAME, &content);
}

static bool has_room(const rs_journal *journal, size_t size) {
    return journal->file.dir && journal->offset + size <= journal->size;
}

static void begin_journal(builder *b, uint64_t number) {
    if (has_room(&b->journal, RS_CLOSING_FRAME_SIZE))
        CHECK_OK(rs_journal_write_closing(&b->journal, number, &err), &err);
    rs_journal_close(&b->journal);
    CHECK_OK(rs_journal_create(&b->dir, IDENTITY, number, &err), &err);
    CHECK_OK(rs_journal_open(&b->dir, IDENTITY, number, &b->journal, &err), &err);
    begin_damage(b, b->journal.file.name, RS_OPEN_WRITE);
}

static void write_frame(builder *b, rs_slice records) {
    size_t size = RS_FRAME_HEADER + records.size;
    if (!has_room(&b->journal, size)) return;
    uint8_t *frame = malloc(size);
    rs_copy(frame + RS_FRAME_HEADER, records.data, records.size);
    fix_nodes_in_records(frame + RS_FRAME_HEADER, records.size);
    b->base = b->journal.offset;
    CHECK_OK(rs_journal_append(&b->journal, frame, size, false, &err), &err);
    free(frame);
}

static void add_node(builder *b, rs_slice node) {
    rs_put_bytes(&b->nodes, node.data, node.size);
    fix_node(b->nodes.data + b->nodes.size - node.size, node.size);
}

static void write_mark(const rs_journal *journal) {
    rs_status status =
        rs_journal_write_mark(&journal->file, &journal->header, journal->offset, &err);
    CHECKF(status == RS_OK || status == RS_CORRUPT, "%s", err.text); /* it may have been cut */
}

static rs_slice rest_of(rs_parser *in) {
    return rs_get_bytes(in, rs_parser_left(in));
}

static void take_step(builder *b, rs_parser in) {
    step kind = rs_get_byte(&in);
    if (kind == NODE) add_node(b, rest_of(&in));
    if (kind == FRAME) write_frame(b, rest_of(&in));
    if (kind == MARK && b->journal.file.dir) write_mark(&b->journal);

    uint16_t number = (uint16_t)rs_get_varint(&in);
    if (kind == SEGMENT) write_segment(b, number, rest_of(&in));
    if (kind == CHECKPOINT) write_checkpoint(b, number, rest_of(&in));
    if (kind == JOURNAL && number) begin_journal(b, number);
    if (!b->latest.dir) return;
    if (kind == CUT) CHECK_OK(rs_os_truncate(&b->latest, b->base + number, &err), &err);
    if (kind == OVERWRITE)
        CHECK_OK(rs_os_write(&b->latest, b->base + number, rest_of(&in), &err), &err);
}

static void write_store(rs_slice input) {
    builder b = {0};
    CHECK_OK(rs_os_make_dir(STORE, &(bool){0}, &err), &err);
    CHECK_OK(rs_os_open_dir(STORE, &b.dir, &err), &err);
    CHECK(rs_buf_reserve(&b.nodes, input.size));
    for (int steps = 0; input.size && steps < MOST_STEPS; steps++)
        take_step(&b, rs_parse(take_part(&input)));
    rs_os_close(&b.latest);
    rs_journal_close(&b.journal);
    rs_buf_free(&b.nodes);
    rs_os_close_dir(&b.dir);
}

/* ---- Samples: the steps that make a real store again, some with damage ---- */

static void put_step(rs_buf *out, step kind, rs_slice bytes) {
    rs_put_byte(out, kind);
    rs_put_bytes(out, bytes.data, bytes.size);
    end_part(out);
}

static void put_numbered_step(rs_buf *out, step kind, uint64_t number, rs_slice bytes) {
    rs_put_byte(out, kind);
    rs_put_varint(out, number);
    rs_put_bytes(out, bytes.data, bytes.size);
    end_part(out);
}

static void perhaps_put_damage(rs_buf *out, size_t size) {
    if (one_in(12))
        put_numbered_step(out, one_in(5) ? CUT : OVERWRITE, random_below(size), text("?"));
}

static void put_frame(rs_buf *out, rs_slice records) {
    put_step(out, FRAME, records);
    perhaps_put_damage(out, RS_FRAME_HEADER + records.size);
    if (one_in(6)) put_step(out, MARK, (rs_slice){0});
}

static void put_segment(rs_buf *out, const rs_segment *segment, rs_slice labels) {
    rs_parser in = rs_parse(labels), nodes = rs_parse(segment->map);
    rs_get_bytes(&nodes, RS_HEADER_SIZE);
    while (rs_parser_left(&in)) {
        rs_get_string(&in);
        for (uint64_t size; (size = rs_get_varint(&in));)
            put_step(out, NODE, rs_get_bytes(&nodes, size));
    }
    put_numbered_step(out, SEGMENT, segment->number, labels);
    perhaps_put_damage(out, segment->map.size + labels.size);
}

void fuzz_sample(rs_buf *out) {
    make_sample_store(one_in(3) ? 0 : random_below(24), 1 + random_below(one_in(2) ? 2 : 16));
    rs_dir dir;
    rs_remains remains = {0};
    CHECK_OK(rs_os_open_dir(SAMPLE_STORE, &dir, &err), &err);
    CHECK_OK(rs_remains_gather(&remains, &dir, &(rs_report){0}, NULL, &err), &err);
    const rs_found_segment *found = (const rs_found_segment *)remains.found.data;
    RS_EACH (rs_segment *, segment, &remains.segments)
        put_segment(out, *segment, rs_buf_slice(&found++->labels));

    const uint8_t *table = remains.content.data + RS_HEADER_SIZE + sizeof(uint64_t);
    rs_slice records = remains.copy.records;
    rs_slice body = {table, (size_t)(records.data + records.size - table)};
    if (!one_in(6)) put_numbered_step(out, CHECKPOINT, remains.first_journal, body);
    perhaps_put_damage(out, 2 * remains.copy.size);
    put_numbered_step(out, JOURNAL, remains.first_journal, (rs_slice){0});
    put_sample_frames(out, put_frame);
    if (one_in(4)) put_numbered_step(out, JOURNAL, remains.first_journal + 9, (rs_slice){0});
    if (one_in(2)) put_step(out, MARK, (rs_slice){0});
    rs_remains_free(&remains);
    rs_os_close_dir(&dir);
}

/* ---- Reading the files ---- */

typedef struct {
    rs_status opened, read;
    uint64_t digest, entries;
} outcome;

static outcome recover(const char *path) {
    outcome got = {.read = RS_CORRUPT};
    rs_dir dir;
    rs_shared shared = {0};
    rs_replica replica = {0};
    rs_error notice;
    CHECK_OK(rs_os_open_dir(path, &dir, &err), &err);
    got.opened = rs_recover(&dir, &shared, &replica, &notice, &err);
    CHECKF(got.opened == RS_OK || got.opened == RS_CORRUPT, "%s", err.text);
    if (got.opened == RS_OK) {
        const rs_radix *streams = &replica.state->streams;
        CHECK_OK(rs_state_check(replica.state, &err), &err);
        got.read = rs_state_digest(replica.state, &got.digest, &err);
        CHECKF(got.read == RS_OK || got.read == RS_CORRUPT, "%s", err.text);
        RS_EACH_NAMED (const rs_stream, stream, streams) got.entries += stream->log.length;
    }
    rs_replica_free(&replica);
    rs_os_close_dir(&dir);
    return got;
}

static void check_store(void) {
    rs_report report = {0};
    rs_status status = rs_check(STORE, SALVAGE, &report, NULL, &err);
    CHECKF(status == RS_OK || strstr(err.text, "there is no store"), "%s", err.text);
    if (status == RS_OK) {
        outcome salvage = recover(SALVAGE);
        CHECK_OK(salvage.read, &err);
        CHECK(salvage.entries == report.entries);

        outcome first = recover(STORE);
        if (!report.damage.size && !report.unsynced_hole) {
            CHECK_OK(first.read, &err);
            CHECK(first.entries == report.entries);
        }
        outcome second = recover(STORE);
        CHECK(first.opened == second.opened && first.digest == second.digest);
    }
    rs_report_free(&report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    remove_store(STORE);
    remove_store(SALVAGE);
    write_store((rs_slice){data, size});
    check_store();
    return 0;
}
