/* parse.h: finds the commands in the bytes that a Redis client sends.
 *
 *   *2\r\n$4\r\nXLEN\r\n$6\r\norders\r\n     an array of bulk strings, as libraries send
 *   XLEN "my orders"\r\n                     an inline command, as people type
 *
 * The input is untrusted. Nothing is allocated on the word of a declared size, a size past a limit
 * is refused before its bytes come, and a command that arrives in pieces is scanned about twice. */
#ifndef RS_RESP_PARSE_H
#define RS_RESP_PARSE_H

#include "base/alloc.h"
#include "base/bytes.h"

enum { RS_RESP_LONGEST_INLINE = 64 << 10 };

/* Zero it and set `most_bytes`, which may be changed between commands. */
typedef struct {
    size_t most_bytes; /* of one command, as sent */

    /* Private: how much of an incomplete command is known to be good, and the strings to come. */
    size_t checked, missing;
} rs_resp_parser;

/* Parses the command at the start of `input`.
 *
 *   RS_OK       `arguments` is its vector of rs_slice, and it took `*used` bytes. The slices borrow
 *               from `input` or `arena`. There are none for a blank line or an empty array.
 *   RS_BLOCKED  It is incomplete. Call again with the same bytes and more; they may have moved.
 *   RS_INVALID  It is malformed or too large, and `err` has the error to send before closing.
 *   RS_REFUSED  It is HTTP, which a web page can make a browser send. Close without an answer.
 *   RS_NOMEM */
RS_MUST_CHECK rs_status rs_resp_parse(rs_resp_parser *parser, rs_slice input, rs_buf *arguments,
                                      rs_arena *arena, size_t *used, rs_error *err);

#endif
