/* The part of os.h that is about directories and files. */
#include "base/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/fault.h"

#ifdef __linux__
#include <sys/vfs.h>
/* For madvise(); older headers lack them, and older kernels refuse. */
enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };
#else
#include <sys/mount.h>
#endif

#if defined(__APPLE__) && !defined(F_OFD_SETLK)
#define F_OFD_SETLK 90 /* in the kernel since 10.13, and in the headers only later */
#define F_OFD_GETLK 92
#endif

/* Runs a call that returns -1 on failure again for as long as signals interrupt it. */
#define RETRYING(result, call) while (((result) = (call)) == -1 && errno == EINTR)

static rs_status fail_with(int code, const char *action, const char *dir, const char *name,
                           rs_error *err) {
    rs_status status = code == ENOSPC || code == EDQUOT ? RS_FULL
                       : code == ENOENT                 ? RS_MISSING
                                                        : RS_IO;
    rs_fail(err, status, "cannot %s %s%s%s: %s", action, dir, *name ? "/" : "", name,
            strerror(code));
    err->os_error = code;
    return status;
}

static rs_status file_failed(const rs_file *file, int code, const char *action, rs_error *err) {
    return fail_with(code, action, file->dir->path, file->name, err);
}

rs_status rs_os_damage(const rs_file *file, uint64_t offset, const char *reason, rs_error *err) {
    char path[sizeof err->text / 2];
    snprintf(path, sizeof path, "%s/%s", file->dir->path, file->name);
    return rs_damage(err, path, offset, reason);
}

/* Returns 0 or an errno. */
static int sync_descriptor(int fd, bool data_only) {
    if (rs_fault("sync")) return EIO;
    int result;
#ifdef __APPLE__
    (void)data_only;
    RETRYING(result, fcntl(fd, F_FULLFSYNC)); /* fsync() leaves the data in the drive's cache */
#else
    RETRYING(result, data_only ? fdatasync(fd) : fsync(fd));
#endif
    return result ? errno : 0;
}

/* ---- Directories ---- */

static rs_status inspect_file_system(rs_dir *dir, rs_error *err) {
    struct stat status;
    struct statfs system;
    if (fstat(dir->fd, &status) || fstatfs(dir->fd, &system))
        return fail_with(errno, "inspect", dir->path, "", err);
    dir->mode = status.st_mode & 0666;
#ifdef __linux__
    /* NFS, SMB, CIFS, SMB2, Ceph, AFS (twice), Coda, Lustre, GFS2, OCFS2, GPFS and 9P. */
    static const uint32_t NETWORK[] = {0x6969,     0x517b,     0xff534d42, 0xfe534d42, 0x00c36400,
                                       0x5346414f, 0x6b414653, 0x73757245, 0x0bd00bd0, 0x01161970,
                                       0x7461636f, 0x47504653, 0x01021997};
    enum { EXT4 = 0xef53, XFS = 0x58465342, TMPFS = 0x01021994 };
    uint32_t type = (uint32_t)system.f_type;
    dir->is_local = true;
    for (size_t i = 0; i < sizeof NETWORK / sizeof *NETWORK; i++)
        dir->is_local &= type != NETWORK[i];
    dir->allocation_is_sure = !rs_os_portable() && (type == EXT4 || type == XFS || type == TMPFS);
    dir->reading_allocates = type == TMPFS;
#else
    dir->is_local = system.f_flags & MNT_LOCAL;
#endif
    return RS_OK;
}

rs_status rs_os_make_dir(const char *path, bool *made, rs_error *err) {
    *made = mkdir(path, 0700) == 0;
    if (*made || errno == EEXIST) return RS_OK;
    if (errno != ENOENT) return fail_with(errno, "create", path, "", err);
    rs_fail(err, RS_MISSING, "cannot create %s: its parent directory does not exist", path);
    err->os_error = ENOENT;
    return RS_MISSING;
}

void rs_os_remove_dir(const char *path) {
    rmdir(path);
}

