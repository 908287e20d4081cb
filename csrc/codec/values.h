/* values.h: a column's values before they are text.
 *
 * Each stands for the text that rs_value_format() gives, and reads back as that. But numbers and
 * times go into a column as they are, with no text made and parsed on the way. */
#ifndef RS_VALUES_H
#define RS_VALUES_H

#include "base/calendar.h"
#include "base/number.h"
#include "codec/context.h"

typedef enum {
    RS_VALUES_TEXT,
    RS_VALUES_SCALED,    /* a word over 10^scale; integers have the scale 0 */
    RS_VALUES_FLOAT,     /* the bits of a float */
    RS_VALUES_DATE,      /* days, in the calendar's range */
    RS_VALUES_TIMESTAMP, /* ticks, likewise */
} rs_values_kind;

enum { RS_VALUES_MAX_SCALE = 18, RS_VALUE_ROOM = 32 };

typedef struct {
    rs_values_kind kind;
    uint32_t count; /* up to RS_NODE_ENTRIES */
    union {
        const rs_slice *texts;
        const int64_t *words; /* for all kinds but text */
    };
    union {
        unsigned scale;
        size_t float_size;
        rs_time_form time;
    };
} rs_values;

/* Writes the text of a word of this kind into RS_VALUE_ROOM bytes, and returns it. */
rs_slice rs_value_format(const rs_values *values, int64_t word, uint8_t *room);

/* Appends one or more values as a column (see column.h). Returns the size of all their text. */
uint64_t rs_values_put(rs_buf *out, rs_encoder *encoder, const rs_values *values);

#endif
