/* The shelf keeps what random reads come back to, within its budget, and nothing of a scan. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "node/reader.h"

enum { NODES = 400, VALUE_SIZE = 150, PASSING_NODES = 4, BUDGET = 32 << 20 };

static rs_block *blocks[NODES];
static rs_reader reader;
static rs_error err;

static void value_of(uint32_t index, char text[VALUE_SIZE + 1]) {
    snprintf(text, VALUE_SIZE + 1, "%-*x", VALUE_SIZE, index * 0x9e3779b9u);
}

static void make_blocks(void) {
    static uint8_t values[RS_NODE_ENTRIES][2 + VALUE_SIZE];
    static rs_row rows[RS_NODE_ENTRIES];
    for (uint32_t i = 0; i < RS_NODE_ENTRIES; i++) {
        char text[VALUE_SIZE + 1];
        value_of(i, text);
        rs_write_string(values[i], (rs_slice){(uint8_t *)text, VALUE_SIZE});
        rows[i] = (rs_row){{1, i}, {(const uint8_t *)"\1\1f", 3}, {values[i], sizeof values[i]}};
    }
    rs_sealer *sealer = rs_sealer_new();
    rs_buf node = {0};
    CHECK(rs_seal(sealer, rows, RS_NODE_ENTRIES, &node, &err) == RS_OK);
    for (size_t i = 0; i < NODES; i++)
        CHECK(rs_block_copy_sealed(rs_buf_slice(&node), &blocks[i], &err) == RS_OK);
    rs_buf_free(&node);
    rs_sealer_free(sealer);
}

static void read_entry(rs_block *block, uint32_t index) {
    rs_entry entry;
    char text[VALUE_SIZE + 1];
    value_of(index, text);
    CHECK(rs_reader_entry(&reader, block, index, &entry, &err) == RS_OK);
    CHECK(rs_slice_equal(entry.values[0], (rs_slice){(uint8_t *)text, VALUE_SIZE}));
    rs_reader_rest(&reader);
}

static size_t count_open(size_t *bytes) {
    size_t count = *bytes = 0;
    for (size_t i = 0; i < NODES; i++) {
        const rs_open_node *node = blocks[i]->sealed.shelved;
        count += node != NULL;
        if (node) *bytes += rs_unpacker_memory(node->unpacker);
    }
    return count;
}

static void scan(size_t first_block) {
    for (size_t i = first_block; i < NODES; i++)
        for (uint32_t index = 0; index < RS_NODE_ENTRIES; index += 93) read_entry(blocks[i], index);
}

static void test_scan_keeps_only_its_last_nodes(void) {
    scan(0);
    CHECK(count_open(&(size_t){0}) == PASSING_NODES);
}

static void test_one_entry_costs_one_piece_and_its_node_outlasts_a_scan(void) {
    read_entry(blocks[0], 500);
    scan(1);
    CHECK(blocks[0]->sealed.shelved);
    CHECK(rs_unpacker_memory(blocks[0]->sealed.shelved->unpacker) <
          RS_NODE_ENTRIES * VALUE_SIZE / 3);
}

static void test_random_reads_stay_within_the_budget(void) {
    for (size_t i = 0; i < NODES; i++)
        for (int n = 0; n < 100; n++)
            read_entry(blocks[i], 1 + (uint32_t)random_below(RS_NODE_ENTRIES - 2));
    size_t bytes, count = count_open(&bytes);
    CHECKF(count < NODES && bytes > BUDGET * 0.9 && bytes < BUDGET * 1.1, "%zu, %zu", count, bytes);
}

static _Atomic bool reading, done;

static void *read_until_done(void *unused) {
    reading = true;
    rs_reader own = {0};
    rs_entry entry;
    while (!done) {
        CHECK(rs_reader_entry(&own, blocks[0], 0, &entry, &(rs_error){0}) == RS_OK);
        rs_reader_rest(&own);
    }
    return unused;
}

static void test_child_that_is_forked_beside_a_reader_can_read(void) {
    enum { FORKS = 40, PATIENCE_SECONDS = 20 };
    read_entry(blocks[0], 0); /* so that the thread is never inside the allocator */
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, read_until_done, NULL) == 0);
    while (!reading) usleep(100); /* nor is it still starting */
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_SECONDS);
            read_entry(blocks[1], 0);
            _exit(0);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    done = true;
    CHECK(pthread_join(thread, NULL) == 0);
}

int main(void) {
    make_blocks();
    RUN(test_child_that_is_forked_beside_a_reader_can_read);
    RUN(test_scan_keeps_only_its_last_nodes);
    RUN(test_one_entry_costs_one_piece_and_its_node_outlasts_a_scan);
    RUN(test_random_reads_stay_within_the_budget);
    for (size_t i = 0; i < NODES; i++) rs_block_release(blocks[i]);
    rs_reader_close(&reader);
    return 0;
}
