/* checkpoint.h: the file that holds a whole state, apart from the sealed nodes in segments.
 *
 *   header (files.h), whose number is that of the journal that follows
 *   u64 offset of the checksum
 *   varint count of segments, then (varint number, varint size) for each, by ascending number
 *   records that rebuild the state (snapshot.h)
 *   u32 CRC32C of all that comes before
 *   zeros, up to a multiple of 4 KiB
 *
 * Nothing else says what the nodes are or which entries are pending, so the file holds all this
 * twice, for a salvage to choose from. One written on a full disk holds it once. */
#ifndef RS_CHECKPOINT_H
#define RS_CHECKPOINT_H

#include "disk/segment.h"
#include "state/state.h"

/* What is known of a checkpoint besides its state. */
typedef struct {
    rs_header header;
    uint64_t size;
    rs_buf segments; /* their numbers, as ascending uint64_t */
} rs_manifest;

/* The caller frees `manifest->segments`, even on failure. RS_MISSING if a segment is gone, in which
 * case the manifest's header has been set. */
RS_MUST_CHECK rs_status rs_checkpoint_load(const rs_dir *dir, rs_manifest *manifest, rs_state **out,
                                           rs_error *err);

/* Reads the header alone. */
RS_MUST_CHECK rs_status rs_checkpoint_peek(const rs_dir *dir, rs_header *out, rs_error *err);

typedef struct {
    uint64_t number, size;
} rs_segment_listing;

/* One copy's parts. */
typedef struct {
    rs_buf listings; /* of rs_segment_listing */
    rs_slice records;
    uint64_t size; /* with its padding */
} rs_checkpoint_copy;

/* Checks the copy that starts `at` in the file's `content`, from which the records are borrowed.
 * The caller frees `out->listings`, even on failure. */
RS_MUST_CHECK rs_status rs_checkpoint_parse(const rs_file *file, rs_slice content, uint64_t at,
                                            rs_checkpoint_copy *out, rs_error *err);

/* RS_CORRUPT unless the file is its first copy, once or twice, and nothing else. */
RS_MUST_CHECK rs_status rs_checkpoint_compare(const rs_file *file, rs_slice content,
                                              uint64_t copy_size, rs_error *err);

/* Writes and syncs a checkpoint of one or two copies under a temporary name. */
RS_MUST_CHECK rs_status rs_checkpoint_write(const rs_dir *dir, const char *name,
                                            const rs_header *header,
                                            const rs_segment_listing *segments, size_t count,
                                            rs_slice records, int copies, rs_error *err);

/* Removes what a checkpoint that is durable has no use for: older journals, segments that it does
 * not list and an unfinished successor. Only for a caller that excludes checkpointers. */
void rs_checkpoint_sweep(const rs_dir *dir, const rs_manifest *manifest);

#endif