rs_status rs_os_open_dir(const char *path, rs_dir *out, rs_error *err) {
    rs_dir dir = {.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (dir.fd < 0) return fail_with(errno, "open the directory", path, "", err);
    if (!(dir.path = rs_malloc(strlen(path) + 1))) {
        close(dir.fd);
        return rs_no_memory(err);
    }
    strcpy(dir.path, path);
    rs_status status = inspect_file_system(&dir, err);
    if (status == RS_OK)
        *out = dir;
    else
        rs_os_close_dir(&dir);
    return status;
}

void rs_os_close_dir(rs_dir *dir) {
    if (!dir->path) return;
    close(dir->fd);
    rs_free(dir->path);
    *dir = (rs_dir){0};
}

rs_status rs_os_sync_dir(const rs_dir *dir, rs_error *err) {
    int code = sync_descriptor(dir->fd, false);
    return code ? fail_with(code, "sync", dir->path, "", err) : RS_OK;
}

rs_status rs_os_sync_parent(const rs_dir *dir, rs_error *err) {
    int fd = openat(dir->fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) /* A parent that we may not read is one in which somebody else made the entry. */
        return errno == EACCES ? RS_OK : fail_with(errno, "open", dir->path, "..", err);
    int code = sync_descriptor(fd, false);
    close(fd);
    /* The parent of a mount point may be on a file system that has nothing to sync. */
    if (!code || code == EINVAL || code == EROFS) return RS_OK;
    return fail_with(code, "sync", dir->path, "..", err);
}

rs_status rs_os_list(const rs_dir *dir, void (*visit)(const char *name, void *context),
                     void *context, rs_error *err) {
    int fd = openat(dir->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int code = errno;
    if (listing) {
        for (const struct dirent *entry; errno = 0, entry = readdir(listing);)
            if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
                visit(entry->d_name, context);
        code = errno;
        closedir(listing);
    } else if (fd >= 0) {
        close(fd);
    }
    return code ? fail_with(code, "list", dir->path, "", err) : RS_OK;
}

rs_status rs_os_rename(const rs_dir *dir, const char *from, const char *to, rs_error *err) {
    if (renameat(dir->fd, from, dir->fd, to) == 0) return RS_OK;
    return fail_with(errno, "rename", dir->path, from, err);
}

void rs_os_remove(const rs_dir *dir, const char *name) {
    unlinkat(dir->fd, name, 0);
}

/* ---- Files ---- */

rs_status rs_os_open(const rs_dir *dir, const char *name, rs_open_mode mode, rs_file *out,
                     rs_error *err) {
    static const int FLAGS[] = {[RS_OPEN_READ] = O_RDONLY,
                                [RS_OPEN_WRITE] = O_RDWR,
                                [RS_OPEN_OR_CREATE] = O_RDWR | O_CREAT,
                                [RS_OPEN_EMPTY] = O_RDWR | O_CREAT | O_TRUNC,
                                [RS_OPEN_NEW] = O_RDWR | O_CREAT | O_EXCL};
    int fd;
    RETRYING(fd, openat(dir->fd, name, FLAGS[mode] | O_CLOEXEC, dir->mode));
    if (fd >= 0 && fd <= STDERR_FILENO) {
        /* In a process that has closed its standard streams, a stray print would write here. */
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (fd < 0) return fail_with(errno, "open", dir->path, name, err);
    /* The umask must not shut out the other users for whom the directory was made. */
    if (FLAGS[mode] & O_CREAT && dir->mode & 0022) fchmod(fd, dir->mode);
    *out = (rs_file){.dir = dir, .fd = fd};
    snprintf(out->name, sizeof out->name, "%s", name);
    return RS_OK;
}

void rs_os_close(rs_file *file) {
    if (file->dir) close(file->fd);
    file->dir = NULL;
}

rs_status rs_os_size(const rs_file *file, uint64_t *out, rs_error *err) {
    /* Not fstat(): once a file's times have been read, Linux journals them on its next write. */
    off_t size = lseek(file->fd, 0, SEEK_END);
    if (size < 0) return file_failed(file, errno, "measure", err);
    *out = (uint64_t)size;
    return RS_OK;
}

enum { LARGEST_TRANSFER = 1 << 30 };

rs_status rs_os_read(const rs_file *file, uint64_t offset, void *to, size_t size, rs_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t count;
        RETRYING(count, pread(file->fd, (char *)to + done, RS_MIN(size - done, LARGEST_TRANSFER),
                              (off_t)(offset + done)));
        if (count < 0) return file_failed(file, errno, "read", err);
        if (count == 0) return rs_os_damage(file, offset + done, "the file is cut short", err);
        done += (size_t)count;
    }
    return RS_OK;
}

rs_status rs_os_write(const rs_file *file, uint64_t offset, rs_slice bytes, rs_error *err) {
    if (rs_fault("write")) return file_failed(file, EIO, "write", err);
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count;
        RETRYING(count,
                 pwrite(file->fd, bytes.data + done, RS_MIN(bytes.size - done, LARGEST_TRANSFER),
                        (off_t)(offset + done)));
        if (count <= 0) return file_failed(file, count ? errno : EIO, "write", err);
        done += (size_t)count;
    }
    return RS_OK;
}

/* One call for all the parts, where there is one. Returns how many bytes it has written. */
static size_t write_at_once(const rs_file *file, uint64_t offset, const rs_slice *parts,
                            size_t count) {
#ifdef __linux__
    struct iovec vectors[RS_MOST_PARTS];
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    ssize_t written = rs_os_portable() ? 0 : pwritev(file->fd, vectors, (int)count, (off_t)offset);
    return written < 0 ? 0 : (size_t)written;
#else
    (void)file, (void)offset, (void)parts, (void)count;
    return 0;
#endif
}

rs_status rs_os_write_parts(const rs_file *file, uint64_t offset, const rs_slice *parts,
                            size_t count, rs_error *err) {
    RS_ASSERT(count <= RS_MOST_PARTS);
    if (rs_fault("write")) return file_failed(file, EIO, "write", err);
    uint64_t reached = offset + write_at_once(file, offset, parts, count);
    for (const rs_slice *part = parts; part < parts + count; offset += part++->size) {
        size_t done = reached > offset ? RS_MIN(reached - offset, part->size) : 0;
        rs_slice rest = {part->data + done, part->size - done};
        if (rest.size) RS_TRY(rs_os_write(file, offset + done, rest, err));
    }
    return RS_OK;
}

rs_status rs_os_write_zeros(const rs_file *file, uint64_t from, uint64_t to, rs_error *err) {
    static uint8_t zeros[64 << 10];
    for (; from < to; from += sizeof zeros)
        RS_TRY(rs_os_write(file, from, (rs_slice){zeros, RS_MIN(to - from, sizeof zeros)}, err));
    return RS_OK;
}

rs_status rs_os_allocate(const rs_file *file, uint64_t from, uint64_t to, rs_error *err) {
    if (rs_fault("allocate")) return file_failed(file, ENOSPC, "extend", err);
#ifdef __linux__
    if (!rs_os_portable()) {
        int result;
        RETRYING(result, fallocate(file->fd, 0, (off_t)from, (off_t)(to - from)));
        if (result == 0) return RS_OK;
        if (errno != EOPNOTSUPP) return file_failed(file, errno, "extend", err);
    }
#endif
    return rs_os_write_zeros(file, from, to, err);
}

rs_status rs_os_fill_holes(const rs_file *file, rs_error *err) {
#ifdef __linux__
    struct stat status;
    if (fstat(file->fd, &status)) return file_failed(file, errno, "inspect", err);
    if (status.st_blocks * 512 >= status.st_size) return RS_OK;
    int result;
    RETRYING(result, fallocate(file->fd, 0, 0, status.st_size));
    if (result && errno != EOPNOTSUPP) return file_failed(file, errno, "allocate", err);
#else
    (void)file, (void)err;
#endif
    return RS_OK;
}

rs_status rs_os_truncate(const rs_file *file, uint64_t size, rs_error *err) {
    int result;
    RETRYING(result, ftruncate(file->fd, (off_t)size));
    return result ? file_failed(file, errno, "truncate", err) : RS_OK;
}

rs_status rs_os_sync(const rs_file *file, rs_error *err) {
    int code = sync_descriptor(file->fd, true);
    return code ? file_failed(file, code, "sync", err) : RS_OK;
}

void rs_os_start_sync(const rs_file *file, uint64_t size) {
#ifdef __linux__
    /* Without a flag that waits, it leaves any failure for the sync to report. */
    sync_file_range(file->fd, 0, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)file, (void)size;
#endif
}

rs_status rs_os_map(const rs_file *file, size_t size, bool writable, uint8_t **out, rs_error *err) {
    void *map = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file->fd, 0);
    if (map == MAP_FAILED) return file_failed(file, errno, "map", err);
#ifdef __linux__
    struct stat status;
    if (!writable && file->dir->reading_allocates && fstat(file->fd, &status) == 0 &&
        status.st_blocks * 512 < status.st_size && madvise(map, size, POPULATE_READ) &&
        errno == EFAULT) { /* touching it would have been a SIGBUS */
        munmap(map, size);
        return file_failed(file, ENOSPC, "map", err);
    }
#endif
    *out = map;
    return RS_OK;
}

