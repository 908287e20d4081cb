/* Code that differs from one CPU to the next gives the same answers on all. */
#include "base/cpu.h"
#include "base/os.h"
#include "codec/bitpack.h"
#include "harness.h"

static void remembered_millisecond_is_never_stale(void) {
    rs_clock clock = {0};
    for (int64_t start = rs_os_steady_us(); rs_os_steady_us() - start < 100000;) {
        int64_t before = rs_os_now_ms(), remembered = rs_clock_ms(&clock), after = rs_os_now_ms();
        if (after < before) continue; /* the system's clock was set back */
        CHECKF(before <= remembered && remembered <= after, "off by %" PRId64 " ms",
               remembered - before);
    }
}

enum { MOST_WORDS = 70 };

static void bounds_are_the_least_and_the_most(void) {
    int64_t values[MOST_WORDS], least = INT64_MAX, most = INT64_MIN;
    for (uint32_t count = 1; count <= MOST_WORDS; count++) {
        int64_t value = values[count - 1] = (int64_t)random_u64();
        least = RS_MIN(least, value);
        most = RS_MAX(most, value);
        rs_bounds bounds = rs_bounds_of(values, count);
        CHECKF(bounds.least == least && bounds.most == most, "%u values", count);
    }
}

static void check_packing(unsigned width, uint32_t count) {
    rs_window window = {random_u64(), width};
    uint64_t words[MOST_WORDS], read[MOST_WORDS];
    for (uint32_t i = 0; i < count; i++)
        words[i] = window.base + (random_u64() & rs_width_mask(width));
    rs_buf bytes = {0};
    rs_packed_put_window(&bytes, words, count, window);
    CHECK(rs_buf_reserve(&bytes, RS_PACKED_SLACK));

    rs_parser in = rs_parse((rs_slice){bytes.data, bytes.size});
    rs_packed packed;
    rs_packed_open(&in, count, &packed);
    CHECK(!in.failed);
    rs_packed_read(&packed, 0, count, read);
    for (uint32_t i = 0; i < count; i++)
        CHECKF(read[i] == words[i] && rs_packed_get(&packed, i) == words[i], "width %u", width);
    rs_buf_free(&bytes);
}

static void packed_words_read_back_at_any_width(void) {
    for (unsigned bits = 0; bits <= 64; bits++)
        for (uint32_t count = 1; count <= MOST_WORDS; count++)
            check_packing(rs_packed_width(bits), count);
}

int main(void) {
    RUN(remembered_millisecond_is_never_stale);
    RUN(bounds_are_the_least_and_the_most);
    RUN(packed_words_read_back_at_any_width);
#ifdef __x86_64__
    fprintf(stderr, "that was %s AVX2; now the baseline\n", rs_cpu_has_avx2 ? "with" : "without");
    rs_cpu_has_avx2 = false;
    RUN(bounds_are_the_least_and_the_most);
    RUN(packed_words_read_back_at_any_width);
#endif
}
