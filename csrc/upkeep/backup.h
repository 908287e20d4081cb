/* backup.h: makes a new store of a state that nobody else is using.
 *
 * The new store has an identity of its own, only sealed nodes and no dead space. Its checkpoint
 * gets its name last, so whatever a crash leaves of it is refused, and never opens as less. */
#ifndef RS_BACKUP_H
#define RS_BACKUP_H

#include "base/os.h"
#include "base/progress.h"
#include "state/state.h"

/* A state with the same content, which shares the entries' blocks. It takes time in proportion to
 * the nodes and to the pending and delayed entries. */
RS_MUST_CHECK rs_status rs_backup_snapshot(const rs_state *state, rs_state **out, rs_error *err);

/* All zeros is one that has not begun. */
typedef struct {
    const char *path; /* borrowed */
    rs_dir dir;
    bool made_dir, unfinished;
} rs_backup;

/* Claims a directory that is missing or empty. It may be on a network file system. */
RS_MUST_CHECK rs_status rs_backup_begin(rs_backup *backup, const char *path, rs_error *err);

/* Seals the state's nodes, verifies them, and writes them. On success the store is durable. */
RS_MUST_CHECK rs_status rs_backup_write(rs_backup *backup, rs_state *state, rs_progress *progress,
                                        rs_error *err);

/* Follows any outcome of the two above. Unless the store was written, it removes what was made. */
void rs_backup_end(rs_backup *backup);

#endif
