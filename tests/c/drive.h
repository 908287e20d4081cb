/* drive.h: a simulated drive under a store's directory, which knows what a power cut would leave.
 *
 * The real files play the page cache. Wrappers of the rs_os_* calls keep track of the rest:
 *
 *   of a file        what the medium holds, and which sectors are dirty: those written through a
 *                    call, and those that differ from the last sync's (written through a mapping)
 *   of the directory the names as of its last sync, and each creation, rename and removal since
 *   of its parent    whether it has been synced, without which the directory itself may vanish
 *
 * A power cut keeps any subset of the dirty sectors, changes of size and changes of name. A sector
 * and a rename are atomic. A failed sync writes some sectors and leaves all of them clean, as Linux
 * does, so that no later sync writes the others. */
#ifndef RS_TEST_DRIVE_H
#define RS_TEST_DRIVE_H

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "disk/files.h"
#include "scratch.h"

enum { SECTOR = 512, MOST_SECTORS = 8192, MOST_FILES = 256 };

/* Padded with zeros to a whole number of sectors. */
typedef struct {
    uint8_t *data;
    size_t size;
} content;

typedef struct {
    int fd;         /* our own, which outlasts the file's name */
    content medium; /* with the size that is durable; the data may reach beyond it */
    size_t medium_room;
    content clean; /* the cache as of the last sync, failed or not */
    bool written[MOST_SECTORS];
    bool is_reserve; /* large, and never read: only its name is followed */
} drive_file;

/* By file; empty for one that has no name. */
typedef struct {
    char of[MOST_FILES][RS_NAME_ROOM];
} naming;

typedef struct {
    size_t file;
    char name[RS_NAME_ROOM]; /* empty for a removal */
} name_change;

typedef enum { SYNC_WORKS, SYNC_FAILS, SYNC_IS_SKIPPED } sync_fate;

typedef struct drive {
    char path[32];
    bool is_rooted; /* its entry in the parent is durable */
    drive_file *files[MOST_FILES];
    size_t file_count;
    naming names, synced_names;
    name_change changes[MOST_FILES];
    size_t change_count;

    /* Called before each sync, with its name and the address that it will return to. */
    sync_fate (*before_sync)(void *context, const char *function, void *caller);
    void *context;
    struct drive *outer;
} drive;

/* Drives nest, and the core uses only the newest. */
static drive *mounted;

/* ---- Files ---- */

static inline size_t whole_sectors(size_t size) {
    return (size + SECTOR - 1) / SECTOR * SECTOR;
}

static inline content copy_content(content from, size_t from_room, size_t room) {
    content copy = {calloc(1, room + 1), from.size};
    CHECK(copy.data && room <= (size_t)SECTOR * MOST_SECTORS);
    if (from_room) memcpy(copy.data, from.data, RS_MIN(from_room, room));
    return copy;
}

static inline content read_cache(const drive_file *file) {
    size_t size = file->is_reserve ? 0 : (size_t)lseek(file->fd, 0, SEEK_END);
    content cache = copy_content((content){NULL, size}, 0, whole_sectors(size));
    CHECK(pread(file->fd, cache.data, size, 0) == (ssize_t)size);
    return cache;
}

static inline bool is_dirty(const drive_file *file, content cache, size_t at) {
    return at >= file->clean.size || file->written[at / SECTOR] ||
           memcmp(cache.data + at, file->clean.data + at, SECTOR) != 0;
}

typedef enum {
    NO_SECTOR,
    EVERY_SECTOR,
    ANY_SECTORS,
    FIRST_SECTORS,
    LAST_SECTORS,
    ALL_BUT_ONE
} luck;

static inline luck random_luck(void) {
    return (luck)random_below(ALL_BUT_ONE + 1);
}

