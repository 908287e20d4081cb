/* remains.h: a store's files as they were at one moment, in whatever condition.
 *
 * Gathering them takes no lock and writes nothing, so it works on a store that is in use, that
 * would not open, or that lies on a read-only disk. The checkpoint and journals are read to the
 * heap and a node is read before its mapping is touched, so a bad sector is damage and no signal.
 */
#ifndef RS_REMAINS_H
#define RS_REMAINS_H

#include "base/progress.h"
#include "disk/checkpoint.h"
#include "disk/journal.h"
#include "upkeep/report.h"

typedef struct {
    rs_journal journal; /* whose `map` is on the heap */
    uint64_t mark;      /* 0 if neither is valid */
    /* What is wrong with its start, which counts only if the history leads to this journal. */
    rs_status status;
    rs_error fault;
} rs_found_journal;

typedef struct {
    uint64_t size; /* of the file; 0 if it is missing */
    rs_buf labels; /* empty if they are damaged */
} rs_found_segment;

/* All zeros is empty. */
typedef struct {
    const rs_dir *dir;
    uint64_t store, first_journal;
    rs_file checkpoint;
    rs_buf content;          /* of the checkpoint */
    rs_checkpoint_copy copy; /* a sound one, unless the report says that there is none */
    rs_buf journals;         /* of rs_found_journal, ascending from the first */
    /* Those that the checkpoint lists, or else all, ascending. */
    rs_buf segments; /* of rs_segment * */
    rs_buf found;    /* of rs_found_segment, for each of those */
    rs_file open_segment;
    rs_buf scratch;
} rs_remains;

/* Reports the damage to the checkpoint, and to segments apart from their nodes. The caller frees
 * `remains`, even on failure. */
RS_MUST_CHECK rs_status rs_remains_gather(rs_remains *remains, const rs_dir *dir, rs_report *report,
                                          rs_progress *progress, rs_error *err);
void rs_remains_free(rs_remains *remains);

/* Whether a node's place in a mapped segment may be touched. RS_MISSING if the file ends first,
 * which has been reported. */
RS_MUST_CHECK rs_status rs_remains_probe(rs_remains *remains, const rs_segment *segment,
                                         rs_slice node, rs_error *err);

/* Whether the file no longer has the journal's leftovers, which were then read under a writer. */
RS_MUST_CHECK rs_status rs_remains_is_changing(rs_remains *remains, const rs_journal *journal,
                                               bool *out, rs_error *err);

#endif
