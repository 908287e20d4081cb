#include "resp/render.h"

#include "base/number.h"

enum {
    HEAD_ROOM = RS_NUMBER_ROOM + 3, /* a mark, a number and a line end */
    STRING_ROOM = HEAD_ROOM + 2,    /* besides the string's own bytes */
    ID_ROOM = STRING_ROOM + RS_ID_ROOM,
    TOKEN_ROOM = ID_ROOM + 2 * HEAD_ROOM, /* for a token or an entry, besides texts and fields */
};

typedef struct {
    rs_resp_writer *writer;
    const rs_token *next;
    size_t most_bytes;
    rs_error *err;
} rendering;

/* ---- Unchecked: each writes to reserved memory, and returns the end of what it wrote. ---- */

RS_INLINE uint8_t *write_literal(uint8_t *to, const char *text) {
    memcpy(to, text, strlen(text));
    return to + strlen(text);
}

RS_INLINE uint8_t *write_head(uint8_t *to, uint8_t mark, uint64_t size) {
    *to++ = mark;
    if (size >= 100) return write_literal(rs_format_u64(to, size), "\r\n");
    *to = (uint8_t)('0' + size / 10);
    to += size >= 10;
    *to++ = (uint8_t)('0' + size % 10);
    return write_literal(to, "\r\n");
}

RS_INLINE uint8_t *write_string(uint8_t *to, rs_slice text) {
    return write_literal(rs_copy(write_head(to, '$', text.size), text.data, text.size), "\r\n");
}

static uint8_t *write_integer(uint8_t *to, int64_t number) {
    return write_literal(rs_format_i64(write_literal(to, ":"), number), "\r\n");
}

RS_INLINE uint8_t *write_id(uint8_t *to, rs_id id) {
    to = write_head(to, '$', rs_count_digits(id.ms) + 1 + rs_count_digits(id.seq));
    return write_literal(rs_format_id(to, id), "\r\n");
}

static uint8_t *write_null(uint8_t *to, int protocol, const char *in_resp2) {
    return write_literal(to, protocol == 3 ? "_\r\n" : in_resp2);
}

/* A line break inside the text would let the rest of it pass for another reply. */
static uint8_t *write_line(uint8_t *to, rs_slice text) {
    for (size_t i = 0; i < text.size; i++)
        *to++ = text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i];
    return write_literal(to, "\r\n");
}

/* ---- Room ---- */

RS_INLINE rs_status reserve(rendering *self, size_t room, uint8_t **to) {
    *to = rs_buf_reserve(&self->writer->bytes, room);
    return *to ? RS_OK : rs_no_memory(self->err);
}

RS_INLINE rs_status commit(rendering *self, const uint8_t *end) {
    rs_buf *bytes = &self->writer->bytes;
    bytes->size = (size_t)(end - bytes->data);
    return bytes->size <= self->most_bytes ? RS_OK : RS_INVALID;
}

/* ---- Entries ---- */

RS_INLINE rs_status render_entry(rendering *self, const rs_token *token, const rs_entry *entry) {
    bool claimed = token->kind == RS_TOKEN_CLAIMED;
    size_t fields = entry->fields, room = TOKEN_ROOM + 2 * HEAD_ROOM + 2 * fields * STRING_ROOM;
    uint8_t *to;
    RS_TRY(reserve(self, room + entry->names.size + rs_slices_size(entry->values, fields), &to));

    to = write_id(write_head(to, '*', claimed ? 4 : 2), entry->id);
    to = write_head(to, '*', 2 * fields);
    const uint8_t *name = entry->names.data;
    rs_read_varint(&name);
    for (const rs_slice *value = entry->values, *end = value + fields; value < end; value++)
        to = write_string(write_string(to, rs_read_string(&name)), *value);
    if (claimed) to = write_integer(write_integer(to, token->idle), token->deliveries);
    return commit(self, to);
}

static rs_status read_run(rendering *self, const rs_token *token, rs_reader *reader) {
    const rs_run *run = &token->run;
    for (uint32_t nth = 0; nth < run->count; nth++) {
        rs_entry entry;
        RS_TRY(rs_reader_entry(reader, run->block, rs_run_index(run, nth), &entry, self->err));
        RS_TRY(render_entry(self, token, &entry));
    }
    return RS_OK;
}

static rs_status render_run(rendering *self, const rs_token *token) {
    rs_status status = read_run(self, token, &self->writer->reader);
    rs_reader_rest(&self->writer->reader); /* or an idle client would pin the segment */
    return status;
}

/* ---- Items ---- */

static rs_status render_items(rendering *self, uint64_t count);

