#include "upkeep/report.h"

#include <errno.h>

static rs_slice keep(rs_report *report, const void *text, size_t size) {
    uint8_t *copy = rs_arena_alloc(&report->texts, size);
    if (copy) rs_copy(copy, text, size);
    report->damage.failed |= !copy;
    return (rs_slice){copy, copy ? size : 0};
}

rs_status rs_report_damage(rs_report *report, rs_status status, const rs_error *err) {
    bool unreadable = status == RS_IO && err->os_error == EIO;
    if (status != RS_CORRUPT && status != RS_MISSING && !unreadable) return status;
    size_t size = err->advice_at ? (size_t)err->advice_at : strlen(err->text);
    rs_slice text = keep(report, err->text, size);
    rs_put_bytes(&report->damage, &text, sizeof text);
    return RS_OK;
}

void rs_report_span(rs_report *report, rs_buf *list, rs_span span) {
    span.key = keep(report, span.key.data, span.key.size);
    span.group = keep(report, span.group.data, span.group.size);
    rs_put_bytes(list, &span, sizeof span);
    report->damage.failed |= list->failed;
}

void rs_report_free(rs_report *report) {
    rs_buf_free(&report->damage);
    rs_buf_free(&report->lost);
    rs_buf_free(&report->repeats);
    rs_arena_free(&report->texts);
    *report = (rs_report){0};
}
