#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

rs_status rs_fail(rs_error *err, rs_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->text, sizeof err->text, format, arguments);
    va_end(arguments);
    err->os_error = err->advice_at = 0;
    return status;
}

rs_status rs_no_memory(rs_error *err) {
    return rs_fail(err, RS_NOMEM, "out of memory");
}

rs_status rs_damage(rs_error *err, const char *path, uint64_t offset, const char *reason) {
    char copy[256];
    snprintf(copy, sizeof copy, "%s", reason);
    rs_fail(err, RS_CORRUPT, "%s, offset %llu: %s", path, (unsigned long long)offset, copy);
    const char *name = strrchr(path, '/');
    return rs_advise_salvage(err, RS_CORRUPT, path, name ? (int)(name - path) : 0);
}

rs_status rs_advise_salvage(rs_error *err, rs_status status, const char *store, int size) {
    size_t end = strlen(err->text);
    snprintf(err->text + end, sizeof err->text - end,
             "; restore a backup, or run `rstream check %.*s --salvage DEST`", size, store);
    err->advice_at = (int)end;
    return status;
}
