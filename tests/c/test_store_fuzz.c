/* A short run of the fuzz target for files, and the promises that longer runs have seen broken. */
#include "../fuzz/fuzz_store.c"
#include "../fuzz/replay.h"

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

/* A store of that node, whose checkpoint maps it as `info` after the records `before`. */
static void try_store_of(rs_slice node, rs_sealed_info info, rs_slice before, rs_slice after) {
    rs_buf input = {0}, body = {0};
    put_step(&input, NODE, node);
    put_numbered_step(&input, SEGMENT, 2, (rs_slice){0});
    rs_put_varint(&body, 1);
    rs_put_varint(&body, 2);
    rs_put_varint(&body, RS_HEADER_SIZE + node.size);
    rs_record_text(&body, RS_NEW_STREAM, text("s"));
    rs_put_bytes(&body, before.data, before.size);
    rs_block block = {.is_sealed = true, .sealed = {.bytes = node, .info = info}};
    rs_node mapped = {.block = &block, .live = rs_all_live(&info)};
    rs_record_map_node(&body, &mapped, (rs_location){0, RS_HEADER_SIZE});
    rs_put_bytes(&body, after.data, after.size);
    put_numbered_step(&input, CHECKPOINT, 1, rs_buf_slice(&body));
    put_numbered_step(&input, JOURNAL, 1, (rs_slice){0});
    try_input(rs_buf_slice(&input));
    rs_buf_free(&body);
    rs_buf_free(&input);
}

static void test_a_node_of_another_size_than_is_said_counts_as_damage(void) {
    rs_buf limit = {0};
    rs_record_set_retention(&limit, &(rs_limits){RS_NO_LIMIT, RS_NO_LIMIT, 1000, RS_UNACKED_KEEP});
    for (uint32_t in_node = 0; in_node < 2; in_node++) {
        rs_sealed_info info;
        rs_buf node = make_node(in_node, &info);
        info.raw_bytes += !in_node;
        try_store_of(rs_buf_slice(&node), info, (rs_slice){0}, rs_buf_slice(&limit));
        rs_buf_free(&node);
    }
    rs_buf_free(&limit);
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    RUN(test_a_node_of_another_size_than_is_said_counts_as_damage);
    return 0;
}
