#include "db/reply.h"

/* The token that is added, or a dummy if there is no room for it. */
static inline rs_token *push(rs_reply *reply, rs_token_kind kind) {
    rs_token *token = rs_buf_extend(&reply->tokens, sizeof *token);
    if (RS_UNLIKELY(!token)) token = &reply->lost;
    token->kind = kind;
    return token;
}

static rs_slice as_slice(const char *text) {
    return (rs_slice){(const uint8_t *)text, strlen(text)};
}

static void push_copy(rs_reply *reply, rs_token_kind kind, rs_slice text) {
    uint8_t *copy = rs_arena_alloc(&reply->texts, text.size);
    if (!copy) {
        reply->tokens.failed = true;
        return;
    }
    rs_copy(copy, text.data, text.size);
    push(reply, kind)->text = (rs_slice){copy, text.size};
}

static rs_token *push_run(rs_reply *reply, rs_token_kind kind, rs_run run) {
    rs_token *token = push(reply, kind);
    token->run = run;
    if (token != &reply->lost) rs_block_retain(run.block);
    reply->holds_blocks = true;
    return token;
}

static size_t push_count(rs_reply *reply, rs_token_kind kind, uint64_t count) {
    size_t position = rs_reply_size(reply);
    push(reply, kind)->number = (int64_t)count;
    return position;
}

void rs_reply_integer(rs_reply *reply, int64_t number) {
    push(reply, RS_TOKEN_INTEGER)->number = number;
}

void rs_reply_text(rs_reply *reply, rs_slice text) {
    push_copy(reply, RS_TOKEN_TEXT, text);
}

void rs_reply_texts(rs_reply *reply, const rs_slice *texts, uint32_t count) {
    if (!count) return;
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) size += rs_varint_size(texts[i].size) + texts[i].size;
    uint8_t *to = rs_arena_alloc(&reply->texts, size);
    if (!to) {
        reply->tokens.failed = true;
        return;
    }
    push(reply, RS_TOKEN_TEXTS)->texts = (rs_texts){to, count};
    for (uint32_t i = 0; i < count; i++) to = rs_write_string(to, texts[i]);
}

void rs_reply_word(rs_reply *reply, const char *constant) {
    push(reply, RS_TOKEN_TEXT)->text = as_slice(constant);
}

void rs_reply_status(rs_reply *reply, const char *constant) {
    push(reply, RS_TOKEN_STATUS)->text = as_slice(constant);
}

void rs_reply_error(rs_reply *reply, const char *text) {
    push_copy(reply, RS_TOKEN_ERROR, as_slice(text));
}

void rs_reply_id(rs_reply *reply, rs_id id) {
    push(reply, RS_TOKEN_ID)->id = id;
}

void rs_reply_nil(rs_reply *reply) {
    push(reply, RS_TOKEN_NIL);
}

void rs_reply_nil_array(rs_reply *reply) {
    push(reply, RS_TOKEN_NIL_ARRAY);
}

void rs_reply_entries(rs_reply *reply, rs_run run) {
    push_run(reply, RS_TOKEN_ENTRIES, run);
}

void rs_reply_claimed(rs_reply *reply, rs_run run, int64_t idle, int64_t deliveries) {
    rs_token *token = push_run(reply, RS_TOKEN_CLAIMED, run);
    token->idle = idle;
    token->deliveries = deliveries;
}

void rs_reply_dangling(rs_reply *reply, rs_id id) {
    push(reply, RS_TOKEN_DANGLING)->id = id;
}

size_t rs_reply_array(rs_reply *reply, uint64_t count) {
    return push_count(reply, RS_TOKEN_ARRAY, count);
}

size_t rs_reply_map(rs_reply *reply, uint64_t count) {
    return push_count(reply, RS_TOKEN_MAP, count);
}

size_t rs_reply_streams(rs_reply *reply, uint64_t count) {
    return push_count(reply, RS_TOKEN_STREAMS, count);
}

void rs_reply_set_count(rs_reply *reply, size_t position, uint64_t count) {
    if (!reply->tokens.failed) rs_reply_tokens(reply)[position].number = (int64_t)count;
}

void rs_reply_truncate(rs_reply *reply, size_t position) {
    const rs_token *tokens = rs_reply_tokens(reply);
    for (size_t i = position; reply->holds_blocks && i < rs_reply_size(reply); i++)
        if (tokens[i].kind == RS_TOKEN_ENTRIES || tokens[i].kind == RS_TOKEN_CLAIMED)
            rs_block_release(tokens[i].run.block);
    reply->tokens.size = RS_MIN(reply->tokens.size, position * sizeof *tokens);
}

void rs_reply_reset(rs_reply *reply) {
    if (reply->holds_blocks) rs_reply_truncate(reply, 0);
    reply->holds_blocks = false;
    rs_buf_reset(&reply->tokens);
    rs_arena_reset(&reply->texts);
}

void rs_reply_free(rs_reply *reply) {
    rs_reply_reset(reply);
    rs_buf_free(&reply->tokens);
    rs_arena_free(&reply->texts);
}
