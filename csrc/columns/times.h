/* times.h: dates and timestamps that are stored as a pattern (see codec/pattern.h), as words.
 *
 * A pattern's number is the digits that vary, run together. Its upper digits belong to the date and
 * the rest to the time of day. Only a value whose date differs from the one before is written out
 * and parsed; the others follow from it by their hours, minutes, seconds and fraction. */
#ifndef RS_TIMES_H
#define RS_TIMES_H

#include "codec/pattern.h"
#include "columns/type.h"

/* Turns `count` numbers into words in place, as rs_cells_words() says. False if one is malformed.
 */
RS_MUST_CHECK bool rs_times_from_pattern(const rs_pattern *pattern, rs_reading as, size_t count,
                                         int64_t *words, bool *unfit);

#endif
