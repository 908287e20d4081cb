/* Fails unless the stores given as arguments use, between them, every record and every encoding. */
#include "codec/unpack.h"
#include "harness.h"
#include "state/apply.h"
#include "upkeep/remains.h"

// clang-format off
#define FEATURES(X) \
    X(closing_frame) X(whole_node) X(trimmed_node) X(node_with_tombstones) \
    X(several_shapes) X(consecutive_ids) X(generated_ids) X(given_ids) \
    X(equal_ints) X(plain_ints) X(stepped_ints) X(delta_ints) \
    X(patched_ints) X(widest_ints) X(plain_text) X(compressed_text) \
    X(text_in_pieces) X(affixes) X(one_scale) X(several_scales) \
    X(odd_values)
// clang-format on
#define AS_MEMBER(name) bool name;
#define AS_CHECK(name) CHECKF(seen.name, "%s", "no store has it");

static struct {
    FEATURES(AS_MEMBER)
    bool records[RS_RECORD_TYPES], columns[2][RS_COLUMN_PATTERN + 1]; /* outermost, and inner */
} seen;

static rs_error err;
#define MUST(call) CHECKF((call) == RS_OK, "%s", err.text)

static void note_ints(const rs_ints *ints) {
    bool vary = ints->least != ints->most;
    seen.equal_ints |= !vary;
    seen.plain_ints |= vary && !ints->deltas;
    seen.stepped_ints |= ints->step > 1;
    seen.delta_ints |= ints->deltas;
    seen.patched_ints |= ints->patch_count > 0;
    seen.widest_ints |= ints->terms.width == 64;
}

static void note_column(const rs_column *column, rs_decoder *decoder, bool is_inner) {
    seen.columns[is_inner][column->kind] = true;
    if (column->kind == RS_COLUMN_TEXT) {
        decoder->has_decompressed = false;
        CHECK(rs_text_load(column->text, decoder, 0, column->text->count));
        *(decoder->has_decompressed ? &seen.compressed_text : &seen.plain_text) = true;
        seen.text_in_pieces |= column->text->count > 1u << column->text->shift;
    } else if (column->kind == RS_COLUMN_DECIMAL) {
        const rs_decimals *decimals = column->decimals;
        note_ints(&decimals->mantissas);
        seen.affixes |= decimals->style.prefix.size && decimals->style.suffix.size;
        seen.one_scale |= rs_decimals_scale(decimals) > 0;
        seen.several_scales |= rs_decimals_scale(decimals) < 0;
        seen.odd_values |= column->inner != NULL;
    }
    if (column->inner) note_column(column->inner, decoder, true);
}

static void note_node(const rs_node *node) {
    const rs_live *live = &node->live;
    seen.whole_node |= live->count == node->block->sealed.info.count;
    seen.trimmed_node |= live->head && !live->dead;
    seen.node_with_tombstones |= live->dead != NULL;

    rs_unpacker *unpacker = rs_unpacker_new();
    MUST(rs_unpacker_open(unpacker, node->block->sealed.bytes, &err));
    const rs_ids *ids = &rs_unpacker_envelope(unpacker)->ids;
    note_ints(&ids->gaps);
    bool skips = ids->skips.least || ids->skips.most;
    *(skips            ? &seen.given_ids
      : ids->gaps.most ? &seen.generated_ids
                       : &seen.consecutive_ids) = true;
    for (uint32_t i = 0; i < rs_unpacker_column_count(unpacker); i++) {
        uint16_t holders[RS_NODE_ENTRIES];
        uint32_t count;
        MUST(rs_unpacker_holders(unpacker, i, holders, &count, &err));
        seen.several_shapes |= count < ids->count;
        rs_column *column;
        MUST(rs_unpacker_column(unpacker, i, &column, &err));
        note_column(column, rs_unpacker_decoder(unpacker), false);
    }
    rs_unpacker_free(unpacker);
}

static void note_records(rs_state *state, rs_slice records, const rs_segments *segments) {
    for (rs_parser in = rs_parse(records); rs_parser_left(&in);) {
        rs_record_type type = *in.next;
        MUST(rs_apply_one(state, &in, segments, &err));
        seen.records[type] = true;
        if (type == RS_MAP_NODE || type == RS_ADD_NODE) note_node(state->focus.stream->log.tail);
    }
}

static void note_store(const char *path) {
    rs_dir dir;
    rs_remains remains = {0};
    rs_report report = {0};
    MUST(rs_os_open_dir(path, &dir, &err));
    MUST(rs_remains_gather(&remains, &dir, &report, NULL, &err));
    CHECK(!report.damage.size);
    rs_state *state = rs_state_new();
    note_records(state, remains.copy.records,
                 &(rs_segments){(rs_segment **)remains.segments.data,
                                RS_COUNT(&remains.segments, rs_segment *)});
    RS_EACH (rs_found_journal, found, &remains.journals) {
        for (rs_frame frame; rs_journal_read(&found->journal, UINT64_MAX, &frame);) {
            seen.closing_frame |= frame.next_journal != 0;
            note_records(state, frame.records, NULL);
        }
    }
    rs_state_free(state);
    rs_remains_free(&remains);
    rs_report_free(&report);
    rs_os_close_dir(&dir);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) note_store(argv[i]);
    for (int type = 1; type < RS_RECORD_TYPES; type++)
        CHECKF(seen.records[type], "no record of type %d", type);
    for (int kind = 0; kind <= RS_COLUMN_PATTERN; kind++)
        CHECKF(seen.columns[0][kind] && (seen.columns[1][kind] || kind == RS_COLUMN_DICTIONARY),
               "no outermost or no inner column of kind %d", kind);
    FEATURES(AS_CHECK)
    return 0;
}
