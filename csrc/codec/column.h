/* column.h: the values that one field has in a node. A column decodes without any other.
 *
 * It is a byte for its kind, and then:
 *
 *   CONSTANT    string          the value of every entry
 *   TEXT        see text.h
 *   DICTIONARY  varint          how many values are distinct
 *               ints            for each value, its index among those         (ints: see ints.h)
 *               column          the distinct values, in order of first appearance
 *   DECIMAL     see decimal.h   then the odd values
 *   PATTERN     see pattern.h   then the odd values
 *
 * An odd value is one that is not of the column's form, such as NA among integers. Its place in the
 * numbers holds a neighbour's number, which widens neither their range nor their deltas.
 *
 *   odd values  varint          how many; if 0, nothing follows
 *               ints            their positions, ascending
 *               column          the values
 *
 * Only an outermost column is a dictionary, and columns nest at most RS_COLUMN_DEPTH deep. */
#ifndef RS_COLUMN_H
#define RS_COLUMN_H

#include "codec/context.h"
#include "codec/decimal.h"
#include "codec/pattern.h"
#include "codec/text.h"

/* The numbers are stored. */
typedef enum {
    RS_COLUMN_CONSTANT,
    RS_COLUMN_TEXT,
    RS_COLUMN_DICTIONARY,
    RS_COLUMN_DECIMAL,
    RS_COLUMN_PATTERN,
} rs_column_kind;

enum { RS_COLUMN_DEPTH = 4 };

/* Appends 1 to RS_NODE_ENTRIES values, as whichever kind suits them. */
void rs_column_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count);

/* An open column. It borrows from the bytes that it was parsed from, and from the decoder. */
typedef struct rs_column {
    rs_column_kind kind;
    uint32_t string_count;
    /* The constant; or, once expanded, the distinct or odd values; or text that is all there. */
    const rs_slice *strings;
    /* The distinct or odd values as they are stored; NULL if there are none. */
    struct rs_column *inner;
    const int64_t *odd_positions;
    union {
        rs_text *text;
        rs_ints *codes;
        rs_decimals *decimals;
        rs_patterned *patterned;
    };
} rs_column;

/* Leaves text, codes and numbers packed, in inner columns too. */
void rs_column_open(rs_parser *in, rs_decoder *decoder, uint32_t count, rs_column *column);

/* Fills in `strings` from the inner column, unless that is done. It pays before reading much. */
void rs_column_expand(rs_parser *in, rs_decoder *decoder, rs_column *column);

/* The bytes that reading `count` values needs: 0 unless there are numbers to format. */
size_t rs_column_room(const rs_column *column, uint32_t count);

/* Reads up to RS_STRIP values. Numbers are formatted into `room`; other values last as long as the
 * column. False if malformed, or if the decoder is out of memory. */
RS_MUST_CHECK bool rs_column_read(const rs_column *column, rs_decoder *decoder, uint32_t first,
                                  uint32_t count, uint8_t *room, rs_slice *values);

#endif