/* What the medium holds once those dirty sectors have reached it. It has `*room` bytes. */
static inline content write_back(const drive_file *file, content cache, luck which, size_t *room) {
    *room = RS_MAX(file->medium_room, whole_sectors(cache.size));
    content medium = copy_content(file->medium, file->medium_room, *room);
    size_t differing[MOST_SECTORS], count = 0;
    for (size_t at = 0; at < cache.size; at += SECTOR)
        if (memcmp(medium.data + at, cache.data + at, SECTOR) && is_dirty(file, cache, at))
            differing[count++] = at;
    for (size_t i = 0, pivot = count ? random_below(count) : 0; i < count; i++) {
        bool arrives = which == EVERY_SECTOR || (which == ANY_SECTORS && one_in(2)) ||
                       (which == FIRST_SECTORS && i < pivot) ||
                       (which == LAST_SECTORS && i > pivot) || (which == ALL_BUT_ONE && i != pivot);
        if (arrives) memcpy(medium.data + differing[i], cache.data + differing[i], SECTOR);
    }
    return medium;
}

static inline void flush_sectors(drive_file *file, content cache, luck which) {
    size_t room;
    content medium = write_back(file, cache, which, &room);
    free(file->medium.data);
    file->medium = medium;
    file->medium_room = room;
}

static inline void sync_file(drive_file *file, bool works) {
    content cache = read_cache(file);
    flush_sectors(file, cache, works ? EVERY_SECTOR : random_luck());
    if (works) {
        file->medium.size = cache.size;
        file->medium_room = whole_sectors(cache.size);
    }
    free(file->clean.data);
    file->clean = cache;
    memset(file->written, 0, sizeof file->written);
}

/* ---- Names ---- */

/* MOST_FILES if there is none. */
static inline size_t file_named(const naming *names, const char *name) {
    size_t file = 0;
    while (file < MOST_FILES && (!names->of[file][0] || strcmp(names->of[file], name))) file++;
    return file;
}

static inline void apply_change(naming *names, const name_change *change) {
    size_t replaced = file_named(names, change->name);
    if (replaced < MOST_FILES) names->of[replaced][0] = '\0';
    memcpy(names->of[change->file], change->name, RS_NAME_ROOM);
}

static inline void change_name(drive *d, size_t file, const char *name) {
    CHECK(file < d->file_count && d->change_count < COUNT_OF(d->changes));
    name_change *change = &d->changes[d->change_count++];
    change->file = file;
    snprintf(change->name, sizeof change->name, "%s", name);
    apply_change(&d->names, change);
}

/* Opens the real file, creating it if need be. One without a name is unlinked at once. */
static inline drive_file *add_file(drive *d, const char *name) {
    char path[sizeof d->path + RS_NAME_ROOM];
    snprintf(path, sizeof path, "%s/%.47s", d->path, *name ? name : "nameless");
    drive_file *file = calloc(1, sizeof *file);
    CHECK(file && d->file_count < MOST_FILES);
    CHECK((file->fd = open(path, O_RDWR | O_CREAT, 0600)) >= 0);
    file->is_reserve = strcmp(name, RS_RESERVE_NAME) == 0;
    if (!*name) CHECK(unlink(path) == 0);
    return d->files[d->file_count++] = file;
}

