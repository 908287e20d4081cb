/* A short run of the fuzz target for files, and the promises that longer runs have seen broken. */
#include "../fuzz/fuzz_store.c"
#include "../fuzz/replay.h"

enum { SEGMENT_NUMBER = 2 };
static const rs_limits BYTE_LIMIT = {RS_NO_LIMIT, RS_NO_LIMIT, 1000, RS_UNACKED_KEEP};

static void test_samples_and_their_mutations(void) {
    try_samples(30, 8);
}

/* A node of one entry, which is wrong about its size by `error`. */
static rs_buf make_node(uint32_t error, rs_sealed_info *info) {
    rs_buf node = {0};
    rs_sealer *sealer = rs_sealer_new();
    CHECK_OK(rs_seal(sealer, &(rs_row){{5, 0}, text("\1\1n"), text("\1v")}, 1, &node, &err), &err);
    rs_sealer_free(sealer);
    uint8_t *raw_bytes = node.data + node.size - 8;
    rs_store32(raw_bytes, rs_load32(raw_bytes) + error);
    fix_node(node.data, node.size);
    CHECK_OK(rs_sealed_verify(rs_buf_slice(&node), info, &err), &err);
    return node;
}

/* The start of a checkpoint that lists one segment, and has a stream in focus. */
static void put_listing(rs_buf *body, uint64_t segment_size) {
    rs_put_varint(body, 1);
    rs_put_varint(body, SEGMENT_NUMBER);
    rs_put_varint(body, segment_size);
    rs_record_text(body, RS_NEW_STREAM, text("s"));
}

/* Ends the input with that checkpoint and an empty journal, tries it, and frees both. */
static void try_checkpoint(rs_buf *input, rs_buf *body) {
    put_numbered_step(input, CHECKPOINT, 1, rs_buf_slice(body));
    put_numbered_step(input, JOURNAL, 1, (rs_slice){0});
    try_input(rs_buf_slice(input));
    rs_buf_free(body);
    rs_buf_free(input);
}

static void test_a_node_of_another_size_than_is_said_counts_as_damage(void) {
    for (uint32_t in_node = 0; in_node < 2; in_node++) {
        rs_block block = {.is_sealed = true};
        rs_buf input = {0}, body = {0}, node = make_node(in_node, &block.sealed.info);
        block.sealed.info.raw_bytes += !in_node;
        block.sealed.bytes = rs_buf_slice(&node);
        CHECK(rs_block_verify(&block, &err) == (in_node ? RS_OK : RS_CORRUPT));
        put_step(&input, NODE, block.sealed.bytes);
        put_numbered_step(&input, SEGMENT, SEGMENT_NUMBER, (rs_slice){0});
        put_listing(&body, RS_HEADER_SIZE + node.size);
        rs_node mapped = {.block = &block, .live = rs_all_live(&block.sealed.info)};
        rs_record_map_node(&body, &mapped, (rs_location){0, RS_HEADER_SIZE});
        rs_record_set_retention(&body, &BYTE_LIMIT);
        try_checkpoint(&input, &body);
        rs_buf_free(&node);
    }
}

static void test_a_checkpoint_cannot_have_a_node_read_before_it_is_checked(void) {
    rs_buf input = {0}, body = {0};
    put_listing(&body, 1 << 20);
    rs_record_set_retention(&body, &BYTE_LIMIT);
    rs_sealed_info info = {2, {5, 0}, {6, 0}, 4};
    rs_block block = {.is_sealed = true, .sealed = {.bytes.size = 100, .info = info}};
    rs_node half_live = {.block = &block, .live = {info.last, info.last, NULL, 1, 2, 1}};
    rs_record_map_node(&body, &half_live, (rs_location){0, 1 << 19});
    try_checkpoint(&input, &body);
}

static void test_a_segment_of_any_listed_size_counts_as_damage(void) {
    for (unsigned bits = 33; bits < 64; bits += 15) {
        rs_buf input = {0}, body = {0};
        put_listing(&body, 1ull << bits);
        try_checkpoint(&input, &body);
    }
}

static void test_a_checkpoint_that_names_no_journal_counts_as_damage(void) {
    rs_buf input = {0};
    put_numbered_step(&input, CHECKPOINT, 0, (rs_slice){(const uint8_t[]){0}, 1});
    put_numbered_step(&input, JOURNAL, 1, (rs_slice){0});
    try_input(rs_buf_slice(&input));
    rs_buf_free(&input);
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    RUN(test_a_node_of_another_size_than_is_said_counts_as_damage);
    RUN(test_a_checkpoint_cannot_have_a_node_read_before_it_is_checked);
    RUN(test_a_segment_of_any_listed_size_counts_as_damage);
    RUN(test_a_checkpoint_that_names_no_journal_counts_as_damage);
    return 0;
}
