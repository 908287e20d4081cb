/* Effect records. An input is parts (see parts.h), between which records are taken to be missing.
 *
 * They are applied strictly, as recovery does, and leniently, as a salvage does. Beyond what the
 * sanitizers see, a state that is accepted
 *
 *   - has every invariant, also after its timers have run;
 *   - is rebuilt exactly by its snapshot, and has the same content once its nodes are sealed. */
#include "checksums.h"
#include "disk/save.h"
#include "parts.h"
#include "sample_store.h"
#include "state/snapshot.h"
#include "target.h"
#include "upkeep/mend.h"

static rs_error err;

static void put_frame(rs_buf *out, rs_slice records) {
    if (one_in(20))
        end_part(out);
    else
        rs_put_bytes(out, records.data, records.size);
}

void fuzz_sample(rs_buf *out) {
    make_sample_store(0, 1 + random_below(24));
    put_sample_frames(out, put_frame);
}

static rs_status store_node(void *nodes, const rs_stream *stream, rs_block *block, rs_location *out,
                            rs_error *unused) {
    (void)stream, (void)unused;
    *out = (rs_location){0, ((rs_buf *)nodes)->size};
    rs_put_bytes(nodes, block->sealed.bytes.data, block->sealed.bytes.size);
    return RS_OK;
}

static void check_content(rs_state *state, uint64_t expected) {
    uint64_t digest;
    CHECK_OK(rs_state_check(state, &err), &err);
    CHECK_OK(rs_state_digest(state, &digest, &err), &err);
    CHECK(digest == expected);
}

static void check_snapshot(const rs_state *state, uint64_t digest) {
    rs_buf nodes = {0}, records = {0};
    CHECK_OK(rs_snapshot(state, store_node, &nodes, &records, &err), &err);
    rs_segment *segment = calloc(1, sizeof *segment + 1);
    *segment = (rs_segment){.references = 1, .map = rs_buf_slice(&nodes)};
    rs_state *copy = rs_state_new();
    CHECK_OK(rs_apply(copy, rs_buf_slice(&records), &(rs_segments){&segment, 1}, &err), &err);
    check_content(copy, digest);
    rs_state_free(copy);
    CHECK(segment->references == 1);
    free(segment);
    rs_buf_free(&nodes);
    rs_buf_free(&records);
}

static void check_timers(rs_state *state) {
    rs_txn txn = {.state = state, .err = &err, .now = 10000000005000, .writer = true};
    CHECK_OK(rs_timers_run(&txn), &err);
    CHECK_OK(rs_state_check(state, &err), &err);
    rs_buf_free(&txn.frame);
}

static void check_accepted(rs_state *state) {
    CHECK_OK(rs_state_check(state, &err), &err);
    uint64_t digest;
    rs_status status = rs_state_digest(state, &digest, &err);
    if (status == RS_CORRUPT) return; /* a node is decoded only when it is read */
    CHECK_OK(status, &err);
    check_snapshot(state, digest);
    CHECK_OK(rs_save_seal(state, RS_SAVE_TIDILY, &err), &err);
    check_content(state, digest);
    check_timers(state);
}

static bool is_accepted(rs_status status) {
    CHECKF(status == RS_OK || status == RS_INVALID || status == RS_CORRUPT, "%s", err.text);
    return status == RS_OK;
}

static void apply_strictly(rs_slice input) {
    rs_state *state = rs_state_new();
    if (is_accepted(rs_apply(state, take_part(&input), NULL, &err))) check_accepted(state);
    rs_state_free(state);
}

static void apply_leniently(rs_slice input) {
    rs_report report = {0};
    rs_mender mender = {.state = rs_state_new(), .report = &report};
    while (input.size) {
        rs_parser in = rs_parse(take_part(&input));
        while (rs_parser_left(&in) && is_accepted(rs_mend_apply(&mender, &in, NULL, &err))) {
        }
        rs_mend_break(&mender);
    }
    rs_mend_finish(&mender);
    RS_EACH (const rs_span, span, &report.lost) CHECK(!rs_id_less(span->last, span->first));
    check_accepted(mender.state);
    rs_state_free(mender.state);
    rs_report_free(&report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    uint8_t *records = memcpy(malloc(size), data, size);
    fix_nodes_in_records(records, size);
    apply_strictly((rs_slice){records, size});
    apply_leniently((rs_slice){records, size});
    free(records);
    return 0;
}
