/* reply.h: a command's answer as a flat list of tokens, in the order of the wire.
 *
 * A rule writes it under the lock, and a binding turns it into Python objects, RESP bytes or
 * columns afterwards. It copies text and holds references to blocks, so it depends on nothing that
 * the lock protects. Running out of memory is remembered in `tokens.failed`. */
#ifndef RS_REPLY_H
#define RS_REPLY_H

#include "base/alloc.h"
#include "node/block.h"

typedef enum {
    RS_TOKEN_INTEGER,
    RS_TOKEN_TEXT,      /* a bulk string */
    RS_TOKEN_STATUS,    /* a simple string */
    RS_TOKEN_ERROR,     /* with its code: "ERR no such key" */
    RS_TOKEN_ID,        /* a bulk string */
    RS_TOKEN_NIL,       /* RESP2's null string */
    RS_TOKEN_NIL_ARRAY, /* RESP2's null array */
    RS_TOKEN_ARRAY,     /* `number` items follow */
    RS_TOKEN_MAP,       /* `number` pairs of a text and a value follow; flat in RESP2 */
    RS_TOKEN_STREAMS,   /* the same, but RESP2 has an array for each pair */
    RS_TOKEN_ENTRIES,   /* one item for each entry of the run: [id, fields] */
    RS_TOKEN_CLAIMED,   /* the same, as [id, fields, idle, deliveries] */
    RS_TOKEN_DANGLING,  /* [id, null array] */
    RS_TOKEN_TEXTS,     /* one bulk string for each of `texts` */
} rs_token_kind;

typedef struct {
    const uint8_t *packed; /* for rs_read_string() */
    uint32_t count;
} rs_texts;

typedef struct {
    rs_token_kind kind;
    union {
        int64_t number;
        rs_slice text;
        rs_id id;
        rs_run run;
        rs_texts texts;
    };
    int64_t idle, deliveries;
} rs_token;

/* All zeros is an empty reply. */
typedef struct {
    rs_buf tokens;
    rs_arena texts;
    bool holds_blocks;
    rs_token lost;
} rs_reply;

static inline size_t rs_reply_size(const rs_reply *reply) {
    return RS_COUNT(&reply->tokens, rs_token);
}

static inline rs_token *rs_reply_tokens(const rs_reply *reply) {
    return (rs_token *)reply->tokens.data;
}

void rs_reply_integer(rs_reply *reply, int64_t number);
void rs_reply_text(rs_reply *reply, rs_slice text);
void rs_reply_texts(rs_reply *reply, const rs_slice *texts, uint32_t count); /* within an array */
void rs_reply_word(rs_reply *reply, const char *constant); /* a text that needs no copy */
void rs_reply_status(rs_reply *reply, const char *constant);
void rs_reply_error(rs_reply *reply, const char *text);
void rs_reply_id(rs_reply *reply, rs_id id);
void rs_reply_nil(rs_reply *reply);
void rs_reply_nil_array(rs_reply *reply);
void rs_reply_entries(rs_reply *reply, rs_run run);
void rs_reply_claimed(rs_reply *reply, rs_run run, int64_t idle, int64_t deliveries);
void rs_reply_dangling(rs_reply *reply, rs_id id);

/* These return the token's position, so that a count not yet known can be set later. */
size_t rs_reply_array(rs_reply *reply, uint64_t count);
size_t rs_reply_map(rs_reply *reply, uint64_t count);
size_t rs_reply_streams(rs_reply *reply, uint64_t count);
void rs_reply_set_count(rs_reply *reply, size_t position, uint64_t count);

/* Takes back every token from `position` on. */
void rs_reply_truncate(rs_reply *reply, size_t position);
void rs_reply_reset(rs_reply *reply);
void rs_reply_free(rs_reply *reply);

#endif
