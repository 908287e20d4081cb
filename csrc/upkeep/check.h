/* check.h: verifies a store's files, and salvages what is readable. */
#ifndef RS_CHECK_H
#define RS_CHECK_H

#include "base/progress.h"
#include "upkeep/report.h"

/* Replays the store at `path`, going on past damage, decodes every entry, and fills an empty
 * report, which the caller frees even on failure. The store is not changed, and may be in use.
 * Unless `destination` is NULL, what is readable becomes a new store there (see backup.h).
 *
 * Damage is no failure. `progress` may be NULL. */
RS_MUST_CHECK rs_status rs_check(const char *path, const char *destination, rs_report *report,
                                 rs_progress *progress, rs_error *err);

#endif