static rs_status render_texts(rendering *self, rs_texts texts) {
    for (uint8_t *to; texts.count; texts.count--) {
        rs_slice text = rs_read_string(&texts.packed);
        RS_TRY(reserve(self, STRING_ROOM + text.size, &to));
        RS_TRY(commit(self, write_string(to, text)));
    }
    return RS_OK;
}

static rs_status render_pairs(rendering *self, uint64_t count) {
    for (uint8_t *to; count; count--) {
        RS_TRY(reserve(self, HEAD_ROOM, &to));
        RS_TRY(commit(self, write_head(to, '*', 2)));
        RS_TRY(render_items(self, 2));
    }
    return RS_OK;
}

/* An array, a map or a list of streams, with all that is in it. */
static rs_status render_collection(rendering *self, const rs_token *token, uint8_t *to) {
    uint64_t count = (uint64_t)token->number;
    uint64_t items = token->kind == RS_TOKEN_ARRAY ? count : 2 * count;
    if (token->kind != RS_TOKEN_ARRAY && self->writer->protocol == 3) {
        RS_TRY(commit(self, write_head(to, '%', count)));
    } else if (token->kind == RS_TOKEN_STREAMS) {
        RS_TRY(commit(self, write_head(to, '*', count)));
        return render_pairs(self, count);
    } else {
        RS_TRY(commit(self, write_head(to, '*', items)));
    }
    return render_items(self, items);
}

static rs_status render_token(rendering *self, const rs_token *token) {
    rs_token_kind kind = token->kind;
    bool has_text = kind == RS_TOKEN_TEXT || kind == RS_TOKEN_STATUS || kind == RS_TOKEN_ERROR;
    int protocol = self->writer->protocol;
    uint8_t *to;
    RS_TRY(reserve(self, TOKEN_ROOM + (has_text ? token->text.size : 0), &to));
    switch (kind) {
    case RS_TOKEN_INTEGER: return commit(self, write_integer(to, token->number));
    case RS_TOKEN_TEXT: return commit(self, write_string(to, token->text));
    case RS_TOKEN_TEXTS: return render_texts(self, token->texts);
    case RS_TOKEN_STATUS: return commit(self, write_line(write_literal(to, "+"), token->text));
    case RS_TOKEN_ERROR: return commit(self, write_line(write_literal(to, "-"), token->text));
    case RS_TOKEN_ID: return commit(self, write_id(to, token->id));
    case RS_TOKEN_NIL: return commit(self, write_null(to, protocol, "$-1\r\n"));
    case RS_TOKEN_NIL_ARRAY: return commit(self, write_null(to, protocol, "*-1\r\n"));
    case RS_TOKEN_DANGLING:
        to = write_id(write_head(to, '*', 2), token->id);
        return commit(self, write_null(to, protocol, "*-1\r\n"));
    case RS_TOKEN_ENTRIES:
    case RS_TOKEN_CLAIMED: return render_run(self, token);
    default: return render_collection(self, token, to);
    }
}

static rs_status render_items(rendering *self, uint64_t count) {
    for (uint64_t done = 0; done < count;) {
        const rs_token *token = self->next++;
        bool is_run = token->kind == RS_TOKEN_ENTRIES || token->kind == RS_TOKEN_CLAIMED;
        done += is_run ? token->run.count : token->kind == RS_TOKEN_TEXTS ? token->texts.count : 1;
        RS_TRY(render_token(self, token));
    }
    return RS_OK;
}

rs_status rs_resp_render(rs_resp_writer *writer, const rs_reply *reply, size_t most_bytes,
                         rs_error *err) {
    if (reply->tokens.failed) return rs_no_memory(err);
    size_t start = writer->bytes.size;
    bool had_failed = writer->bytes.failed;
    rendering self = {writer, rs_reply_tokens(reply), most_bytes, err};
    rs_status status = render_items(&self, 1);
    if (status != RS_OK) {
        writer->bytes.size = start;
        writer->bytes.failed = had_failed;
    }
    return status;
}

void rs_resp_render_failure(rs_resp_writer *writer, rs_status status, const char *text) {
    rs_slice line = {(const uint8_t *)text, strlen(text)};
    uint8_t *to = rs_buf_reserve(&writer->bytes, TOKEN_ROOM + line.size);
    if (!to) return;
    to = write_literal(to, status == RS_REFUSED ? "-" : status == RS_NOMEM ? "-OOM " : "-ERR ");
    writer->bytes.size = (size_t)(write_line(to, line) - writer->bytes.data);
}

void rs_resp_writer_free(rs_resp_writer *writer) {
    rs_buf_free(&writer->bytes);
    rs_reader_close(&writer->reader);
}
