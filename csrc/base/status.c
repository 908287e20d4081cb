#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

rs_status rs_fail(rs_error *err, rs_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->text, sizeof err->text, format, arguments);
    va_end(arguments);
    err->os_error = 0;
    return status;
}

rs_status rs_no_memory(rs_error *err) {
    return rs_fail(err, RS_NOMEM, "out of memory");
}

rs_status rs_damage(rs_error *err, const char *path, uint64_t offset, const char *reason) {
    char copy[256];
    snprintf(copy, sizeof copy, "%s", reason);
    return rs_fail(err, RS_CORRUPT, "%s, offset %llu: %s; restore the store from a backup", path,
                   (unsigned long long)offset, copy);
}