static inline void fill_cache(drive_file *file, content bytes) {
    CHECK(pwrite(file->fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
}

/* ---- Drives ---- */

/* Mounts an empty drive, on which the directory has just been made. */
static inline drive *drive_mount(void) {
    static unsigned serial;
    drive *d = calloc(1, sizeof *d);
    CHECK(d);
    snprintf(d->path, sizeof d->path, "drive-%d-%u", (int)getpid(), serial++);
    CHECK(mkdir(d->path, 0700) == 0);
    d->outer = mounted;
    return mounted = d;
}

static inline void drive_unmount(drive *d) {
    CHECK(d == mounted);
    mounted = d->outer;
    for (size_t i = 0; i < d->file_count; i++) {
        close(d->files[i]->fd);
        free(d->files[i]->medium.data);
        free(d->files[i]->clean.data);
        free(d->files[i]);
    }
    remove_store(d->path);
    free(d);
}

/* Mounts one of the drives that a power cut could leave of `from` at this moment. */
static inline drive *drive_after_power_cut(const drive *from) {
    drive *d = drive_mount();
    if (!from->is_rooted && one_in(2)) return d;
    d->is_rooted = true;

    naming names = from->synced_names;
    uint64_t quarters = random_below(5);
    for (size_t i = 0; i < from->change_count; i++)
        if (random_below(4) < quarters) apply_change(&names, &from->changes[i]);

    for (size_t i = 0; i < from->file_count; i++) {
        if (!names.of[i][0]) continue;
        strcpy(d->names.of[d->file_count], names.of[i]);
        drive_file *file = add_file(d, names.of[i]);
        content cache = read_cache(from->files[i]);
        size_t room, durable = from->files[i]->medium.size;
        content left = write_back(from->files[i], cache, random_luck(), &room);
        size_t least = RS_MIN(durable, cache.size), most = RS_MAX(durable, cache.size);
        size_t between = least + random_below(most - least + 1) / SECTOR * SECTOR;
        left.size = (size_t[]){durable, between, cache.size, cache.size}[random_below(4)];
        fill_cache(file, left);
        file->medium_room = whole_sectors(left.size);
        file->medium = left;
        file->clean = read_cache(file);
        memcpy(left.data, file->clean.data, file->medium_room);
        free(cache.data);
    }
    d->synced_names = d->names;
    return d;
}

/* Mounts a copy of `from`, as the death of every process would leave it: no more is durable. */
static inline drive *drive_after_kill(const drive *from) {
    drive *d = drive_mount();
    d->is_rooted = from->is_rooted;
    d->names = from->names;
    d->synced_names = from->synced_names;
    memcpy(d->changes, from->changes, sizeof d->changes);
    d->change_count = from->change_count;
    for (size_t i = 0; i < from->file_count; i++) {
        const drive_file *old = from->files[i];
        drive_file *file = add_file(d, from->names.of[i]);
        content cache = read_cache(old);
        fill_cache(file, cache);
        free(cache.data);
        size_t clean_room = whole_sectors(old->clean.size);
        file->clean = copy_content(old->clean, clean_room, clean_room);
        file->medium = copy_content(old->medium, old->medium_room, old->medium_room);
        file->medium_room = old->medium_room;
        memcpy(file->written, old->written, sizeof file->written);
    }
    return d;
}

/* The kernel writes some dirty sectors of its own accord, which may then be overwritten again. */
static inline void drive_write_back(drive *d) {
    for (size_t i = 0; i < d->file_count; i++) {
        if (!d->names.of[i][0]) continue;
        content cache = read_cache(d->files[i]);
        flush_sectors(d->files[i], cache, random_luck());
        free(cache.data);
    }
}

/* Whether every power cut would leave this file as it is. */
static inline bool drive_keeps(const drive *d, const char *name) {
    size_t index = file_named(&d->names, name);
    if (index == MOST_FILES || index != file_named(&d->synced_names, name)) return false;
    content cache = read_cache(d->files[index]), medium = d->files[index]->medium;
    bool same =
        cache.size == medium.size && (!cache.size || !memcmp(cache.data, medium.data, cache.size));
    free(cache.data);
    return same;
}

/* ---- The wrappers ---- */

__typeof__(rs_os_open) __real_rs_os_open;
__typeof__(rs_os_rename) __real_rs_os_rename;
__typeof__(rs_os_remove) __real_rs_os_remove;
__typeof__(rs_os_write) __real_rs_os_write;
__typeof__(rs_os_write_parts) __real_rs_os_write_parts;
__typeof__(rs_os_write_zeros) __real_rs_os_write_zeros;

static inline drive *drive_of(const rs_dir *dir) {
    CHECK(mounted && strcmp(dir->path, mounted->path) == 0);
    return mounted;
}

/* By inode, since an open file may have lost its name. */
static inline drive_file *file_of(const rs_file *file) {
    const drive *d = drive_of(file->dir);
    struct stat wanted, found;
    CHECK(fstat(file->fd, &wanted) == 0);
    for (size_t i = d->file_count;;) {
        CHECK(i-- && fstat(d->files[i]->fd, &found) == 0);
        if (found.st_ino == wanted.st_ino) return d->files[i];
    }
}

static inline void note_written(const rs_file *file, uint64_t from, uint64_t to) {
    CHECK(to <= (size_t)SECTOR * MOST_SECTORS);
    if (from < to)
        memset(file_of(file)->written + from / SECTOR, true,
               whole_sectors(to) / SECTOR - from / SECTOR);
}

rs_status __wrap_rs_os_open(const rs_dir *dir, const char *name, rs_open_mode mode, rs_file *out,
                            rs_error *err) {
    RS_TRY(__real_rs_os_open(dir, name, mode, out, err));
    drive *d = drive_of(dir);
    if (file_named(&d->names, name) == MOST_FILES) {
        add_file(d, name);
        change_name(d, d->file_count - 1, name);
    }
    if (mode == RS_OPEN_EMPTY) file_of(out)->clean.size = 0;
    return RS_OK;
}

rs_status __wrap_rs_os_rename(const rs_dir *dir, const char *from, const char *to, rs_error *err) {
    RS_TRY(__real_rs_os_rename(dir, from, to, err));
    drive *d = drive_of(dir);
    change_name(d, file_named(&d->names, from), to);
    return RS_OK;
}

void __wrap_rs_os_remove(const rs_dir *dir, const char *name) {
    __real_rs_os_remove(dir, name);
    drive *d = drive_of(dir);
    size_t file = file_named(&d->names, name);
    if (file < MOST_FILES) change_name(d, file, "");
}

rs_status __wrap_rs_os_write(const rs_file *file, uint64_t offset, rs_slice bytes, rs_error *err) {
    note_written(file, offset, offset + bytes.size);
    return __real_rs_os_write(file, offset, bytes, err);
}

rs_status __wrap_rs_os_write_parts(const rs_file *file, uint64_t offset, const rs_slice *parts,
                                   size_t count, rs_error *err) {
    note_written(file, offset, offset + rs_slices_size(parts, count));
    return __real_rs_os_write_parts(file, offset, parts, count, err);
}

rs_status __wrap_rs_os_write_zeros(const rs_file *file, uint64_t from, uint64_t to, rs_error *err) {
    note_written(file, from, to);
    return __real_rs_os_write_zeros(file, from, to, err);
}

static inline rs_status sync_outcome(sync_fate fate, rs_error *err) {
    if (fate != SYNC_FAILS) return RS_OK;
    rs_fail(err, RS_IO, "cannot sync: simulated failure");
    err->os_error = EIO;
    return RS_IO;
}

rs_status __wrap_rs_os_sync(const rs_file *file, rs_error *err) {
    drive *d = drive_of(file->dir);
    sync_fate fate = d->before_sync(d->context, "rs_os_sync", __builtin_return_address(0));
    if (fate != SYNC_IS_SKIPPED) sync_file(file_of(file), fate == SYNC_WORKS);
    return sync_outcome(fate, err);
}

rs_status __wrap_rs_os_sync_dir(const rs_dir *dir, rs_error *err) {
    drive *d = drive_of(dir);
    sync_fate fate = d->before_sync(d->context, "rs_os_sync_dir", __builtin_return_address(0));
    if (fate == SYNC_WORKS) {
        d->synced_names = d->names;
        d->change_count = 0;
    }
    return sync_outcome(fate, err);
}

rs_status __wrap_rs_os_sync_parent(const rs_dir *dir, rs_error *err) {
    drive *d = drive_of(dir);
    sync_fate fate = d->before_sync(d->context, "rs_os_sync_parent", __builtin_return_address(0));
    d->is_rooted |= fate == SYNC_WORKS;
    return sync_outcome(fate, err);
}

#endif
