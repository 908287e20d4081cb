/* files.h: the names of a store's files, and the header with which each lasting one starts.
 *
 *   offset 0  8 bytes  magic: "rstream" and a letter for the kind of file
 *          8  u32      format version
 *         12  u64      the store's random identity, the same in all of its files
 *         20  u64      the file's number; in the checkpoint, that of the journal that follows it
 *         28  u32      CRC32C of the above
 *
 * Every later format keeps these 32 bytes, so that a newer version can be told from damage.
 * Journals and segments draw their numbers from one counter, and no number is used twice. */
#ifndef RS_FILES_H
#define RS_FILES_H

#include "base/os.h"

enum { RS_FORMAT_VERSION = 1, RS_HEADER_SIZE = 32 };

#define RS_CHECKPOINT_NAME "checkpoint"
#define RS_NEXT_CHECKPOINT_NAME "checkpoint.next"
#define RS_FIRST_CHECKPOINT_NAME "checkpoint.first" /* its presence means "being created" */
#define RS_CONTROL_NAME "control"
#define RS_RESERVE_NAME "reserve"

typedef enum { RS_CHECKPOINT = 'C', RS_JOURNAL = 'J', RS_SEGMENT = 'S' } rs_file_kind;

typedef struct {
    rs_file_kind kind;
    uint64_t store, number;
} rs_header;

typedef struct {
    char text[RS_NAME_ROOM];
} rs_file_name;

/* "journal-0000000012" or "segment-0000000013". */
rs_file_name rs_numbered_name(rs_file_kind kind, uint64_t number);

/* The number in such a name, or 0 if it is not one of that kind. */
uint64_t rs_file_number(rs_file_kind kind, const char *name);

/* Whether a directory that holds only such files still counts as empty. */
bool rs_file_is_ignored(const char *name);

/* What a directory holds. All zeros is empty. */
typedef struct {
    rs_buf journals, segments; /* their numbers, as ascending uint64_t */
    uint64_t last_number;      /* of either, or 0 */
    bool has_checkpoint, being_created;
    char stranger[256]; /* the name of some file that no new store has, or empty */
} rs_inventory;

/* Fills an empty inventory. The caller frees it, even on failure. */
RS_MUST_CHECK rs_status rs_inventory_take(const rs_dir *dir, rs_inventory *files, rs_error *err);
void rs_inventory_free(rs_inventory *files);

void rs_header_encode(const rs_header *header, uint8_t out[RS_HEADER_SIZE]);

RS_MUST_CHECK rs_status rs_header_read(const rs_file *file, rs_file_kind kind, uint64_t at,
                                       rs_header *out, rs_error *err);

/* RS_CORRUPT unless the file starts with this header. */
RS_MUST_CHECK rs_status rs_header_expect(const rs_file *file, const rs_header *header,
                                         rs_error *err);

/* RS_MISSING, with a text that serves if that turns out to be damage. */
RS_COLD rs_status rs_file_missing(const rs_dir *dir, const char *name, rs_error *err);

/* Opens a file that the store cannot do without, and fails as above if it is gone. */
RS_MUST_CHECK rs_status rs_open_vital(const rs_dir *dir, const char *name, rs_open_mode mode,
                                      rs_file *out, rs_error *err);

/* The same for a journal or segment, which has to have this header. */
RS_MUST_CHECK rs_status rs_open_numbered(const rs_dir *dir, const rs_header *header,
                                         rs_open_mode mode, rs_file *out, rs_error *err);

/* Creates a journal or segment with this header. The caller closes `*out`, even on failure. */
RS_MUST_CHECK rs_status rs_create_numbered(const rs_dir *dir, const rs_header *header, rs_file *out,
                                           rs_error *err);

#endif
