/* progress.h: how long work shows how far it has come, and is told to stop. */
#ifndef RS_PROGRESS_H
#define RS_PROGRESS_H

#include "base/status.h"

typedef struct rs_progress {
    /* Called now and then with no lock held. False stops the work, which then returns RS_BUSY. */
    bool (*proceed)(struct rs_progress *progress);
    uint64_t done, total; /* bytes; the total grows as more work is found */
    uint64_t shown;       /* private */
} rs_progress;

/* Accepts NULL. */
RS_MUST_CHECK static inline rs_status rs_progress_add(rs_progress *progress, uint64_t bytes) {
    enum { STEP = 256 << 10 };
    if (!progress || (progress->done += bytes) - progress->shown < STEP) return RS_OK;
    progress->shown = progress->done;
    return progress->proceed(progress) ? RS_OK : RS_BUSY;
}

#endif
