/* os.h: every call to the operating system that the core makes, threads aside.
 *
 * Linux has fast primitives and macOS has not. "Portable" mode uses only what both have: pwrite in
 * place of a writable mapping, polling in place of a futex, and writing zeros in place of
 * fallocate. It is always on elsewhere, and on Linux if RSTREAM_PORTABLE=1. Processes in different
 * modes can share a store.
 *
 * Failures are RS_FULL for lack of space, RS_MISSING for no such file, and otherwise RS_IO. */
#ifndef RS_OS_H
#define RS_OS_H

#include <stdatomic.h>

#include "base/bytes.h"

bool rs_os_portable(void);

/* ---- Time and waiting ---- */

int64_t rs_os_now_ms(void);    /* Unix time */
int64_t rs_os_steady_us(void); /* never steps; the same in every process */
void rs_os_sleep_us(int64_t microseconds);

/* Reading the time is a sixth of an append, and reading the CPU's counter costs half as much. So
 * the millisecond is remembered for as long as the counter shows that it cannot have ended.
 * All zeros is ready for use. For one thread at a time. */
typedef struct {
    int64_t ms;
    uint64_t read_at, lasts; /* in ticks */
} rs_clock;

static inline uint64_t rs_os_ticks(void) {
    uint64_t ticks = 0;
#if defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#elif defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#endif
    return ticks;
}

int64_t rs_os_read_clock(rs_clock *clock);

/* The same as rs_os_now_ms(). */
static inline int64_t rs_clock_ms(rs_clock *clock) {
    return rs_os_ticks() - clock->read_at < clock->lasts ? clock->ms : rs_os_read_clock(clock);
}

/* Sleeps while `*word` is `expected`, for at most the time given. May return early. */
void rs_os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t microseconds);
void rs_os_wake(_Atomic uint32_t *word, int most);

/* One turn of a spin loop. */
static inline void rs_os_relax(void) {
#if defined(__aarch64__)
    __asm__ volatile("isb");
#elif defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

uint64_t rs_os_random(void);

/* Gives freed heap memory back to the system, where the allocator has to be asked. */
void rs_os_trim_heap(void);

/* A hint that memory is about to be filled, which takes far fewer faults in huge pages. */
enum { RS_HUGE_PAGE = 2 << 20 };
void rs_os_prefer_huge_pages(void *memory, size_t size); /* both are multiples of that */

/* The same hint for less memory: one call maps its pages, at a fraction of the cost of faults. */
void rs_os_populate(void *memory, size_t size);

/* ---- Directories ---- */

/* Files are opened relative to `fd`, so a change of working directory does no harm. */
typedef struct {
    int fd;
    char *path;              /* for messages */
    unsigned mode;           /* of new files: as wide as the directory's own rights */
    bool allocation_is_sure; /* space once allocated can be written without failing */
    bool reading_allocates;  /* a hole takes space as soon as it is read through a mapping */
    bool is_local;           /* not on a network file system */
} rs_dir;

/* Creates the directory, private to its owner, if it is missing, which sets `*made`. */
RS_MUST_CHECK rs_status rs_os_make_dir(const char *path, bool *made, rs_error *err);
void rs_os_remove_dir(const char *path); /* if it is empty */
RS_MUST_CHECK rs_status rs_os_open_dir(const char *path, rs_dir *out, rs_error *err);
void rs_os_close_dir(rs_dir *dir); /* accepts a closed one */
RS_MUST_CHECK rs_status rs_os_sync_dir(const rs_dir *dir, rs_error *err);
RS_MUST_CHECK rs_status rs_os_sync_parent(const rs_dir *dir, rs_error *err);
RS_MUST_CHECK rs_status rs_os_list(const rs_dir *dir,
                                   void (*visit)(const char *name, void *context), void *context,
                                   rs_error *err);
RS_MUST_CHECK rs_status rs_os_rename(const rs_dir *dir, const char *from, const char *to,
                                     rs_error *err);
/* A file that stays is found again by the next checkpoint, so failure is not reported. */
void rs_os_remove(const rs_dir *dir, const char *name);

/* ---- Files ---- */

enum { RS_NAME_ROOM = 48 };

/* All zeros is a closed file. */
typedef struct {
    const rs_dir *dir; /* NULL if closed */
    int fd;
    char name[RS_NAME_ROOM];
} rs_file;

typedef enum {
    RS_OPEN_READ,
    RS_OPEN_WRITE,
    RS_OPEN_OR_CREATE,
    RS_OPEN_EMPTY,
    RS_OPEN_NEW, /* fails if the file exists */
} rs_open_mode;

RS_MUST_CHECK rs_status rs_os_open(const rs_dir *dir, const char *name, rs_open_mode mode,
                                   rs_file *out, rs_error *err);
void rs_os_close(rs_file *file); /* accepts a closed one */
RS_MUST_CHECK rs_status rs_os_size(const rs_file *file, uint64_t *out, rs_error *err);
/* RS_CORRUPT if the file ends first. */
RS_MUST_CHECK rs_status rs_os_read(const rs_file *file, uint64_t offset, void *to, size_t size,
                                   rs_error *err);
RS_MUST_CHECK rs_status rs_os_write(const rs_file *file, uint64_t offset, rs_slice bytes,
                                    rs_error *err);
/* Writes up to RS_MOST_PARTS slices end to end. */
enum { RS_MOST_PARTS = 64 };
RS_MUST_CHECK rs_status rs_os_write_parts(const rs_file *file, uint64_t offset,
                                          const rs_slice *parts, size_t count, rs_error *err);
RS_MUST_CHECK rs_status rs_os_write_zeros(const rs_file *file, uint64_t from, uint64_t to,
                                          rs_error *err);
/* Really allocates a range that holds no data, extending the file if need be. */
RS_MUST_CHECK rs_status rs_os_allocate(const rs_file *file, uint64_t from, uint64_t to,
                                       rs_error *err);
/* Allocates the runs of zeros that a tool which copied the file has left as holes. */
RS_MUST_CHECK rs_status rs_os_fill_holes(const rs_file *file, rs_error *err);
RS_MUST_CHECK rs_status rs_os_truncate(const rs_file *file, uint64_t size, rs_error *err);
/* Makes the content and size survive a power cut. */
RS_MUST_CHECK rs_status rs_os_sync(const rs_file *file, rs_error *err);
/* A hint that the file's first `size` bytes are final, and will soon be synced. */
void rs_os_start_sync(const rs_file *file, uint64_t size);

/* A shared mapping. It may reach beyond the file's end, where it must not be touched. */
RS_MUST_CHECK rs_status rs_os_map(const rs_file *file, size_t size, bool writable, uint8_t **out,
                                  rs_error *err);
void rs_os_unmap(const void *map, size_t size); /* accepts NULL */
/* A hint that these pages of a writable mapping are about to be written. */
void rs_os_prefault(void *from, size_t size);

/* ---- Locks on single bytes, held by the open file and ended by its last close ---- */

/* RS_BUSY, without waiting, if another open file holds it. */
RS_MUST_CHECK rs_status rs_os_lock(const rs_file *file, uint64_t byte, rs_error *err);
void rs_os_unlock(const rs_file *file, uint64_t byte);
/* Whether another open file holds any byte of the range. */
RS_MUST_CHECK rs_status rs_os_is_locked(const rs_file *file, uint64_t from, uint64_t to, bool *out,
                                        rs_error *err);

/* Reports damage at a place in a file. Returns RS_CORRUPT. */
RS_COLD rs_status rs_os_damage(const rs_file *file, uint64_t offset, const char *reason,
                               rs_error *err);

#endif
