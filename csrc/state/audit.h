/* audit.h: tests the invariants of a state in memory, and reads its entries to find damage. */
#ifndef RS_AUDIT_H
#define RS_AUDIT_H

#include "state/state.h"

/* RS_CORRUPT if an invariant of the structures does not hold. */
RS_MUST_CHECK rs_status rs_state_check(rs_state *state, rs_error *err);

/* RS_CORRUPT unless every live entry of the stream's newest node, which is sealed, decodes. */
RS_MUST_CHECK rs_status rs_stream_check_last_node(rs_stream *stream, rs_error *err);

/* A hash of all that commands can observe, whatever form the nodes are in. It decodes every
 * entry, so it is RS_CORRUPT if any node is damaged. */
RS_MUST_CHECK rs_status rs_state_digest(rs_state *state, uint64_t *out, rs_error *err);

#endif
