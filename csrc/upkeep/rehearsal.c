#include "upkeep/rehearsal.h"

rs_status rs_rehearsal_begin(rs_rehearsal *rehearsal, rs_error *err) {
    rs_rehearsal_end(rehearsal);
    rehearsal->mender = (rs_mender){.state = rs_state_new(), .report = &rehearsal->report};
    if (!rehearsal->mender.state) return rs_no_memory(err);
    rs_mend_break(&rehearsal->mender);
    return RS_OK;
}

void rs_rehearsal_end(rs_rehearsal *rehearsal) {
    if (!rehearsal->mender.state) return;
    rs_state_free(rehearsal->mender.state);
    rs_buf_free(&rehearsal->mender.records);
    rs_report_free(&rehearsal->report);
    *rehearsal = (rs_rehearsal){0};
}

static rs_status introduce_streams(const rs_state *scratch, rs_state *real, rs_error *err) {
    RS_EACH_NAMED (const rs_stream, stream, &scratch->streams) {
        rs_slice key = stream->name.text;
        if (!rs_names_find(&real->streams, key) && !rs_state_create(real, key))
            return rs_no_memory(err);
    }
    return RS_OK;
}

rs_status rs_rehearse(rs_rehearsal *rehearsal, rs_slice records, rs_mender *real,
                      bool *stands_alone, rs_error *err) {
    rs_status status = RS_OK;
    for (rs_parser in = rs_parse(records); status == RS_OK && rs_parser_left(&in);)
        status = rs_mend_apply(&rehearsal->mender, &in, NULL, err);
    *stands_alone = status == RS_OK;
    if (status != RS_INVALID) return status;
    RS_TRY(introduce_streams(rehearsal->mender.state, real->state, err));
    rs_mend_break(real);
    return rs_rehearsal_begin(rehearsal, err);
}