void rs_os_unmap(const void *map, size_t size) {
    if (map) munmap((void *)map, size);
}

void rs_os_prefault(void *from, size_t size) {
#ifdef __linux__
    madvise(from, size, POPULATE_WRITE);
#else
    (void)from, (void)size;
#endif
}

void rs_os_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

void rs_os_populate(void *memory, size_t size) {
#ifdef __linux__
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (uintptr_t)memory;
    uintptr_t first = start / page * page, middle = (start + size / 2) / page * page;
    /* Reused memory is mapped already, and going over its pages would only cost time. */
    unsigned char resident;
    if (mincore((void *)middle, 1, &resident) != 0 || resident & 1) return;
    madvise((void *)first, start + size - first, POPULATE_WRITE);
#else
    (void)memory, (void)size;
#endif
}

/* ---- Locks ---- */

static struct flock range(short type, uint64_t from, uint64_t to) {
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)from, .l_len = (off_t)(to - from)};
}

rs_status rs_os_lock(const rs_file *file, uint64_t byte, rs_error *err) {
    struct flock lock = range(F_WRLCK, byte, byte + 1);
    if (fcntl(file->fd, F_OFD_SETLK, &lock) == 0) return RS_OK;
    return errno == EAGAIN || errno == EACCES ? RS_BUSY : file_failed(file, errno, "lock", err);
}

void rs_os_unlock(const rs_file *file, uint64_t byte) {
    struct flock lock = range(F_UNLCK, byte, byte + 1);
    fcntl(file->fd, F_OFD_SETLK, &lock);
}

rs_status rs_os_is_locked(const rs_file *file, uint64_t from, uint64_t to, bool *out,
                          rs_error *err) {
    struct flock lock = range(F_WRLCK, from, to);
    if (fcntl(file->fd, F_OFD_GETLK, &lock)) return file_failed(file, errno, "lock", err);
    *out = lock.l_type != F_UNLCK;
    return RS_OK;
}
