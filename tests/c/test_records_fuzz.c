/* A short run of the fuzz target for records, and the promises that longer runs have seen broken.
 */
#include "../fuzz/fuzz_records.c"
#include "../fuzz/replay.h"

static void test_samples_and_their_mutations(void) {
    try_samples(40, 15);
}

/* A stream with an entry, a consumer and a receipt, beside one whose key is empty. */
static rs_buf make_prelude(void) {
    rs_buf out = {0};
    rs_record_text(&out, RS_NEW_STREAM, text(""));
    rs_record_text(&out, RS_NEW_STREAM, text("s"));
    rs_record_text(&out, RS_USE_NAMES, text("\1\1n"));
    rs_record_numbers(&out, RS_ADD, 5, 0);
    rs_put_string(&out, text("v"));
    rs_record_idmp_remember(&out, text("p"), text("x"), (rs_id){5, 0});
    rs_record_new_group(&out, text("g"), RS_ID_MIN, 0);
    rs_record_new_consumer(&out, text("ann"), 7, 7);
    return out;
}

static void check_refusal_changes_nothing(rs_slice prelude, rs_slice record) {
    rs_state *state = rs_state_new();
    uint64_t digest;
    CHECK_OK(rs_apply(state, prelude, NULL, &err), &err);
    CHECK_OK(rs_state_digest(state, &digest, &err), &err);
    rs_parser in = rs_parse(record);
    if (rs_apply_one(state, &in, NULL, &err) == RS_INVALID) check_content(state, digest);
    rs_state_free(state);
}

static void test_a_refused_record_changes_nothing(void) {
    static const uint64_t OPERANDS[] = {1, 9, 1ull << 40, UINT64_MAX};
    rs_buf prelude = make_prelude(), record = {0};
    for (uint8_t type = 1; type < RS_RECORD_TYPES; type++) {
        for (int round = 0; round < 12; round++) {
            rs_buf_reset(&record);
            rs_put_byte(&record, type);
            for (int operands = 0; operands < 4; operands++) { /* too few for a run of IDs */
                check_refusal_changes_nothing(rs_buf_slice(&prelude), rs_buf_slice(&record));
                rs_put_varint(&record, OPERANDS[random_below(COUNT_OF(OPERANDS))]);
            }
        }
    }
    rs_buf_free(&record);
    rs_buf_free(&prelude);
}

static void test_a_salvage_prepares_nothing_for_a_record_that_is_cut_short(void) {
    rs_buf prelude = make_prelude();
    for (uint8_t type = 1; type < RS_RECORD_TYPES; type++) {
        rs_report report = {.history_broken = true};
        rs_mender mender = {.state = rs_state_new(), .report = &report};
        uint64_t digest;
        CHECK_OK(rs_apply(mender.state, rs_buf_slice(&prelude), NULL, &err), &err);
        CHECK_OK(rs_state_digest(mender.state, &digest, &err), &err);
        rs_parser in = rs_parse((rs_slice){&type, 1});
        if (rs_mend_apply(&mender, &in, NULL, &err) != RS_OK) check_content(mender.state, digest);
        rs_mend_finish(&mender);
        rs_state_free(mender.state);
        rs_report_free(&report);
    }
    rs_buf_free(&prelude);
}

static void test_a_snapshot_keeps_any_counts_of_receipts(void) {
    rs_buf records = make_prelude();
    rs_record_numbers(&records, RS_IDMP_COUNTS, 0, 0);
    try_input(rs_buf_slice(&records));
    rs_buf_free(&records);
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    RUN(test_a_refused_record_changes_nothing);
    RUN(test_a_salvage_prepares_nothing_for_a_record_that_is_cut_short);
    RUN(test_a_snapshot_keeps_any_counts_of_receipts);
    return 0;
}
