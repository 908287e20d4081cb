/* segment.h: a file of sealed nodes, of any streams. It is never changed.
 *
 *   header (files.h)
 *   sealed nodes, back to back
 *   labels   for each run of nodes of one stream: string key, the varint size of each node, 0
 *   u64      offset of the labels
 *   u32      CRC32C of the labels and that offset
 *
 * A checkpoint lists a segment by the size of its header and nodes, and only those are mapped. The
 * size is checked then, and each node when it is first used. The labels are for a salvage that has
 * no checkpoint, and give the keys as they were when the file was written. */
#ifndef RS_SEGMENT_H
#define RS_SEGMENT_H

#include "disk/files.h"
#include "node/block.h"

/* The caller ends `*out` with rs_segment_release(). RS_MISSING if the file is gone. */
RS_MUST_CHECK rs_status rs_segment_open(const rs_dir *dir, const rs_header *header, uint64_t size,
                                        rs_segment **out, rs_error *err);

/* The same for an open file, with no checks. What lies beyond its end must not be touched. */
RS_MUST_CHECK rs_status rs_segment_map(const rs_file *file, uint64_t number, uint64_t size,
                                       rs_segment **out, rs_error *err);

/* Reads and checks the labels into an empty buffer, and tells where the nodes end. */
RS_MUST_CHECK rs_status rs_segment_read_labels(const rs_file *file, rs_buf *labels, uint64_t *size,
                                               rs_error *err);

/* All zeros is one with no file. */
typedef struct {
    rs_file file;
    uint64_t size; /* of the header and nodes so far; 0 if there is no file */
    rs_buf unwritten, labels;
    rs_slice key; /* of the last node, borrowed */
} rs_segment_writer;

RS_MUST_CHECK rs_status rs_segment_begin(rs_segment_writer *writer, const rs_dir *dir,
                                         const rs_header *header, rs_error *err);
RS_MUST_CHECK rs_status rs_segment_add(rs_segment_writer *writer, rs_slice key, rs_slice node,
                                       rs_error *err);

/* Each leaves the writer with no file. The first completes and syncs the segment. */
RS_MUST_CHECK rs_status rs_segment_finish(rs_segment_writer *writer, rs_error *err);
void rs_segment_abandon(rs_segment_writer *writer);

#endif
