/* scratch.h: removes the stores that tests make in their working directory. */
#ifndef RS_TEST_SCRATCH_H
#define RS_TEST_SCRATCH_H

#include <dirent.h>
#include <unistd.h>

#include "harness.h"

/* Accepts one that is not there. */
static inline void remove_store(const char *path) {
    DIR *dir = opendir(path);
    if (!dir) return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.') CHECK(unlinkat(dirfd(dir), entry->d_name, 0) == 0);
    closedir(dir);
    CHECK(rmdir(path) == 0);
}

#endif
