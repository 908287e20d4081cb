/* status.h: how the core reports failure, and the compiler attributes that it uses.
 *
 * A function that can fail in several ways returns a status and describes it in an rs_error. One
 * that can only run out of memory returns false or NULL. */
#ifndef RS_STATUS_H
#define RS_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RS_MUST_CHECK __attribute__((warn_unused_result))
#define RS_INLINE static inline __attribute__((always_inline))
#define RS_COLD __attribute__((cold))
#define RS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RS_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The struct of `type` whose `member` is at `pointer`. */
#define RS_CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

typedef enum {
    RS_OK = 0,
    RS_REFUSED, /* a command's own error, in Redis's words */
    RS_INVALID, /* a caller's data is of the wrong kind, or past a limit */
    RS_NOMEM,
    RS_IO,
    RS_FULL,    /* no space on the disk */
    RS_MISSING, /* no such file */
    RS_CORRUPT,
    RS_CLOSED,
    /* The rest steer a call and never reach a user. They come without a text. */
    RS_BUSY,      /* it would have to wait, or has waited for as long as it may */
    RS_NEED_LOCK, /* a call that began as a reader has to run again as a writer */
    RS_BLOCKED,   /* a blocking read has nothing to return yet */
} rs_status;

typedef struct {
    int os_error;  /* errno, or 0 */
    int advice_at; /* where the text goes on to say what to do about damage, or 0 */
    char text[1024];
} rs_error;

/* Describes a failure in `err` and returns `status`. */
RS_COLD __attribute__((format(printf, 3, 4))) rs_status rs_fail(rs_error *err, rs_status status,
                                                                const char *format, ...);
RS_COLD rs_status rs_no_memory(rs_error *err);

/* Reports damage at a place in a file, as RS_CORRUPT. `reason` may be `err`'s own text. */
RS_COLD rs_status rs_damage(rs_error *err, const char *path, uint64_t offset, const char *reason);

/* Adds to the text what to do about a damaged store, and returns `status`. */
RS_COLD rs_status rs_advise_salvage(rs_error *err, rs_status status, const char *store, int size);

/* Returns from the calling function unless `call` succeeds. Only where nothing needs cleaning. */
#define RS_TRY(call)                                                                               \
    do {                                                                                           \
        rs_status tried_ = (call);                                                                 \
        if (RS_UNLIKELY(tried_ != RS_OK)) return tried_;                                           \
    } while (0)

/* For our own bugs, never for bad bytes. Active in test builds only: the process is the user's. */
#ifdef RS_DEBUG
#define RS_ASSERT(condition) ((condition) ? (void)0 : __builtin_trap())
#else
#define RS_ASSERT(condition) ((void)sizeof(condition))
#endif

#endif
