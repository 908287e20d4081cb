#include "upkeep/backup.h"

#include <errno.h>

#include "disk/journal.h"
#include "disk/save.h"
#include "state/apply.h"

enum { JOURNAL = 1 };

/* A file may have gone bad since this handle first read it. */
static void forget_verdicts(const rs_stream *stream) {
    for (const rs_node *node = stream->log.head; node; node = node->next)
        if (node->block->is_sealed && node->block->sealed.segment) node->block->verified = false;
}

rs_status rs_backup_snapshot(const rs_state *state, rs_state **out, rs_error *err) {
    rs_state *copy = rs_state_new();
    rs_status status = copy ? RS_OK : rs_no_memory(err);
    RS_EACH_NAMED (const rs_stream, stream, &state->streams) {
        if (status != RS_OK) break;
        forget_verdicts(stream);
        status = rs_apply_copy(copy, stream->name.text, stream, err);
    }
    if (status == RS_OK)
        *out = copy;
    else
        rs_state_free(copy);
    return status;
}

static void count_file(const char *name, void *count) {
    *(size_t *)count += !rs_file_is_ignored(name);
}

rs_status rs_backup_begin(rs_backup *backup, const char *path, rs_error *err) {
    backup->path = path;
    RS_TRY(rs_os_make_dir(path, &backup->made_dir, err));
    RS_TRY(rs_os_open_dir(path, &backup->dir, err));
    size_t files = 0;
    RS_TRY(rs_os_list(&backup->dir, count_file, &files, err));
    if (files) {
        rs_fail(err, RS_IO, "%s is not empty; choose a new or empty directory", path);
        err->os_error = EEXIST;
        return RS_IO;
    }
    /* This keeps out another backup, and anyone who would create a store here. */
    rs_file claim;
    RS_TRY(rs_os_open(&backup->dir, RS_NEXT_CHECKPOINT_NAME, RS_OPEN_NEW, &claim, err));
    rs_os_close(&claim);
    backup->unfinished = true;
    return RS_OK;
}

rs_status rs_backup_write(rs_backup *backup, rs_state *state, rs_progress *progress,
                          rs_error *err) {
    const rs_dir *dir = &backup->dir;
    RS_TRY(rs_save_seal(state, RS_SAVE_ELSEWHERE, err));
    rs_manifest manifest = {.header = {RS_CHECKPOINT, rs_os_random(), JOURNAL}};
    _Atomic uint64_t last_number = JOURNAL;
    rs_status status =
        rs_save(dir, state, RS_SAVE_ELSEWHERE, &last_number, &manifest, progress, err);
    rs_buf_free(&manifest.segments);
    RS_TRY(status);
    RS_TRY(rs_journal_create(dir, manifest.header.store, JOURNAL, err));
    RS_TRY(rs_os_sync_dir(dir, err));
    RS_TRY(rs_os_rename(dir, RS_NEXT_CHECKPOINT_NAME, RS_CHECKPOINT_NAME, err));
    RS_TRY(rs_os_sync_dir(dir, err));
    RS_TRY(rs_os_sync_parent(dir, err));
    backup->unfinished = false;
    backup->made_dir = false;
    return RS_OK;
}

void rs_backup_end(rs_backup *backup) {
    if (backup->unfinished) {
        rs_os_remove(&backup->dir, RS_CHECKPOINT_NAME);
        rs_checkpoint_sweep(&backup->dir, &(rs_manifest){.header.number = UINT64_MAX});
    }
    rs_os_close_dir(&backup->dir);
    if (backup->made_dir) rs_os_remove_dir(backup->path);
}
