#include "disk/control.h"

#include "disk/files.h"

enum { LAYOUT_VERSION = 3 };
enum { OPENING_BYTE, CHECKPOINT_BYTE, FIRST_SLOT, SLOTS = 1 << 24 };

_Static_assert(sizeof(rs_shared) <= RS_CONTROL_SIZE, "the shared memory must fit its file");

/* With that slot's byte locked, which proves that its last holder is gone. */
static void clear_lock_of(rs_shared *shared, uint32_t slot) {
    for (uint32_t word = shared->lock; word / 2 == slot;) {
        if (!atomic_compare_exchange_weak(&shared->lock, &word, 0)) continue;
        rs_os_wake(&shared->lock, INT32_MAX);
        return;
    }
}

static rs_status map_shared(rs_control *control, const rs_dir *dir, bool reset, rs_error *err) {
    rs_file file;
    RS_TRY(rs_os_open(dir, RS_CONTROL_NAME, RS_OPEN_WRITE, &file, err));
    uint32_t version = LAYOUT_VERSION;
    uint8_t page[RS_CONTROL_SIZE] = {0}, *map = NULL;
    rs_store32(page, version);
    rs_status status = reset ? rs_os_write(&file, 0, (rs_slice){page, sizeof page}, err)
                             : rs_os_read(&file, 0, page, sizeof page, err);
    if (status == RS_OK && rs_load32(page) != version)
        status =
            rs_fail(err, RS_IO, "%s is open in another version of rstream; close it there first",
                    dir->path);
    if (status == RS_OK) status = rs_os_map(&file, RS_CONTROL_SIZE, true, &map, err);
    rs_os_close(&file);
    RS_TRY(status);
    rs_control_unmap(control);
    control->shared = (rs_shared *)map;
    return RS_OK;
}

rs_status rs_control_join(rs_control *control, const rs_dir *dir, bool *first, rs_error *err) {
    rs_file *locks = &control->locks;
    RS_TRY(rs_os_open(dir, RS_CONTROL_NAME, RS_OPEN_OR_CREATE, locks, err));
    RS_TRY(rs_os_lock(locks, OPENING_BYTE, err));
    bool others;
    RS_TRY(rs_os_is_locked(locks, FIRST_SLOT, FIRST_SLOT + SLOTS, &others, err));
    RS_TRY(map_shared(control, dir, !others, err));

    rs_status status;
    do {
        control->slot = FIRST_SLOT + (uint32_t)(rs_os_random() % SLOTS);
    } while ((status = rs_os_lock(locks, control->slot, err)) == RS_BUSY);
    RS_TRY(status);
    clear_lock_of(control->shared, control->slot);
    *first = !others;
    return RS_OK;
}

void rs_control_admit_others(rs_control *control) {
    rs_os_unlock(&control->locks, OPENING_BYTE);
}

void rs_control_leave(rs_control *control) {
    if (!control->locks.dir) return;
    /* Closing would not end the locks while a child, just spawned, still has the descriptor. The
     * slot goes first, so that the next opener cannot take a failed first opener for a live one. */
    if (control->slot) rs_os_unlock(&control->locks, control->slot);
    rs_control_admit_others(control);
    rs_control_disown(control);
}

void rs_control_disown(rs_control *control) {
    rs_os_close(&control->locks);
    control->slot = 0;
}

void rs_control_unmap(rs_control *control) {
    rs_os_unmap(control->shared, RS_CONTROL_SIZE);
    control->shared = NULL;
}

rs_status rs_control_bury_owner(rs_control *control, rs_error *err) {
    uint32_t slot = control->shared->lock / 2;
    if (!slot || slot == control->slot) return RS_OK;
    rs_status status = rs_os_lock(&control->locks, slot, err);
    if (status != RS_OK) return status == RS_BUSY ? RS_OK : status;
    clear_lock_of(control->shared, slot);
    rs_os_unlock(&control->locks, slot);
    return RS_OK;
}

void rs_control_await_lock(rs_shared *shared, int64_t microseconds) {
    uint32_t word = shared->lock;
    if (word && (word & 1 || atomic_compare_exchange_strong(&shared->lock, &word, word | 1)))
        rs_os_wait(&shared->lock, word | 1, microseconds);
}

bool rs_control_is_alone(const rs_control *control) {
    bool others;
    rs_error ignored;
    return rs_os_is_locked(&control->locks, FIRST_SLOT, FIRST_SLOT + SLOTS, &others, &ignored) ==
               RS_OK &&
           !others;
}

static uint64_t byte_of_name(uint64_t hash) {
    return 1ull << 61 | hash >> 3;
}

rs_status rs_control_hold(rs_control *control, uint64_t hash, rs_error *err) {
    return rs_os_lock(&control->locks, byte_of_name(hash), err);
}

void rs_control_release(rs_control *control, uint64_t hash) {
    rs_os_unlock(&control->locks, byte_of_name(hash));
}

rs_status rs_control_is_held(const rs_control *control, uint64_t hash, bool *by_other,
                             rs_error *err) {
    uint64_t byte = byte_of_name(hash);
    return rs_os_is_locked(&control->locks, byte, byte + 1, by_other, err);
}

rs_status rs_control_lock_checkpoint(rs_control *control, rs_error *err) {
    return rs_os_lock(&control->locks, CHECKPOINT_BYTE, err);
}

void rs_control_unlock_checkpoint(rs_control *control) {
    rs_os_unlock(&control->locks, CHECKPOINT_BYTE);
}
